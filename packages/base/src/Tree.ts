/** Folders that someone else wrote: links are never followed, and sizes are checked before any copying. */
import * as Effect from "effect/Effect"
import { createHash, type Hash } from "node:crypto"
import { chmodSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join, relative } from "node:path"
import { errorCode, phraseError, refusal } from "./Errno.ts"
import { copyFile, digestOf } from "./internal/files.ts"
import { say } from "./internal/phrases.ts"
import { giveWay } from "./Pacing.ts"
import { isWithin, real } from "./Paths.ts"
import * as Storage from "./Storage.ts"

const MAX_ENTRIES = 100_000
const MAX_GIBIBYTES = 4

/** Paths are relative to the tree. Sockets, FIFOs and devices are left out. */
export type Entry =
  | { readonly type: "folder"; readonly path: string }
  | { readonly type: "link"; readonly path: string; readonly target: string }
  | { readonly type: "file"; readonly path: string; readonly size: number; readonly executable: boolean }

export interface Options {
  /** Leaves out an entry, with all that is beneath it. */
  readonly skip?: ((path: string) => boolean) | undefined
}

export const isBytecode = (path: string): boolean => /(^|\/)__pycache__$|\.py[co]$/.test(path)

/** Says whether an error means that a program which is still at work has removed or replaced the entry. */
const hasGone = (error: unknown): boolean =>
  ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL"].includes(errorCode(error) ?? "")

const entryAt = (root: string, path: string): Entry | undefined => {
  try {
    const stats = lstatSync(`${root}/${path}`)
    if (stats.isDirectory()) return { type: "folder", path }
    if (stats.isFile())
      return { type: "file", path, size: stats.size, executable: (stats.mode & 0o100) !== 0 }
    return stats.isSymbolicLink() ? { type: "link", path, target: readlinkSync(join(root, path)) } : undefined
  } catch (error) {
    if (hasGone(error)) return undefined
    throw error
  }
}

/** Lists every entry, sorted, with each folder before its contents. */
export const scan = (
  root: string,
  { skip }: Options = {},
): Effect.Effect<ReadonlyArray<Entry>, Storage.StorageError> =>
  Storage.attempt("read", root, async () => {
    const entries: Array<Entry> = []
    let [names, bytes] = [0, 0]
    const namesIn = (folder: string): Promise<ReadonlyArray<string>> =>
      fs.readdir(join(root, folder)).catch((error: unknown) => {
        if (folder === "") throw error
        if (hasGone(error)) return []
        throw refusal(say.inFolder({ folder, reason: phraseError(error) }), errorCode(error))
      })
    const visit = async (folder: string): Promise<void> => {
      const found = await namesIn(folder)
      if ((names += found.length) > MAX_ENTRIES) throw refusal(say.tooManyEntries({ most: MAX_ENTRIES }))
      for (const name of found.toSorted()) {
        await giveWay()
        const path = folder === "" ? name : `${folder}/${name}`
        const entry = skip?.(path) ? undefined : entryAt(root, path)
        if (entry === undefined) continue
        entries.push(entry)
        if (entry.type === "file" && (bytes += entry.size) > MAX_GIBIBYTES * 1024 ** 3)
          throw refusal(say.treeTooLarge({ path, most: MAX_GIBIBYTES }))
        if (entry.type === "folder") await visit(path)
      }
    }
    await visit("")
    return entries
  })

/** The SHA-256 of a regular file, named by its real path. */
export const hashFile = (path: string): Effect.Effect<string, Storage.StorageError> =>
  Storage.attempt("read", path, () => digestOf(path))

/** Calls `use` with each entry in turn, and with the SHA-256 of its content if it is a file. */
export const eachHashed = (
  root: string,
  entries: ReadonlyArray<Entry>,
  use: (entry: Entry, digest: string) => void,
): Effect.Effect<void, Storage.StorageError> => {
  const realRoot = real(root)
  const pathOf = ({ path }: Entry): string => `${realRoot}/${path}`
  return Storage.attemptEach("read", entries, pathOf, async (entry) =>
    use(entry, entry.type === "file" ? await digestOf(pathOf(entry)) : ""),
  )
}

export const isIncidental = (path: string): boolean => /(^|\/)(\.git|__pycache__)$/.test(path)

/** Stored hashes depend on the order of an entry's keys. */
const include = (total: Hash, entry: Entry, digest: string): void =>
  void total.update(JSON.stringify([entry, digest]))

/** Hashes names, contents, link targets and executable bits. By default it skips `.git` and `__pycache__`. */
export const hash = (
  root: string,
  { skip = isIncidental }: Options = {},
): Effect.Effect<string, Storage.StorageError> =>
  Effect.gen(function* () {
    const total = createHash("sha256")
    yield* eachHashed(root, yield* scan(root, { skip }), (entry, digest) => include(total, entry, digest))
    return total.digest("hex")
  })

/** With `total`, the destination is new, and the entry is hashed as it was written. */
const copyEntry = async (root: string, to: string, entry: Entry, total?: Hash): Promise<void> => {
  const [source, destination] = [`${root}/${entry.path}`, `${to}/${entry.path}`]
  const present = total ? undefined : lstatSync(destination, { throwIfNoEntry: false })
  if (present?.isDirectory() && entry.type === "folder") return
  if (present !== undefined) await fs.rm(destination, { recursive: true })
  if (entry.type === "folder") {
    const { mode } = await fs.lstat(source).catch(() => ({ mode: 0o755 }))
    mkdirSync(destination)
    chmodSync(destination, (mode & 0o777) | 0o700)
    return total && include(total, entry, "")
  }
  if (entry.type === "link") {
    const target = isWithin(entry.target, root)
      ? relative(dirname(source), entry.target) || "."
      : entry.target
    symlinkSync(target, destination)
    return total && include(total, { ...entry, target }, "")
  }
  const copied = await copyFile(source, destination).catch((error: unknown) => {
    if (!hasGone(error)) throw error
  })
  if (copied === undefined || total === undefined) return
  const { size, digest } = copied.content ?? {
    size: lstatSync(destination).size,
    digest: await digestOf(destination),
  }
  include(total, { ...entry, size, executable: copied.executable }, digest)
}

const copyAll = (from: string, to: string, options?: Options, total?: Hash) =>
  Effect.gen(function* () {
    const root = real(from)
    const entries = yield* scan(root, options)
    yield* Storage.makeFolder(to)
    const place = real(to)
    yield* Storage.attemptEach(
      "copy",
      entries,
      ({ path }) => join(root, path),
      (entry) => copyEntry(root, place, entry, total),
    )
  })

/**
 * Makes a copy that its owner can write, on top of what `to` already holds. Absolute links that stay inside the
 * tree become relative.
 */
export const copy = (
  from: string,
  to: string,
  options?: Options,
): Effect.Effect<void, Storage.StorageError> => copyAll(from, to, options)

/** Copies into an empty or absent folder, and gives the `hash` of all the copy without reading it again. */
export const copyAndHash = (
  from: string,
  to: string,
  options?: Options,
): Effect.Effect<string, Storage.StorageError> =>
  Effect.suspend(() => {
    const total = createHash("sha256")
    return Effect.map(copyAll(from, to, options, total), () => total.digest("hex"))
  })
