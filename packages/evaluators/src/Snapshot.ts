/** The copy of a workspace that is graded, and the hashes that tie a score to it. */
import type * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { Broken, CannotGrade, type GradeError } from "./Kind.ts"

/** Says whether a path of a workspace is left out, with all beneath it. */
export type Skip = (path: string) => boolean

/** Python would run cached bytecode in place of the source that a reader sees, so none is ever graded. */
export const isCachedBytecode: Skip = (path) => /(^|\/)__pycache__$/.test(path)

/** A workspace that is too large or unreadable is the submission's fault, and one that is gone is not. */
const blame = (error: Storage.StorageError): GradeError => {
  if (error.action === "create") return error
  if (error.code === "ENOENT") return new CannotGrade({ reason: error.phrase })
  return error.code === undefined || ["EACCES", "ENAMETOOLONG"].includes(error.code)
    ? new Broken({ reason: error.phrase })
    : error
}

/** Rule 1 leaves out every `.git`. Rule 2 covers all that is graded or given to the agent. */
export const HASH_RULE = 2

export const hash = (folder: string, rule = HASH_RULE): Effect.Effect<string, Storage.StorageError> =>
  Tree.hash(folder, { skip: rule === 1 ? Tree.isIncidental : isCachedBytecode })

export const hashOfTask = (task: Task, rule = HASH_RULE): Effect.Effect<string, Storage.StorageError> =>
  TaskFiles.hash(task, rule === 1 ? Tree.isIncidental : TaskFiles.isIncidental)

/** Copies a workspace, and gives the hash of the copy. */
export const take = (from: string, to: string, skip: Skip | undefined): Effect.Effect<string, GradeError> =>
  Effect.mapError(
    Tree.copyAndHash(from, to, { skip: (path) => isCachedBytecode(path) || skip?.(path) === true }),
    blame,
  )
