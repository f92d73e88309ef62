/** A kind is one way of grading. A task names its kind, and everything else about the task is data. */
import * as Decoding from "@eval-guard/base/Decoding"
import type { Text } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import { figure } from "@eval-guard/base/Text"
import type { Policy } from "@eval-guard/core/Policy"
import type * as Process from "@eval-guard/core/Process"
import type { Limits, Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import type { Materials } from "@eval-guard/tasks/Materials"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { say } from "./internal/phrases.ts"
import type { Summary } from "./Layout.ts"
import type { Control, ImageRecord, Marks, Metric, Result } from "./Result.ts"

/** The submission is missing or does not build. */
export class Broken extends Data.TaggedError("Broken")<{
  readonly reason: Text
  /** What the failing tool printed. */
  readonly output?: string
}> {}

/** The task or the machine is at fault, so there is no score. */
export class CannotGrade extends Data.TaggedError("CannotGrade")<{
  readonly reason: Text
  readonly output?: string
}> {}

/**
 * Grading ended without a verdict (time, memory, a crash, no reward), and either side may be to blame. A control then
 * decides between `broken` and `error`. Use it for every failure that a submission could bring about.
 */
export class NoVerdict extends Data.TaggedError("NoVerdict")<{
  readonly reason: Text
  readonly output?: string
}> {}

export type GradeError = Broken | CannotGrade | NoVerdict | SandboxUnavailable | StorageError

/** A program, and all that it may reach besides system programs and toolchains. */
export interface IsolatedCommand extends Process.Command {
  readonly readOnly?: ReadonlyArray<string>
  readonly writable?: ReadonlyArray<string>
  /** These limits replace the task's own. */
  readonly limits?: Limits
}

/** Each program gets a sandbox of its own, with the task's limits on memory, processes and file size. */
export interface Isolation {
  /** Runs a program to its end. The timeout defaults to the task's `[verifier] timeout_sec`. */
  readonly run: (
    command: IsolatedCommand,
    options?: Process.CollectOptions,
  ) => Effect.Effect<Process.Outcome, SandboxUnavailable>
  /** Starts a program to exchange messages with. The caller must limit its time and its output. */
  readonly spawn: (
    command: IsolatedCommand,
  ) => Effect.Effect<Process.Process, SandboxUnavailable, Scope.Scope>
  /** Gives the path of an executable that runs the command in a new sandbox each time, for a referee. */
  readonly executable: (command: IsolatedCommand) => Effect.Effect<string, SandboxUnavailable, Scope.Scope>
}

export interface Grading<Options> {
  readonly task: Task
  readonly taskHash: string
  readonly options: Options
  readonly materials: Materials
  /** A private copy of the workspace: folders, regular files, and links that may point anywhere. */
  readonly submission: string
  /** An empty private folder. */
  readonly scratch: string
  readonly seed: number
  /** Whether the long schedule was asked for, in kinds that have one. */
  readonly full: boolean
  /** A folder for files that should outlast the evaluation, if the caller wants any kept. */
  readonly keepIn: string | undefined
  readonly isolation: Isolation
  /** Fails if a path that the task protects has changed. It runs after `grade` in any case. */
  readonly checkProtected: Effect.Effect<void, GradeError>
  /** Notes that the machine may have lowered the score. `isolation.run` does so for a timeout and for `SIGKILL`. */
  readonly castDoubt: (reason: Text) => Effect.Effect<void>
  /** Adds to `verifier.log`. `isolation.run` does so with all that a program prints. */
  readonly log: (text: string) => Effect.Effect<void>
  /** Sets the provenance's `image`. */
  readonly noteImage: (image: ImageRecord) => Effect.Effect<void>
}

/** The services that a kind may use, for sandboxes that `isolation` cannot give. */
export type Needs = Policy | Sandbox | Settings

type Json = Readonly<Record<string, unknown>>

/** What the author of a kind writes. `Options` and `Score` are the decoded types of the two schemas. */
export interface Definition<Options, OptionsInput, Score, ScoreJson extends Json> {
  /** A task asks for the kind by this name, with `kind` in `task.toml`. */
  readonly name: string
  /** Decodes the table of `task.toml` that is named after the kind. */
  readonly Options: Schema.Schema<Options, OptionsInput>
  /** Encodes the `result` of a graded submission. */
  readonly Score: Schema.Schema<Score, ScoreJson>
  readonly grade: (grading: Grading<Options>) => Effect.Effect<Score, GradeError, Needs | Scope.Scope>
  readonly passes: (score: Score, options: Options) => boolean
  /** Gives the numbers by which batches compare runs, the most important first. */
  readonly metrics: (score: Score, options: Options) => ReadonlyArray<Metric>
  /** Gives the metrics of a broken submission, which are 0, for a batch in which no attempt has a score. */
  readonly brokenMetrics?: (options: Options) => ReadonlyArray<Metric>
  /**
   * Says why a score may be the machine's doing, as when a part of it ran out of time or was killed. A control then
   * decides, and the score of a second grading stands.
   */
  readonly doubt?: (score: Score) => Text | undefined
  /** Writes the control's submission, and says which it is. By default `solution/solve.sh` runs in a fresh workspace. */
  readonly makeControl?:
    ((task: Task, folder: string) => Effect.Effect<Control["subject"], GradeError, Needs>) | undefined
  /** Gives the figure that the task sets for passing, for the result to name. */
  readonly threshold?: (options: Options) => number
  /** Lays a score out for people. By default its keys and values are listed. */
  readonly summarize?: (score: Score) => Summary<Text>
  /** Grading needs these programs. They are checked first, and their versions go into the provenance. */
  readonly tools?: ReadonlyArray<string>
  /** The task's folder must have these files. */
  readonly files?: ReadonlyArray<string>
  /** Picks the parts of a workspace that are never used, and so are left out of the snapshot and its hash. */
  readonly skip?: (path: string) => boolean
  /** Picks the files through which a submission could steer a test runner. The result names those that changed. */
  readonly isRunnerFile?: (path: string) => boolean
  /** Says whether other work on the machine would change the score. By default it would not. */
  readonly isTimed?: (options: Options) => boolean
  /** Set this if passing only means being level with a baseline. Results then have no `passed`. */
  readonly isContest?: true
  /** Names the files of the reference commit that the agent must not have. */
  readonly hiddenUpstreamFiles?: (options: Options) => ReadonlyArray<string>
  /** Says why the machine, and not the task, is to blame when the reference does not pass. */
  readonly unfitBecause?: (score: Score) => string | undefined
}

export interface Graded {
  readonly result: Json
  readonly summary: Summary<Text>
  readonly doubt: Text | undefined
}

/** A kind with one task's options decoded. Scores pass in and out as JSON. */
export interface Grader {
  readonly tools: ReadonlyArray<string>
  readonly threshold: number | null
  readonly isTimed: boolean
  readonly skip: ((path: string) => boolean) | undefined
  readonly hiddenUpstreamFiles: ReadonlyArray<string>
  readonly isRunnerFile: ((path: string) => boolean) | undefined
  readonly grade: (
    grading: Omit<Grading<never>, "options">,
  ) => Effect.Effect<Graded, GradeError, Needs | Scope.Scope>
  readonly makeControl: Definition<never, never, never, Json>["makeControl"]
  readonly passes: (score: Json) => boolean
  /** Reduces a result to its metrics and whether it passed. Gives null for an `error` result. */
  readonly marks: (result: Pick<Result, "status" | "result">) => Marks | null
  readonly unfitBecause: (score: Json) => string | undefined
}

export interface Kind {
  readonly name: string
  /** Decodes a task's options into a grader, or fails with what is wrong with the task. */
  readonly graderFor: (task: Task) => Effect.Effect<Grader, Text>
  readonly summarize: (score: Json) => Option.Option<Summary<Text>>
}

const listed = (score: Json): Summary<Text> => ({
  figures: Object.entries(score).map(([label, value]) => ({
    label,
    value: typeof value === "number" ? figure(value) : JSON.stringify(value),
  })),
  tables: [],
  notes: [],
})

export const make = <Options, OptionsInput, Score, ScoreJson extends Json>(
  kind: Definition<Options, OptionsInput, Score, ScoreJson>,
): Kind => {
  const [decode, encode] = [Schema.decodeUnknownOption(kind.Score), Schema.encodeSync(kind.Score)]
  const summarize = kind.summarize ?? ((score: Score) => listed(encode(score)))
  const graderWith = (options: Options): Grader => ({
    tools: kind.tools ?? [],
    threshold: kind.threshold?.(options) ?? null,
    isTimed: kind.isTimed?.(options) ?? false,
    skip: kind.skip,
    makeControl: kind.makeControl,
    isRunnerFile: kind.isRunnerFile,
    hiddenUpstreamFiles: kind.hiddenUpstreamFiles?.(options) ?? [],
    grade: (grading) =>
      Effect.suspend(() => kind.grade({ ...grading, options })).pipe(
        Effect.map((score) => ({
          result: encode(score),
          summary: summarize(score),
          doubt: kind.doubt?.(score),
        })),
        Effect.catchAllDefect(
          (defect) => new NoVerdict({ reason: say.kindThrew({ kind: kind.name, defect: String(defect) }) }),
        ),
      ),
    passes: (score) => Option.exists(decode(score), (decoded) => kind.passes(decoded, options)),
    marks: ({ status, result }) => {
      if (status === "error") return null
      const score = status === "graded" ? Option.getOrUndefined(decode(result)) : undefined
      return {
        metrics: score === undefined ? (kind.brokenMetrics?.(options) ?? []) : kind.metrics(score, options),
        passed: kind.isContest ? null : score !== undefined && kind.passes(score, options),
      }
    },
    unfitBecause: (score) =>
      Option.getOrUndefined(Option.map(decode(score), (decoded) => kind.unfitBecause?.(decoded))),
  })
  return {
    name: kind.name,
    summarize: (score) => Option.map(decode(score), summarize),
    graderFor: (task) => {
      const missing = kind.files?.find((file) => !TaskFiles.has(task, file))
      if (missing !== undefined) return Effect.fail(say.taskLacks({ name: missing }))
      return Effect.mapBoth(Decoding.check(kind.Options, task.options), {
        onSuccess: graderWith,
        onFailure: (problem) => say.invalidOptions({ kind: kind.name, problem }),
      })
    },
  }
}

export const percentage = (name: string, value: number | null): Metric => ({
  name,
  value: value ?? 0,
  max: 100,
  isSpeed: false,
})

export const speed = (name: string, value: number | null): Metric => ({
  name,
  value: value ?? 0,
  max: null,
  isSpeed: true,
})
