/** One agent's attempt at one task, as data. */
import { Work } from "@eval-guard/core/Evidence"
import { Usage } from "@eval-guard/core/Timeline"
import { Marks, Result } from "@eval-guard/evaluators/Result"
import * as Schema from "effect/Schema"

export const Agent = Schema.Union(
  /** The task's own solution, or nobody. */
  Schema.Struct({ kind: Schema.Literal("reference", "none") }),
  /** A command in the sandbox. */
  Schema.Struct({ kind: Schema.Literal("command"), argv: Schema.NonEmptyArray(Schema.String) }),
  /** An agent's own program in the sandbox. The provenance has its version and the hash of its file. */
  Schema.Struct({ kind: Schema.Literal("installed"), name: Schema.String }),
  /** A program outside the sandbox that the run started, or conversations in a host such as DSH. */
  Schema.Struct({ kind: Schema.Literal("harness", "conversation"), name: Schema.String }),
)
export type Agent = typeof Agent.Type

export const nameOf = (agent: Agent): string =>
  agent.kind === "command" ? agent.argv.join(" ") : "name" in agent ? agent.name : agent.kind

/** Times are in ISO 8601. */
export const Run = Schema.Struct({
  id: Schema.String,
  task: Schema.String,
  agent: Agent,
  /** The model that the host reported, or else the one that the run was asked to use. */
  model: Schema.NullOr(Schema.String),
  workspace: Schema.String,
  startedAt: Schema.String,
  /** How to grade the run again. `task` is an id or a folder. */
  grading: Schema.Struct({
    task: Schema.String,
    seed: Schema.Int,
    full: Schema.Boolean,
    python: Schema.optional(Schema.String),
  }),
  /** The evidence of the work. It is null until the work has ended. */
  work: Schema.NullOr(Work),
  /** When work that is to be graded ended. From then on the agent gets no other go. */
  workEndedAt: Schema.optional(Schema.String),
  /** The hash of the stored snapshot, and the rule that made it. */
  snapshot: Schema.optional(Schema.Struct({ hash: Schema.String, rule: Schema.Int })),
  /** The exit status of the command or the harness, as a shell would report it. */
  exitStatus: Schema.NullOr(Schema.Int),
  usage: Schema.NullOr(Usage),
  result: Schema.NullOr(Result),
  /** The metrics and verdict of `result`, or null if there is no score. */
  marks: Schema.NullOr(Marks),
  /** The results of other gradings of the same snapshot, oldest first. */
  otherResults: Schema.Array(Result),
})
export type Run = typeof Run.Type

/** A run is `interrupted` if its process died during the work, and `ungraded` if it died after that. */
export type State = "running" | "interrupted" | "ungraded" | Result["status"]

export const Change = Schema.Struct({
  path: Schema.String,
  change: Schema.Literal("modified", "added", "removed"),
  /** The hunks of a unified diff. */
  patch: Schema.String,
  /** Describes a change that a patch cannot show, as for a link or a binary file. */
  remark: Schema.NullOr(Schema.String),
})
export type Change = typeof Change.Type

/** The differences between the task's starting files and the submission. */
export const Changes = Schema.Struct({ files: Schema.Array(Change), unlisted: Schema.Int })
export type Changes = typeof Changes.Type
