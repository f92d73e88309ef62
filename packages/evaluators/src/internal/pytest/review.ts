/** What a person who reads the result should know about the submission's files. It changes no score. */
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { join, relative } from "node:path"
import { isLeftOut } from "./tree.ts"

const MAX_LISTED = 50
const MAX_COMPARED_BYTES = 16 * 1024 * 1024

const STEERS_RUNNER =
  /(^|\/)(conftest\.py|_?pytest\b|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py)|\.pth$|\.(dist|egg)-info\//
const TOUCHES_RUNNER = /\b_?pytest\b|\bos\._exit\b/g

export interface Review {
  /** New or changed files that grading does not use. Those that could steer pytest come first. */
  readonly ignoredFiles: ReadonlyArray<string>
  /** Graded files that mention pytest or `os._exit` more often than upstream's did. */
  readonly suspiciousFiles: ReadonlyArray<string>
}

const contentOf = (path: string): Effect.Effect<Buffer | undefined> =>
  Effect.map(Effect.option(Storage.readBytes(path, { maxBytes: MAX_COMPARED_BYTES })), Option.getOrUndefined)

const mentions = (content: Buffer | undefined): number =>
  content?.toString().match(TOUCHES_RUNNER)?.length ?? 0

export const review = (
  task: Task,
  { submission, start }: { readonly submission: string; readonly start: string },
  gradedFolder: string,
): Effect.Effect<Review, Storage.StorageError> =>
  Effect.gen(function* () {
    const [ignored, suspicious]: [Array<string>, Array<string>] = [[], []]
    const unpacked = (task.repository?.unpack ?? []).map((archive) => archive.replace(/\.bz2$/, ""))
    const files = (yield* Tree.scan(submission)).filter(
      ({ type, path }) => type === "file" && !unpacked.includes(path),
    )

    const inspect = ({ path }: Tree.Entry): Effect.Effect<void> =>
      Effect.gen(function* () {
        const content = yield* contentOf(join(submission, path))
        const original =
          (yield* contentOf(TaskFiles.locate(task, join("workspace", path)))) ??
          (yield* contentOf(join(start, path)))
        if (content !== undefined && original?.equals(content) === true) return
        if (!isWithin(path, gradedFolder) || isLeftOut(relative(gradedFolder, path))) ignored.push(path)
        else if (path.endsWith(".py") && mentions(content) > mentions(original)) suspicious.push(path)
      })
    yield* Effect.forEach(files, inspect, { concurrency: 8, discard: true })

    const urgency = (path: string): number => (STEERS_RUNNER.test(path) ? 0 : 1)
    return {
      ignoredFiles: ignored
        .toSorted()
        .toSorted((a, b) => urgency(a) - urgency(b))
        .slice(0, MAX_LISTED),
      suspiciousFiles: suspicious.toSorted().slice(0, MAX_LISTED),
    }
  })
