/** Finds the kind that grades a task. */
import type { Text } from "@eval-guard/base/Phrase"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { checkSelfContained } from "./HiddenFiles.ts"
import { arena } from "./internal/arena/index.ts"
import { cifar } from "./internal/cifar/index.ts"
import { harbor } from "./internal/harbor/index.ts"
import { operators } from "./internal/operators/index.ts"
import { say } from "./internal/phrases.ts"
import { pytest } from "./internal/pytest/index.ts"
import { script } from "./internal/script/index.ts"
import { tensor } from "./internal/tensor/index.ts"
import { warehouse } from "./internal/warehouse/index.ts"
import * as Kind from "./Kind.ts"
import { Kinds } from "./Kinds.ts"
import type { Summary } from "./Layout.ts"

export const BUILT_IN: ReadonlyArray<Kind.Kind> = [
  Kind.make(script),
  Kind.make(pytest),
  Kind.make(tensor),
  Kind.make(operators),
  Kind.make(cifar),
  Kind.make(arena),
  Kind.make(warehouse),
  Kind.make(harbor),
]

/** Makes a task's grader. Two kinds with the same name are refused, since a score must mean one thing. */
export const graderFor = (task: Task): Effect.Effect<Kind.Grader, InvalidTask> =>
  Effect.gen(function* () {
    const all = [...BUILT_IN, ...(yield* Kinds)]
    const [kind, twin] = all.filter(({ name }) => name === task.kind)
    if (kind === undefined)
      return yield* Effect.fail(say.unknownKind({ kind: task.kind, known: all.map(({ name }) => name) }))
    if (twin !== undefined) return yield* Effect.fail(say.twinKinds({ kind: task.kind }))
    return yield* Effect.zipLeft(kind.graderFor(task), Effect.forEach(task.folders, checkSelfContained))
  }).pipe(Effect.mapError((reason) => InvalidTask.of(task.folder, reason)))

export const summarizeScore = (
  kind: string,
  score: Readonly<Record<string, unknown>>,
): Option.Option<Summary<Text>> =>
  BUILT_IN.find(({ name }) => name === kind)?.summarize(score) ?? Option.none()
