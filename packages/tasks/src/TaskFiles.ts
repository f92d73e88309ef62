/** A task's files, laid over those of the tasks that it extends. */
import * as Paths from "@eval-guard/base/Paths"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { BUILT_IN } from "./internal/layers.ts"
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

/** Says what is no part of a task: bytecode, and the repository that its author keeps it in. */
export const isIncidental = (path: string): boolean => /^\.git$|(^|\/)__pycache__$/.test(path)

export const hash = (
  { folders }: Task,
  skip: (path: string) => boolean = isIncidental,
): Effect.Effect<string, StorageError> =>
  Effect.map(
    Effect.forEach(folders, (folder) => Tree.hash(folder, { skip })),
    (hashes) => hashes.reduce((base, own) => createHash("sha256").update(base).update(own).digest("hex")),
  )

/**
 * Lists the links by which somebody else's tasks would take in files of this machine. Those among starting files and in
 * an image's context are never followed here, and so are left out.
 */
export const outwardLinks = (root: string): Effect.Effect<ReadonlyArray<string>, StorageError> =>
  Effect.map(Tree.scan(root), (entries) => {
    const isHarmless = (path: string): boolean => {
      const [, task, inner] = /^(|.*?\/)(?:workspace|environment)\/(.+)/s.exec(path) ?? []
      return (
        inner !== undefined &&
        !/dockerfile|dockerignore/i.test(inner) &&
        existsSync(join(root, task ?? "", "task.toml"))
      )
    }
    return entries
      .filter(
        ({ type, path }) =>
          type === "link" && !Paths.isWithin(Paths.real(join(root, path)), Paths.real(root)),
      )
      .map(({ path }) => path)
      .filter((path) => !isHarmless(path))
  })

export const isBuiltIn = (folder: string): boolean => Paths.isWithin(folder, Paths.real(BUILT_IN))
