import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { writeFile } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { say } from "./internal/phrases.ts"

const MAX_SCRIPT_BYTES = 1024 * 1024

/** Shell scripts lose the BOM and carriage returns that an editor may have added, since bash would choke on them. */
export const tidyScripts = (folder: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    for (const entry of yield* Tree.scan(folder)) {
      if (entry.type !== "file" || !entry.path.endsWith(".sh")) continue
      const path = join(folder, entry.path)
      const text = yield* Effect.option(Storage.readText(path, { maxBytes: MAX_SCRIPT_BYTES }))
      if (Option.isSome(text)) yield* Storage.attempt("write", path, () => writeFile(path, text.value))
    }
  })

/** Copies a hidden folder of a task for a sandbox to read, and returns the copy. */
export const copyHidden = (
  task: Task,
  name: "tests" | "solution",
  scratch: string,
): Effect.Effect<string, Storage.StorageError> =>
  Effect.gen(function* () {
    const copy = join(scratch, name)
    yield* TaskFiles.copy(task, name, copy)
    yield* tidyScripts(copy)
    return copy
  })

/** Behind a link that leaves the task, files would be neither hidden nor covered by the task's hash. */
export const checkSelfContained = (folder: string): Effect.Effect<void, Phrase> =>
  Effect.gen(function* () {
    const isPart = (path: string): boolean =>
      /^(task\.toml|instruction\.md|workspace|(tests|solution)(\/.*)?)$/i.test(path)
    const entries = yield* Effect.mapError(
      Tree.scan(folder, { skip: (path) => !isPart(path) }),
      ({ because, reason }) => say.taskUnreadable({ reason: because ?? reason }),
    )
    for (const entry of entries) {
      if (entry.type !== "link") continue
      const [part = ""] = entry.path.split("/")
      const end = Paths.real(resolve(folder, dirname(entry.path), entry.target))
      const home = part === entry.path ? say.theTask : `${part}/`
      if (!Paths.isWithin(end, part === entry.path ? folder : join(folder, part)))
        return yield* Effect.fail(say.taskLink({ path: entry.path, home }))
    }
  })
