import * as Schema from "effect/Schema"
import * as Audit from "./Audit.ts"
import { LimitName } from "./Timeline.ts"

/** What the guard saw while the work was done. */
export const Evidence = Schema.Struct({
  /** The time limit, or null if there was none. */
  timeLimitMinutes: Schema.NullOr(Schema.Number),
  timeUsedSeconds: Schema.Number,
  expired: Schema.Boolean,
  /** Present when the agent was still at work as the snapshot was taken. */
  unfinished: Schema.optionalWith(Schema.Literal(true), { exact: true }),
  /** Present when the guard was switched on but was not in force. Such work has no score. */
  breached: Schema.optionalWith(Schema.Literal(true), { exact: true }),
  /** The limits on resources that the agent reached, if there are any. */
  limitsReached: Schema.optionalWith(Schema.Array(LimitName), { exact: true }),
  /** The limits that `Runner` gave the agent. For memory, 0 means none. */
  limits: Schema.optionalWith(
    Schema.Struct({ workspaceMegabytes: Schema.Int, memoryMegabytes: Schema.Int, maxProcesses: Schema.Int }),
    { exact: true },
  ),
  audit: Audit.Report,
})
export type Evidence = typeof Evidence.Type

/** `guarded` is false when files changed in a way that no guarded session accounts for. */
export const Work = Schema.Struct({ guarded: Schema.Boolean, ...Evidence.fields })
export type Work = typeof Work.Type
