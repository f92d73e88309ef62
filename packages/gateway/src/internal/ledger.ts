/** Counts calls, tokens and cost against the budgets. A call in flight counts with what its reply has shown so far. */
import type { BudgetName, GatewayRecord } from "@eval-guard/core/GatewayRecord"
import type { Usage } from "@eval-guard/core/Timeline"
import type { Budgets } from "../Access.ts"
import type { Reply, Tokens } from "./formats/format.ts"
import type { Call } from "./inspect.ts"
import type { Provider } from "./provider.ts"

const CHARACTERS_PER_TOKEN = 4

export interface Charge {
  readonly tokens: Tokens
  readonly costUsd: number | null
  /** The provider did not say how many tokens the call took, so they come from the lengths of the texts. */
  readonly isEstimated: boolean
}

/**
 * How a call ended. The provider charges nothing for one that it `declined`. One that it `failed` to take at all is
 * no call of the agent's either, so that the provider's faults use up no budget.
 */
export type Ending = "answered" | "cut" | "declined" | "failed"

export interface Ledger {
  /** The first budget that has been reached, if there is one. */
  readonly reached: () => BudgetName | undefined
  /** Counts a call, and gives the function that settles it. */
  readonly begin: (call: Call, reply: Reply) => (ending: Ending) => Charge
  readonly totals: () => Pick<GatewayRecord, "calls" | "failedCalls" | "estimatedCalls"> & {
    readonly usage: Usage
  }
}

const estimate = ({ body }: Call, { text, reasoning, toolCalls, tokens }: Reply): Tokens => {
  const said = [...toolCalls.values()].reduce(
    (sum, call) => sum + call.arguments.length,
    text.length + reasoning.length,
  )
  return {
    ...tokens,
    input: tokens.input || Math.ceil(body.length / CHARACTERS_PER_TOKEN),
    output: Math.max(tokens.output, Math.ceil(said / CHARACTERS_PER_TOKEN)),
  }
}

/** The price list refuses counts whose parts exceed their whole. */
const consistent = (tokens: Tokens): Tokens => ({
  ...tokens,
  input: Math.max(tokens.input, tokens.cacheRead + tokens.cacheWrite),
})

export const makeLedger = (
  { prices, models }: Pick<Provider, "prices" | "models">,
  { maxTokens = Infinity, maxCost = Infinity, maxCalls = Infinity }: Budgets,
): Ledger => {
  const inFlight = new Map<Reply, string>()
  const counts = { calls: 0, failedCalls: 0, estimatedCalls: 0 }
  const spent = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 }
  let [costUsd, isPriced] = [0, prices.has(models[0] ?? "")]
  const costOf = (model: string, tokens: Tokens): number | null =>
    prices.get(model)?.(consistent(tokens)) ?? null
  // Sums of prices carry rounding errors, which must not put a cost just under its budget.
  const rounded = (dollars: number): number => Number(dollars.toFixed(9))

  return {
    reached: () => {
      let [tokens, cost] = [spent.inputTokens + spent.outputTokens, costUsd]
      for (const [reply, model] of inFlight) {
        tokens += reply.tokens.input + reply.tokens.output
        cost += costOf(model, reply.tokens) ?? 0
      }
      if (tokens >= maxTokens) return "tokens"
      if (rounded(cost) >= maxCost) return "cost"
      return counts.calls >= maxCalls ? "calls" : undefined
    },
    begin: (call, reply) => {
      counts.calls++
      inFlight.set(reply, call.model)
      return (ending) => {
        inFlight.delete(reply)
        if (ending === "failed")
          [counts.calls, counts.failedCalls] = [counts.calls - 1, counts.failedCalls + 1]
        const isEstimated = ending === "cut" || (ending === "answered" && reply.tokens.input === 0)
        const tokens = consistent(isEstimated ? estimate(call, reply) : reply.tokens)
        const cost = costOf(call.model, tokens)
        counts.estimatedCalls += Number(isEstimated)
        spent.inputTokens += tokens.input
        spent.cachedTokens += tokens.cacheRead
        spent.outputTokens += tokens.output
        costUsd += cost ?? 0
        isPriced &&= cost !== null
        return { tokens, costUsd: cost === null ? null : rounded(cost), isEstimated }
      }
    },
    totals: () => ({ ...counts, usage: { ...spent, costUsd: isPriced ? rounded(costUsd) : null } }),
  }
}
