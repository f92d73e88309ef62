/** What an evaluation found, and where it came from. Percentages run from 0 to 100. */
import * as Schema from "effect/Schema"
import * as Audit from "./Audit.ts"
import { Text } from "./Phrase.ts"

export const FORMAT_VERSION = 1

/** What the guard saw while the work was done. */
export const Evidence = Schema.Struct({
  /** Null when there was no limit. */
  timeLimitMinutes: Schema.NullOr(Schema.Number),
  timeUsedSeconds: Schema.Number,
  expired: Schema.Boolean,
  /** Present when the agent was still at work as the snapshot was taken. */
  unfinished: Schema.optionalWith(Schema.Literal(true), { exact: true }),
  /** Present when the guard was switched on but was not in force. Such work has no score. */
  breached: Schema.optionalWith(Schema.Literal(true), { exact: true }),
  audit: Audit.Report,
})
export type Evidence = typeof Evidence.Type

/** `guarded` is false when files changed in a way that no guarded session accounts for. */
export const Work = Schema.Struct({ guarded: Schema.Boolean, ...Evidence.fields })
export type Work = typeof Work.Type

const origins = {
  /** SHA-256 over the names, executable bits and contents of the tree. */
  taskHash: Schema.String,
  /** Null when the submission could not be read. */
  submissionHash: Schema.NullOr(Schema.String),
  seed: Schema.Int,
  version: Schema.String,
  backend: Schema.String,
  recorder: Schema.String,
  /** The first line that each program used in grading prints for `--version`. */
  toolchain: Schema.Record({ key: Schema.String, value: Schema.String }),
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

const resultOf = <Status extends string, A, I>(status: Status, result: Schema.Schema<A, I>) =>
  Schema.Struct({
    formatVersion: Schema.Literal(FORMAT_VERSION),
    status: Schema.Literal(status),
    task: Schema.String,
    /** The kind of evaluator, which decides the keys of a graded `result`. */
    kind: Schema.String,
    result,
    /** What went wrong, as phrases. Where they are absent, the English in `result` stands. */
    notes: Schema.optionalWith(Schema.Array(Text), { exact: true }),
    provenance: Provenance,
  })

export const Result = Schema.Union(
  resultOf("graded", Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  /** The submission is missing or does not build. */
  resultOf("broken", Explanation),
  /** Our fault, the task's or the machine's. There is no score, not even zero. */
  resultOf("error", Explanation),
)
export type Result = typeof Result.Type
