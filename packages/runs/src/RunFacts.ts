/** What a run used of its model and its gateway, worded for people. */
import { count, dollars, duration, plural } from "@eval-guard/base/Text"
import type { GatewayRecord } from "@eval-guard/core/GatewayRecord"
import type { Usage } from "@eval-guard/core/Timeline"
import { nameOf, type Run } from "./Run.ts"

export type Fact = readonly [label: string, value: string]

const sentence = (...parts: ReadonlyArray<string | false | undefined>): string =>
  parts.filter(Boolean).join(", ")

/** Leaves out the facts that have nothing to say. */
const known = (...facts: ReadonlyArray<Fact>): ReadonlyArray<Fact> =>
  facts.filter(([, value]) => value !== "")

/** Names the agent, with its version and its model. */
const agent = ({ agent: worker, work, model }: Run): string =>
  sentence(
    `${nameOf(worker)}${work?.agent && work.agent.version !== "unknown" ? ` ${work.agent.version}` : ""}`,
    model !== null && `with ${model}`,
  )

export const cost = (usage: Usage | null): string => {
  if (usage?.costUsd === undefined) return ""
  return usage.costUsd === null ? "no price known" : dollars(usage.costUsd)
}

const tokens = (usage: Usage | null): string =>
  usage === null
    ? ""
    : `${count(usage.inputTokens)} in${usage.cachedTokens ? ` (${count(usage.cachedTokens)} cached)` : ""}, ${count(usage.outputTokens)} out`

const ofModel = ({
  calls,
  failedCalls,
  estimatedCalls,
  rateLimitSeconds,
  budgets,
  ...record
}: GatewayRecord): ReadonlyArray<Fact> =>
  known(
    [
      "Calls",
      sentence(
        `${count(calls)} to ${record.endpoint}`,
        failedCalls > 0 && `${count(failedCalls)} more turned away`,
        estimatedCalls > 0 && `${count(estimatedCalls)} with estimated tokens`,
      ),
    ],
    ["Rate limit", rateLimitSeconds > 0 ? `${duration(rateLimitSeconds)} lost to waiting` : ""],
    [
      "Budgets",
      sentence(
        budgets.maxTokens !== undefined && plural(budgets.maxTokens, "token"),
        budgets.maxCost !== undefined && dollars(budgets.maxCost),
        budgets.maxCalls !== undefined && plural(budgets.maxCalls, "call"),
      ),
    ],
    ["Not passed on", sentence(...record.dropped)],
    ["Added fields", sentence(...record.addedFields)],
  )

export const gateway = ({ work }: Run): ReadonlyArray<Fact> => {
  const record = work?.gateway
  if (record === undefined) return []
  const { allowedHosts, reachedHosts } = record
  const hosts =
    allowedHosts.length === 0
      ? ""
      : `${allowedHosts.join(", ")} allowed; ${reachedHosts.join(", ") || "none"} reached`
  return [...("calls" in record ? ofModel(record) : []), ...known(["Hosts", hosts])]
}

export const all = (run: Run): ReadonlyArray<Fact> => [
  ...known(["Agent", agent(run)], ["Tokens", tokens(run.usage)], ["Cost", cost(run.usage)]),
  ...gateway(run),
]
