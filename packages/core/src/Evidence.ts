import * as Schema from "effect/Schema"
import * as Audit from "./Audit.ts"
import { AnyGatewayRecord, BudgetName } from "./GatewayRecord.ts"
import { LimitName, Usage } from "./Timeline.ts"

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
  /** The agent's own program, if it came from an agent file. `hash` covers that file and those that it includes. */
  agent: Schema.optionalWith(
    Schema.Struct({ name: Schema.String, version: Schema.String, hash: Schema.String }),
    { exact: true },
  ),
  gateway: Schema.optionalWith(AnyGatewayRecord, { exact: true }),
  /** What the gateway counted. */
  usage: Schema.optionalWith(Usage, { exact: true }),
  /** The budget after which the gateway sent no further call. */
  budgetReached: Schema.optionalWith(BudgetName, { exact: true }),
  audit: Audit.Report,
})
export type Evidence = typeof Evidence.Type

/** `guarded` is false when files changed in a way that no guarded session accounts for. */
export const Work = Schema.Struct({ guarded: Schema.Boolean, ...Evidence.fields })
export type Work = typeof Work.Type
