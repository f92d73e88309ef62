/** An install or an evaluation as data, so that any process can run it, follow it or cancel it. */
import { Text } from "@eval-guard/base/Phrase"
import { Sources } from "@eval-guard/core/Sources"
import { Result } from "@eval-guard/evaluators/Result"
import { Installed } from "@eval-guard/tasks/Installer"
import * as Schema from "effect/Schema"

const common = { workspace: Schema.String, sources: Schema.optional(Sources) }

export const Request = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("install"), task: Schema.String, ...common }),
  Schema.Struct({
    kind: Schema.Literal("evaluate"),
    /** The task to grade as. The default is the task that was installed in the workspace. */
    task: Schema.optional(Schema.String),
    ...common,
    seed: Schema.optional(Schema.Int),
    full: Schema.optional(Schema.Boolean),
  }),
)
export type Request = typeof Request.Type

/** The result of a job that succeeded. */
export const Outcome = Schema.Union(Installed, Result)
export type Outcome = typeof Outcome.Type

/** An evaluation has `succeeded` once it has any result. A job is `interrupted` if its process died. */
export const State = Schema.Literal("queued", "running", "succeeded", "failed", "cancelled", "interrupted")

/** Times are in ISO 8601. The sources are not kept, since they may hold passwords. */
export const Job = Schema.Struct({
  id: Schema.String,
  kind: Schema.Literal("install", "evaluate"),
  task: Schema.NullOr(Schema.String),
  workspace: Schema.String,
  state: State,
  step: Schema.NullOr(Schema.String),
  /** `step` in translatable form. */
  stepPhrase: Schema.optional(Text),
  /** How far the current step has come, from 0 to 100, if that is known. */
  progress: Schema.NullOr(Schema.Number),
  createdAt: Schema.String,
  endedAt: Schema.NullOr(Schema.String),
  /** The process that runs or ran the job. */
  pid: Schema.NullOr(Schema.Int),
  error: Schema.NullOr(
    Schema.Struct({ type: Schema.String, message: Schema.String, phrase: Schema.optional(Text) }),
  ),
})
export type Job = typeof Job.Type

export const isOver = ({ state }: Job): boolean => state !== "queued" && state !== "running"

export type Update =
  { readonly type: "log"; readonly text: string } | { readonly type: "job"; readonly job: Job }
