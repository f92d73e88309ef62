/** Lays the calls out in Harbor's Agent Trajectory Interchange Format (ATIF), and as a plain transcript. */
import type { Usage } from "@eval-guard/core/Timeline"
import type * as Transcript from "@eval-guard/core/Transcript"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type { Entry } from "./callLog.ts"
import { parse } from "./json.ts"

export interface Identity {
  readonly sessionId: string
  readonly name: string
  readonly version: string
}

type Answer = Extract<Entry, { readonly role: "assistant" }>
type Results = Array<{ readonly source_call_id: string; readonly content: string }>

/** A tool call that has had no result yet. ATIF keeps a result in the step that made the call. */
interface Pending {
  readonly id: string
  readonly name: string
  readonly hasOwnId: boolean
  readonly results: Results
}

const argumentsOf = (text: string): Readonly<Record<string, unknown>> =>
  Option.getOrElse(Option.filter(parse(text || "{}"), Predicate.isRecord), () => ({ input: text }))

const stepOf = (answer: Answer, number: number, pending: Array<Pending>) => {
  const { text, reasoning, model, tokens, costUsd, isEstimated, problem } = answer
  const results: Results = []
  const calls = answer.toolCalls.map((call, index) => {
    const id = call.id || `call_${number}_${index + 1}`
    pending.push({ id, name: call.name, hasOwnId: call.id !== "", results })
    return { tool_call_id: id, function_name: call.name, arguments: argumentsOf(call.arguments) }
  })
  return {
    source: "agent",
    model_name: model,
    message: text,
    ...(reasoning !== "" && { reasoning_content: reasoning }),
    ...(calls.length > 0 && { tool_calls: calls, observation: { results } }),
    metrics: {
      prompt_tokens: tokens.input,
      completion_tokens: tokens.output,
      cached_tokens: tokens.cacheRead,
      cost_usd: costUsd,
    },
    ...((isEstimated || problem !== undefined) && { extra: { estimated: isEstimated, problem } }),
  }
}

export const trajectoryOf = (
  entries: ReadonlyArray<Entry>,
  { sessionId, ...agent }: Identity,
  model: string,
  usage: Usage,
) => {
  const [steps, pending]: [Array<object>, Array<Pending>] = [[], []]
  const add = ({ time }: Entry, step: object): void =>
    void steps.push({ step_id: steps.length + 1, timestamp: time, ...step })
  for (const entry of entries) {
    if (entry.role === "assistant") {
      add(entry, stepOf(entry, steps.length + 1, pending))
      continue
    }
    const index = pending.findIndex(({ id, name, hasOwnId }) =>
      hasOwnId ? id === entry.callId : name === entry.tool,
    )
    const [call] = index < 0 ? [] : pending.splice(index, 1)
    if (call !== undefined) call.results.push({ source_call_id: call.id, content: entry.text })
    else add(entry, { source: entry.role === "system" ? "system" : "user", message: entry.text })
  }
  return {
    schema_version: "ATIF-v1.8",
    session_id: sessionId,
    agent: { ...agent, model_name: model },
    steps,
    final_metrics: {
      total_prompt_tokens: usage.inputTokens,
      total_completion_tokens: usage.outputTokens,
      total_cached_tokens: usage.cachedTokens,
      total_cost_usd: usage.costUsd,
      total_steps: steps.length,
    },
  }
}

const spell = ({ text, toolCalls, problem }: Answer): string =>
  [
    text,
    ...toolCalls.map((call) => `${call.name} ${call.arguments}`),
    problem && `[No whole answer: ${problem}]`,
  ]
    .filter(Boolean)
    .join("\n")

/** The system prompts are left out. */
export const transcriptOf = (entries: ReadonlyArray<Entry>): ReadonlyArray<Transcript.Entry> =>
  entries.flatMap((entry) =>
    entry.role === "system"
      ? []
      : { time: entry.time, role: entry.role, text: entry.role === "assistant" ? spell(entry) : entry.text },
  )
