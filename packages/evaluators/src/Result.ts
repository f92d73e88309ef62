/** What an evaluation found, and where it came from. Percentages run from 0 to 100. */
import { Text } from "@eval-guard/base/Phrase"
import { Evidence } from "@eval-guard/core/Evidence"
import * as Schema from "effect/Schema"
import { StoredLayout } from "./Layout.ts"

export const FORMAT_VERSION = 1

const Texts = Schema.optional(Schema.Array(Schema.String))

/** The image in which a submission was graded. All but `digest` are of a Harbor task alone. */
export const ImageRecord = Schema.Struct({
  digest: Schema.String,
  /** The digest of the image in which the agent worked, if that was another. */
  workedIn: Schema.optional(Schema.String),
  /** The programs and start-up files that the agent replaced, and those that it added. */
  replaced: Texts,
  added: Texts,
  /** The links that the agent made, which may lead to the verifier's own files. */
  links: Texts,
  /** Whether the verifier ran among those files. */
  isShared: Schema.optional(Schema.Boolean),
  /** The score comes from the agent's live container, and cannot be had again. */
  live: Schema.optional(Schema.Boolean),
  missedDownloads: Texts,
  steps: Schema.optional(
    Schema.Array(
      Schema.Struct({
        name: Schema.String,
        rewards: Schema.Record({ key: Schema.String, value: Schema.Number }),
      }),
    ),
  ),
})
export type ImageRecord = typeof ImageRecord.Type

const origins = {
  /** SHA-256 over the names, executable bits and contents of the tree. */
  taskHash: Schema.String,
  /** The hash of the graded snapshot, or null if the submission could not be read. */
  submissionHash: Schema.NullOr(Schema.String),
  /** The rule that made these two hashes. It is 1 where it is absent. */
  hashRule: Schema.optional(Schema.Int),
  /** The SHA-256 of the agent's definition and its model, in a run. */
  agentHash: Schema.optional(Schema.String),
  seed: Schema.Int,
  version: Schema.String,
  backend: Schema.String,
  recorder: Schema.String,
  /** The first line that each program used in grading prints for `--version`. */
  toolchain: Schema.Record({ key: Schema.String, value: Schema.String }),
  image: Schema.optional(ImageRecord),
  cpu: Schema.Struct({ model: Schema.String, logicalCores: Schema.Int, architecture: Schema.String }),
  evaluatedAt: Schema.String,
  /** The id of the stored run, if it is one. */
  run: Schema.optional(Schema.String),
}

/** `guarded` is true only when the work is known to have been done under the guard. Every run has evidence. */
export const Provenance = Schema.Union(
  Schema.Struct({ ...origins, guarded: Schema.Literal(true), ...Evidence.fields }),
  Schema.Struct({ ...origins, guarded: Schema.Literal(false), ...Evidence.fields }),
  Schema.Struct({ ...origins, guarded: Schema.Literal(false) }),
)
export type Provenance = typeof Provenance.Type

const Explanation = Schema.Struct({
  reason: Schema.String,
  /** What the failing program printed. */
  output: Schema.optionalWith(Schema.String, { exact: true }),
})

/** What was graded to tell whose fault it is that the submission's first grading settled nothing. */
export const Control = Schema.Struct({
  /** Why that first grading settled nothing. */
  because: Text,
  subject: Schema.Literal("reference", "untouched"),
  /** Why the control got no verdict either. Where this is null, the submission was graded once more. */
  failure: Schema.NullOr(Text),
})
export type Control = typeof Control.Type

const Paths = Schema.optionalWith(Schema.Array(Schema.String), { exact: true })

const resultOf = <Status extends string, A, I>(status: Status, result: Schema.Schema<A, I>) =>
  Schema.Struct({
    formatVersion: Schema.Literal(FORMAT_VERSION),
    status: Schema.Literal(status),
    /** Null for an error, and for a kind with no pass or fail. Older jobs lack this and `threshold`. */
    passed: Schema.optionalWith(Schema.NullOr(Schema.Boolean), { exact: true }),
    /** The figure that the task sets for passing, or null where it sets none. */
    threshold: Schema.optionalWith(Schema.NullOr(Schema.Number), { exact: true }),
    task: Schema.String,
    /** The kind of evaluator, which decides the keys of a graded `result`. */
    kind: Schema.String,
    result,
    /** What went wrong, as phrases. Where they are absent, the English in `result` stands. */
    notes: Schema.optionalWith(Schema.Array(Text), { exact: true }),
    /** The figures and tables of a kind that came from a plugin. */
    layout: Schema.optionalWith(StoredLayout, { exact: true }),
    /** The verifier's last lines, for a score that is no pass. */
    verifierOutput: Schema.optionalWith(Schema.String, { exact: true }),
    control: Schema.optionalWith(Control, { exact: true }),
    /** The protected files that the submission had changed. They were put back. */
    restoredPaths: Paths,
    /** The files of test runners that the submission changed, and that the task does not protect. */
    suspiciousPaths: Paths,
    /** Whoever shows a stored result sets this if the task has changed since. It is never stored. */
    stale: Schema.optionalWith(Schema.Boolean, { exact: true }),
    provenance: Provenance,
  })

export const Result = Schema.Union(
  resultOf("graded", Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  /** The submission is missing or does not build. */
  resultOf("broken", Explanation),
  /** eval-guard, the task or the machine is at fault. There is no score, not even zero. */
  resultOf("error", Explanation),
)
export type Result = typeof Result.Type

/** A number by which runs are compared. More is better, and a broken submission counts as 0. */
export const Metric = Schema.Struct({
  name: Schema.String,
  value: Schema.Number,
  /** The greatest possible value, if there is one. */
  max: Schema.NullOr(Schema.Number),
  /** Whether the value is a speed, and so depends on the machine. */
  isSpeed: Schema.Boolean,
})
export type Metric = typeof Metric.Type

/** A task's own rewards state no greatest value. They are taken as out of 1 or of the threshold, if all of them fit that. */
export const fullMarks = (
  values: readonly [Metric, ...ReadonlyArray<Metric>],
  threshold: number | null = null,
): number | null => {
  const [[{ max, isSpeed }], assumed] = [values, Math.max(1, threshold ?? 1)]
  return max ?? (!isSpeed && values.every(({ value }) => value >= 0 && value <= assumed) ? assumed : null)
}

/** The parts of a result that statistics use. */
export const Marks = Schema.Struct({
  metrics: Schema.Array(Metric),
  /** Whether the submission passed, or null for a task that has a score but no pass or fail. */
  passed: Schema.NullOr(Schema.Boolean),
})
export type Marks = typeof Marks.Type
