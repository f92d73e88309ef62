/** What a run keeps of its gateway. */
import * as Schema from "effect/Schema"

export const BudgetName = Schema.Literal("tokens", "cost", "calls")
export type BudgetName = typeof BudgetName.Type

const Names = Schema.Array(Schema.String)

const hosts = { allowedHosts: Names, reachedHosts: Names }

export const GatewayRecord = Schema.Struct({
  api: Schema.String,
  endpoint: Schema.String,
  models: Names,
  /** The calls that count against the budget. */
  calls: Schema.Int,
  /** The further calls that the provider turned away, by its own fault or at its rate limit. */
  failedCalls: Schema.Int,
  /** The calls whose tokens the provider did not report in full, and that were estimated. */
  estimatedCalls: Schema.Int,
  /** The time that was spent waiting out the provider's rate limit. */
  rateLimitSeconds: Schema.Number,
  budgets: Schema.partial(
    Schema.Struct({ maxTokens: Schema.Int, maxCost: Schema.Number, maxCalls: Schema.Int }),
  ),
  /** The fields that the setting `gatewayFields` let pass. */
  addedFields: Names,
  /** The fields and tools that were taken out of requests. */
  dropped: Names,
  ...hosts,
})
export type GatewayRecord = typeof GatewayRecord.Type

/** A gateway that leads to no model has only its hosts. */
export const AnyGatewayRecord = Schema.Union(GatewayRecord, Schema.Struct(hosts))
