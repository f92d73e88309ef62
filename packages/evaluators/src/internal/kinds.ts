/** The kinds by name, each behind one interface that speaks JSON. */
import * as Decoding from "@eval-guard/core/Decoding"
import type { Text } from "@eval-guard/core/Phrase"
import type { Result } from "@eval-guard/core/Result"
import type { Marks } from "@eval-guard/core/Run"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Summary } from "../Summary.ts"
import { arena } from "./arena/index.ts"
import { cifar } from "./cifar/index.ts"
import { checkSelfContained } from "./hiddenFiles.ts"
import type { GradeError, Grading, Kind } from "./kind.ts"
import { operators } from "./operators/index.ts"
import { say } from "./phrases.ts"
import { pytest } from "./pytest/index.ts"
import { script } from "./script/index.ts"
import { tensor } from "./tensor/index.ts"
import { warehouse } from "./warehouse/index.ts"

type Json = Readonly<Record<string, unknown>>

/** A kind, with one task's options already decoded. */
export interface Grader {
  readonly tools: ReadonlyArray<string>
  readonly grade: (
    grading: Omit<Grading<never>, "options">,
  ) => Effect.Effect<{ readonly result: Json; readonly notes: ReadonlyArray<Text> }, GradeError, Scope.Scope>
  readonly passes: (score: Json) => boolean
  readonly isTimed: boolean
  /** Null for an error. */
  readonly marks: (result: Result) => Marks | null
  readonly unfitBecause: (score: Json) => string | undefined
  readonly skip: ((path: string) => boolean) | undefined
  readonly hiddenUpstreamFiles: ReadonlyArray<string>
}

interface Registered {
  readonly graderFor: (task: Task) => Effect.Effect<Grader, Text>
  readonly summarize: (score: Json) => Option.Option<Summary<Text>>
}

const register = <Options, OptionsInput, Score, ScoreJson extends Json>(
  kind: Kind<Options, OptionsInput, Score, ScoreJson>,
): Registered => {
  const decodeScore = Schema.decodeUnknownOption(kind.Score)
  return {
    summarize: (score) => Option.map(decodeScore(score), kind.summarize),
    graderFor: (task) =>
      Effect.gen(function* () {
        const missing = kind.files.find((file) => !TaskFiles.has(task, file))
        if (missing !== undefined) return yield* Effect.fail(say.taskLacks({ name: missing }))
        yield* Effect.forEach(task.folders, checkSelfContained)
        const options = yield* Effect.mapError(Decoding.check(kind.Options, task.options), (problem) =>
          say.invalidOptions({ kind: task.kind, problem }),
        )
        return {
          tools: kind.tools,
          skip: kind.skip,
          isTimed: kind.isTimed(options),
          marks: ({ status, result }) => {
            if (status === "error") return null
            const score = status === "graded" ? Option.getOrUndefined(decodeScore(result)) : undefined
            return {
              metrics: score === undefined ? [] : kind.metrics(score, options),
              passed: kind.isContest ? null : score !== undefined && kind.passes(score, options),
            }
          },
          hiddenUpstreamFiles: kind.hiddenUpstreamFiles?.(options) ?? [],
          unfitBecause: (score) =>
            Option.getOrUndefined(Option.map(decodeScore(score), (decoded) => kind.unfitBecause?.(decoded))),
          grade: (grading) =>
            Effect.map(kind.grade({ ...grading, options }), (score) => ({
              result: Schema.encodeSync(kind.Score)(score),
              notes: kind.summarize(score).notes,
            })),
          passes: (score) => Option.exists(decodeScore(score), (decoded) => kind.passes(decoded, options)),
        }
      }),
  }
}

const kinds: ReadonlyMap<string, Registered> = new Map([
  ["script", register(script)],
  ["pytest", register(pytest)],
  ["tensor", register(tensor)],
  ["operators", register(operators)],
  ["cifar", register(cifar)],
  ["arena", register(arena)],
  ["warehouse", register(warehouse)],
])

export const graderFor = (task: Task): Effect.Effect<Grader, InvalidTask> =>
  Effect.mapError(
    kinds.get(task.kind)?.graderFor(task) ??
      Effect.fail(say.unknownKind({ kind: task.kind, known: [...kinds.keys()] })),
    (reason) => InvalidTask.of(task.folder, reason),
  )

export const summarizeScore = (kind: string, score: Json): Option.Option<Summary<Text>> =>
  kinds.get(kind)?.summarize(score) ?? Option.none()
