/** The verifier can read `tests/` and write the reward, so a link could make it do either for the submission. */
import { errorCode } from "@eval-guard/base/Errno"
import { giveWay } from "@eval-guard/base/Pacing"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import type * as Effect from "effect/Effect"
import * as fs from "node:fs/promises"

// Paths are handled as Latin-1 here, which keeps every byte, so that no name can hide a link.
const bytesOf = (path: string): Buffer => Buffer.from(path, "latin1")
const asLatin1 = (path: string): string => Buffer.from(path).toString("latin1")

/**
 * Judges by spelling alone, so it holds wherever the link is read and whatever is created later. A `..` after another
 * name is refused, since that name may be a link.
 */
const staysInside = (target: string, depth: number, root: string): boolean => {
  const names = target.split("/").filter((name) => name !== "" && name !== ".")
  const climbed = names.lastIndexOf("..") + 1
  if (target.startsWith("/")) return climbed === 0 && Paths.isWithin(target, root)
  return climbed <= depth && names.slice(0, climbed).every((name) => name === "..")
}

/** A virtual environment has such links. Those of `/proc` and `/dev` lead elsewhere in each process. */
const leadsToProgram = async (target: string, scratch: string): Promise<boolean> =>
  /^\/(?!(proc|dev)\/)([^./][^/]*\/|\.[^./][^/]*\/)*[^/]+$/.test(target) &&
  fs.realpath(bytesOf(target)).then(
    (end) => Paths.isExecutable(end) && !Paths.isWithin(end, scratch),
    () => false,
  )

const unlessGone = <A>(operation: Promise<A>, instead: A): Promise<A> =>
  operation.catch((error: unknown) => {
    if (errorCode(error) === "ENOENT") return instead
    throw error
  })

/** Removes the links that may leave the submission, except those to a program, and lists them. */
export const removeOutwardLinks = (
  submission: string,
  scratch: string,
): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Storage.attempt("read", submission, async () => {
    const [root, removed]: [string, Array<string>] = [asLatin1(submission), []]
    const visit = async (folder: string, depth: number): Promise<void> => {
      for (const entry of await unlessGone(
        fs.readdir(bytesOf(folder), { withFileTypes: true, encoding: "latin1" }),
        [],
      )) {
        await giveWay()
        const path = `${folder}/${entry.name}`
        if (entry.isDirectory()) await visit(path, depth + 1)
        if (!entry.isSymbolicLink()) continue
        const target = await unlessGone(fs.readlink(bytesOf(path), "latin1"), ".")
        if (staysInside(target, depth, root) || (await leadsToProgram(target, scratch))) continue
        await unlessGone(fs.unlink(bytesOf(path)), undefined)
        removed.push(path)
      }
    }
    await visit(root, 0)
    return removed
  })
