/** The paths that `protected` in `task.toml` keeps as the task gave them. */
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as TreeDiff from "@eval-guard/base/TreeDiff"
import * as Effect from "effect/Effect"
import { lstat } from "node:fs/promises"
import { join } from "node:path"
import { NoVerdict } from "../Kind.ts"
import { isCachedBytecode } from "../Snapshot.ts"
import { say } from "./phrases.ts"

export interface Protection {
  /** The files and links that the submission had added, removed or changed. */
  readonly restored: ReadonlyArray<string>
  /** The absolute paths for sandboxes to get read-only. */
  readonly readOnly: ReadonlyArray<string>
  /** Removes what has been added to the protected paths, and fails if what was put back has changed. */
  readonly check: Effect.Effect<void, NoVerdict | Storage.StorageError>
}

export const NONE: Protection = { restored: [], readOnly: [], check: Effect.void }

/** No program can set a change time. A folder's own changes with each file that is added to it. */
const stampOf = (root: string, { type, path }: Tree.Entry): Effect.Effect<string, Storage.StorageError> =>
  Storage.attempt("read", path, async () => {
    const { ino, ctimeNs } = await lstat(join(root, path), { bigint: true })
    return type === "folder" ? type : `${ino} ${ctimeNs}`
  })

export const restore = (
  paths: ReadonlyArray<string>,
  start: string,
  submission: string,
): Effect.Effect<Protection, Storage.StorageError> =>
  Effect.gen(function* () {
    const isProtected = (path: string): boolean => paths.some((each) => isWithin(path, each))
    const isOnTheWay = (path: string): boolean => paths.some((each) => isWithin(each, path))
    const skip = (path: string): boolean => !(isProtected(path) || isOnTheWay(path))
    // A link on the way to a protected path could lead to anything, so it counts as part of that path.
    const present = Effect.map(Tree.scan(submission, { skip }), (entries) =>
      entries.filter(({ type, path }) => isProtected(path) || type === "link"),
    )
    const removeAll = Effect.forEach(({ path }: Tree.Entry) => Storage.remove(join(submission, path)))

    const given = { skip: (path: string) => skip(path) || isCachedBytecode(path) }
    const restored = TreeDiff.between(
      yield* TreeDiff.leavesOf(start, given),
      yield* TreeDiff.leavesOf(submission, { skip }),
    )
    yield* removeAll((yield* present).filter(({ path }) => isOnTheWay(path)))
    yield* Tree.copy(start, submission, given)

    const entries = yield* present
    const stamps = new Map<string, string>()
    for (const entry of entries) stamps.set(entry.path, yield* stampOf(submission, entry))
    const check = Effect.gen(function* () {
      const now = yield* present
      const unchanged = new Set<string>()
      for (const entry of now)
        if (stamps.get(entry.path) === (yield* stampOf(submission, entry))) unchanged.add(entry.path)
      const path = entries.find((entry) => !unchanged.has(entry.path))?.path
      if (path !== undefined) return yield* new NoVerdict({ reason: say.protectedChanged({ path }) })
      yield* removeAll(now.filter((entry) => !unchanged.has(entry.path)))
    })
    // Sandboxes follow a link that they are given, so one in a task could expose any file of the host.
    const readOnly = entries.filter(({ type, path }) => type !== "link" && paths.includes(path))
    return { restored, check, readOnly: readOnly.map(({ path }) => join(submission, path)) }
  })
