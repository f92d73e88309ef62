/** A task's files, laid over those of the tasks that it extends. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Task } from "./Task.ts"

/** Lists a file's or folder's path in each task folder that has it. The last one takes precedence. */
export const versions = ({ folders }: Task, name: string): ReadonlyArray<string> =>
  folders.map((folder) => join(folder, name)).filter((path) => existsSync(path))

export const has = (task: Task, name: string): boolean => versions(task, name).length > 0

export const locate = (task: Task, name: string): string =>
  versions(task, name).at(-1) ?? join(task.folder, name)

export const copy = (task: Task, folder: string, to: string): Effect.Effect<void, StorageError> =>
  Effect.forEach(versions(task, folder), (from) => Tree.copy(from, to, { skip: Tree.isBytecode }), {
    discard: true,
  })

/** Says what is no part of a task: bytecode, and repositories other than those that the agent gets. */
export const isIncidental = (path: string): boolean =>
  Tree.isIncidental(path) && !/^workspace\/(.*\/)?\.git$/.test(path)

export const hash = (
  { folders }: Task,
  skip: (path: string) => boolean = isIncidental,
): Effect.Effect<string, StorageError> =>
  Effect.map(
    Effect.forEach(folders, (folder) => Tree.hash(folder, { skip })),
    (hashes) => hashes.reduce((base, own) => createHash("sha256").update(base).update(own).digest("hex")),
  )
