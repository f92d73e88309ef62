/** Computes the agent's diff, within fixed bounds whatever it wrote. */
import { giveWay } from "@eval-guard/base/Pacing"
import * as Storage from "@eval-guard/base/Storage"
import { plural } from "@eval-guard/base/Text"
import * as TreeDiff from "@eval-guard/base/TreeDiff"
import { isExecutable, type Leaf } from "@eval-guard/base/TreeDiff"
import type { Skip } from "@eval-guard/evaluators/Grading"
import { structuredPatch } from "diff"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { isUtf8 } from "node:buffer"
import type { Change, Changes } from "../Run.ts"

export const MAX_FILES = 1000
export const MAX_FILE_BYTES = 512 * 1024
export const MAX_PATCH_CHARACTERS = 2_000_000
const MAX_EDITS = 2000
const MAX_DIFF_MILLIS = 100

export const asText = (bytes: Buffer | undefined): string | undefined =>
  bytes !== undefined && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined

/** Reads a file's text, or gives undefined if the file is too large or is not text. */
const textOf = (leaf: Leaf | undefined): Effect.Effect<string | undefined, Storage.StorageError> => {
  if (leaf?.type !== "file") return Effect.succeed("")
  if (leaf.size > MAX_FILE_BYTES) return Effect.succeed(undefined)
  return Effect.map(Storage.readBytes(leaf.location, { maxBytes: MAX_FILE_BYTES }), asText)
}

const wholly = (sign: string, text: string): ReadonlyArray<string> =>
  text === ""
    ? []
    : text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)

// A rewritten file is shown as wholly replaced, since its shortest diff would take minutes to find.
export const patchOf = (before: string, after: string): string => {
  const [removed, added] = [wholly("-", before), wholly("+", after)]
  const shortest =
    before &&
    after &&
    structuredPatch("", "", before, after, "", "", {
      context: 3,
      maxEditLength: MAX_EDITS,
      timeout: MAX_DIFF_MILLIS,
    })
  const whole = {
    oldStart: before ? 1 : 0,
    oldLines: removed.length,
    newStart: after ? 1 : 0,
    newLines: added.length,
    lines: [...removed, ...added],
  }
  return (shortest ? shortest.hunks : [whole])
    .filter(({ lines }) => lines.length > 0)
    .flatMap((hunk) =>
      [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`].concat(hunk.lines),
    )
    .join("\n")
}

/** Gives the `.git` folder that a path lies in. */
const repositoryOf = (path: string): string | undefined => /^(.*?\/)??\.git(?=\/)/s.exec(path)?.[0]

const depthOf = (path: string): number => path.split("/").length

export interface Trees {
  readonly start: string
  readonly submission: string
  readonly skip: Skip
  /** Whether `start` also holds what its archive unpacks to, which the agent need not have. */
  readonly isUnpacked: boolean
}

/** Modified files come first, and then those near the top, so that build folders cannot crowd out the source. */
export const changesOf = ({
  start,
  submission,
  skip,
  isUnpacked,
}: Trees): Effect.Effect<Changes, Storage.StorageError> =>
  Effect.gen(function* () {
    const [before, after] = [
      yield* TreeDiff.leavesOf(start, { skip }),
      yield* TreeDiff.leavesOf(submission, { skip }),
    ]
    const originals = new Map([...before.values()].map(({ identity, path }) => [identity, path]))
    const changeTo = (path: string): Change["change"] =>
      !before.has(path) ? "added" : after.has(path) ? "modified" : "removed"
    const rank = (path: string): number => (changeTo(path) === "modified" ? 0 : depthOf(path))
    const changed = TreeDiff.between(before, after).filter((path) => !isUnpacked || after.has(path))
    const { "": own = [], ...repositories } = Arr.groupBy(changed, (path) => repositoryOf(path) ?? "")
    const paths = own
      .map((path) => [rank(path), path] as const)
      .toSorted(([a], [b]) => a - b)
      .map(([, path]) => path)
    const inRepositories = Object.entries(repositories).map(([path, inside]): Change => ({
      path,
      change: before.has(`${path}/HEAD`) ? (after.has(`${path}/HEAD`) ? "modified" : "removed") : "added",
      patch: "",
      remark: `a repository, with ${plural(inside.length, "file")} changed`,
    }))

    let room = MAX_PATCH_CHARACTERS
    const describe = (old: Leaf | undefined, now: Leaf | undefined) =>
      Effect.gen(function* () {
        if (now?.type === "link") return { remark: `a link to ${now.target}` }
        if (old?.identity === now?.identity)
          return { remark: isExecutable(now) ? "made executable" : "no longer executable" }
        if (old === undefined && now !== undefined && now.size > 0 && originals.has(now.identity))
          return { remark: `a copy of ${originals.get(now.identity)}` }
        if (room <= 0) return { remark: "left out, since the diff is long" }
        const [from, to] = [yield* textOf(old), yield* textOf(now)]
        if (from === undefined || to === undefined)
          return { remark: `binary or large${now ? `, ${now.size} bytes` : ""}` }
        yield* Effect.promise(giveWay)
        const patch = patchOf(from, to)
        room -= patch.length
        return { patch }
      })

    const files = yield* Effect.forEach(paths.slice(0, MAX_FILES), (path) =>
      Effect.map(describe(before.get(path), after.get(path)), ({ patch = "", remark = null }): Change => ({
        path,
        change: changeTo(path),
        patch,
        remark,
      })),
    )
    const listed = [...files, ...inRepositories].slice(0, MAX_FILES)
    return { files: listed, unlisted: paths.length + inRepositories.length - listed.length }
  })
