/** What a person who reads the result should know about the submission's files. It changes no score. */
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { dirname, join } from "node:path"
import { breathe } from "./breathe.ts"
import type { Recipe } from "./tree.ts"

const MAX_LISTED = 50
const MAX_COMPARED_BYTES = 16 * 1024 * 1024

const STEERS_RUNNER =
  /(^|\/)(conftest\.py|[._]?pytest\b|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py)|\.pth$|\.(dist|egg)-info\//
const TOUCHES_RUNNER = /\b_?pytest\b|\bos\._exit\b/g

export interface Review {
  /** New or changed files that grading does not use. Those that could steer pytest come first. */
  readonly ignoredFiles: ReadonlyArray<string>
  /** Graded files that mention pytest or `os._exit` more often than upstream's did, or are too large to tell. */
  readonly suspiciousFiles: ReadonlyArray<string>
}

const contentOf = (path: string): Effect.Effect<Buffer | undefined> =>
  Effect.map(Effect.option(Storage.readBytes(path, { maxBytes: MAX_COMPARED_BYTES })), Option.getOrUndefined)

/** Stops at the first mention too many, however many the submission wrote. */
const mentionsMore = (content: Buffer, original: Buffer | undefined): boolean => {
  let allowed = original?.toString().match(TOUCHES_RUNNER)?.length ?? 0
  for (const _ of content.toString("latin1").matchAll(TOUCHES_RUNNER)) if (allowed-- === 0) return true
  return false
}

export const review = (
  task: Task,
  { submission, start }: { readonly submission: string; readonly start: string },
  { gradedFolder, isLeftOut }: Recipe,
): Effect.Effect<Review, Storage.StorageError> =>
  Effect.gen(function* () {
    const [steering, ignored, suspicious]: [Array<string>, Array<string>, Array<string>] = [[], [], []]
    const unpacked = (task.repository?.unpack ?? []).map((archive) => archive.replace(/\.bz2$/, ""))
    const usedFolders = new Set([gradedFolder])

    const inspect = ({ type, path }: Tree.Entry): Effect.Effect<void> =>
      Effect.gen(function* () {
        const isUsed = isWithin(path, gradedFolder) && usedFolders.has(dirname(path)) && !isLeftOut(path)
        if (type === "folder" && isUsed) usedFolders.add(path)
        if (type !== "file" || unpacked.includes(path) || (isUsed && !path.endsWith(".py"))) return
        const list = isUsed ? suspicious : STEERS_RUNNER.test(path) ? steering : ignored
        if (list.length === MAX_LISTED) return

        const content = yield* contentOf(join(submission, path))
        const original =
          (yield* contentOf(TaskFiles.locate(task, join("workspace", path)))) ??
          (yield* contentOf(join(start, path)))
        if (content !== undefined && original?.equals(content) === true) return
        if (!isUsed || content === undefined || mentionsMore(content, original)) list.push(path)
      })
    for (const entry of yield* Tree.scan(submission)) yield* Effect.zipRight(inspect(entry), breathe)

    return {
      ignoredFiles: [...steering.toSorted(), ...ignored.toSorted()].slice(0, MAX_LISTED),
      suspiciousFiles: suspicious.toSorted(),
    }
  })
