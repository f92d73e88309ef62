/** A task's hidden folders as its container gets them, and a step's record in a submission. */
import { Text } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import ignore from "ignore"
import { chmodSync, existsSync } from "node:fs"
import { join } from "node:path"
import { tidyScripts } from "../../HiddenFiles.ts"
import { Rewards } from "../script/reward.ts"

export const LAYER = "layer.tar"

export const Verdict = Schema.Struct({
  /** It is absent if the verifier gave none, and `failure` then says why. */
  rewards: Schema.optional(Rewards),
  failure: Schema.optional(Text),
  output: Schema.String,
  missed: Schema.Array(Schema.String),
})
export type Verdict = typeof Verdict.Type

const StepRecord = Schema.Struct({
  imageDigest: Schema.String,
  /** Why there is no layer: the agent's was refused, or its earlier work kept the step from starting. */
  refused: Schema.optional(Text),
  notStarted: Schema.optional(Text),
  live: Schema.optional(Schema.Struct({ taskHash: Schema.String, ...Verdict.fields })),
})
export type StepRecord = typeof StepRecord.Type

const document = Storage.document(StepRecord)

export const readRecord = (folder: string) => document.read(join(folder, "step.json"))
export const writeRecord = (folder: string, record: StepRecord) =>
  document.write(join(folder, "step.json"), record)

/** `.harborignore` has the patterns of a `.gitignore`, from the task's folder. */
const ignoredIn = ({ folder }: Task) =>
  Effect.map(
    Storage.optional(Storage.readText(join(folder, ".harborignore"), { maxBytes: 1024 * 1024 })),
    (text) => {
      const rules = ignore().add(Option.getOrElse(text, () => ""))
      return (path: string): boolean => rules.ignores(path)
    },
  )

/** Empties `to`, and lays these folders of the task over each other there, for any of the image's users to read and run. */
export const handOver = (
  task: Task,
  folders: ReadonlyArray<string>,
  to: string,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const isIgnored = yield* ignoredIn(task)
    yield* Effect.forEach(yield* Storage.list(to), (name) => Storage.remove(join(to, name)))
    yield* Storage.makeFolder(to)
    for (const name of new Set(folders.filter((each) => existsSync(join(task.folder, each)))))
      yield* Tree.copy(join(task.folder, name), to, {
        skip: (path) => Tree.isBytecode(path) || isIgnored(join(name, path)),
      })
    yield* tidyScripts(to)
    const entries = yield* Tree.scan(to)
    yield* Storage.attempt("prepare", to, async () => {
      chmodSync(to, 0o777)
      for (const entry of entries)
        if (entry.type !== "link")
          chmodSync(
            join(to, entry.path),
            entry.type === "folder" || entry.executable || entry.path.endsWith(".sh") ? 0o755 : 0o644,
          )
    })
  })
