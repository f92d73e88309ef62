/** Computes the agent's diff, within fixed bounds whatever it wrote. */
import { real } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Skip } from "@eval-guard/evaluators/Grading"
import { structuredPatch } from "diff"
import * as Effect from "effect/Effect"
import { isUtf8 } from "node:buffer"
import { join } from "node:path"
import type { Change, Changes } from "../Run.ts"

const MAX_FILES = 1000
const MAX_FILE_BYTES = 512 * 1024
const MAX_PATCH_CHARACTERS = 2_000_000
const MAX_EDITS = 2000

type Leaf = Exclude<Tree.Entry, { readonly type: "folder" }> & {
  /** The hash of a file's content, or a link's target. */
  readonly identity: string
  readonly location: string
}

const leavesOf = (root: string, skip: Skip): Effect.Effect<ReadonlyMap<string, Leaf>, Storage.StorageError> =>
  Effect.gen(function* () {
    const [leaves, realRoot] = [new Map<string, Leaf>(), real(root)]
    for (const entry of yield* Tree.scan(root, { skip: (path) => Tree.isIncidental(path) || skip(path) })) {
      if (entry.type === "folder") continue
      const location = join(realRoot, entry.path)
      const identity = entry.type === "link" ? `-> ${entry.target}` : yield* Tree.hashFile(location)
      leaves.set(entry.path, { ...entry, identity, location })
    }
    return leaves
  })

/** Reads a file's text, or gives undefined if the file is too large or is not text. */
const textOf = (leaf: Leaf | undefined): Effect.Effect<string | undefined, Storage.StorageError> => {
  if (leaf?.type !== "file") return Effect.succeed("")
  if (leaf.size > MAX_FILE_BYTES) return Effect.succeed(undefined)
  return Effect.map(Storage.readBytes(leaf.location, { maxBytes: MAX_FILE_BYTES }), (bytes) =>
    isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined,
  )
}

const wholly = (sign: string, text: string): ReadonlyArray<string> =>
  text === ""
    ? []
    : text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)

// A rewritten file is shown as wholly replaced, since its shortest diff would take minutes to find.
const patchOf = (before: string, after: string): string => {
  const [removed, added] = [wholly("-", before), wholly("+", after)]
  const shortest =
    before &&
    after &&
    structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS })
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

const isExecutable = (leaf: Leaf | undefined): boolean => leaf?.type === "file" && leaf.executable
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
    const [before, after] = [yield* leavesOf(start, skip), yield* leavesOf(submission, skip)]
    const originals = new Map([...before.values()].map(({ identity, path }) => [identity, path]))
    const changeTo = (path: string): Change["change"] =>
      !before.has(path) ? "added" : after.has(path) ? "modified" : "removed"
    const rank = (path: string): number => (changeTo(path) === "modified" ? 0 : depthOf(path))
    const paths = [...new Set([...after.keys(), ...(isUnpacked ? [] : before.keys())])]
      .filter(
        (path) =>
          before.get(path)?.identity !== after.get(path)?.identity ||
          isExecutable(before.get(path)) !== isExecutable(after.get(path)),
      )
      .toSorted((a, b) => rank(a) - rank(b))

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
    return { files, unlisted: paths.length - files.length }
  })
