import type { Text } from "@eval-guard/core/Phrase"
import type * as Process from "@eval-guard/core/Process"
import type { Metric } from "@eval-guard/core/Run"
import type { Limits, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { StorageError } from "@eval-guard/core/Storage"
import type { Materials } from "@eval-guard/tasks/Materials"
import type { Task } from "@eval-guard/tasks/Task"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Summary } from "../Summary.ts"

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

export type GradeError = Broken | CannotGrade | SandboxUnavailable | StorageError

/** A program, and all that it may reach besides system programs and toolchains. */
export interface IsolatedCommand extends Process.Command {
  readonly readOnly?: ReadonlyArray<string>
  readonly writable?: ReadonlyArray<string>
  /** In place of the task's own. */
  readonly limits?: Limits
}

/** Each program gets a sandbox of its own, with the task's limits on memory, processes and file size. */
export interface Isolation {
  /** The timeout defaults to the task's `[verifier] timeout_sec`. */
  readonly run: (
    command: IsolatedCommand,
    options?: Process.CollectOptions,
  ) => Effect.Effect<Process.Outcome, SandboxUnavailable>
  /** For a dialogue with a program. The caller bounds its time and its output. */
  readonly spawn: (
    command: IsolatedCommand,
  ) => Effect.Effect<Process.Process, SandboxUnavailable, Scope.Scope>
  /** For a referee: the path of an executable that runs the command in a new sandbox each time. */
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
  /** Where files may stay after the evaluation. */
  readonly keepIn: string | undefined
  readonly isolation: Isolation
}

/** One way of grading. A task names its kind, and everything else about the task is data. */
export interface Kind<Options, OptionsInput, Score, ScoreJson extends Readonly<Record<string, unknown>>> {
  /** The kind's table in `task.toml`. */
  readonly Options: Schema.Schema<Options, OptionsInput>
  /** The `result` of a graded submission. */
  readonly Score: Schema.Schema<Score, ScoreJson>
  /** Programs that grading needs. They are checked first, and their versions go into the provenance. */
  readonly tools: ReadonlyArray<string>
  /** Files that the task folder must have. */
  readonly files: ReadonlyArray<string>
  /** Parts of a workspace that are never used, and so are left out of the snapshot and its hash. */
  readonly skip?: (path: string) => boolean
  /** Files of the reference commit that the agent must not have. */
  readonly hiddenUpstreamFiles?: (options: Options) => ReadonlyArray<string>
  readonly grade: (grading: Grading<Options>) => Effect.Effect<Score, GradeError, Scope.Scope>
  readonly passes: (score: Score, options: Options) => boolean
  /** For a reference that does not pass: why the machine, and not the task, is to blame. */
  readonly unfitBecause?: (score: Score) => string | undefined
  /** Whether passing only means being level with a baseline, and so is no achievement to count. */
  readonly isContest?: true
  /** Whether other work on the machine would change the score. */
  readonly isTimed: (options: Options) => boolean
  /** The most important comes first. */
  readonly metrics: (score: Score, options: Options) => ReadonlyArray<Metric>
  readonly summarize: (score: Score) => Summary<Text>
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
