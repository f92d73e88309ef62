import * as Predicate from "effect/Predicate"
import { pick, pickCount, pickList, pickText } from "../json.ts"
import { type Format, type Reply, roleOf, textOf, type Told } from "./format.ts"

const asText = (value: unknown): string => (Predicate.isString(value) ? value : JSON.stringify(value ?? {}))

const toldBy = (item: unknown): ReadonlyArray<Told> => {
  const [type, role] = [pickText(item, "type"), pick(item, "role")]
  if (type.endsWith("_output")) {
    const output = pick(item, "output") ?? pick(item, "tools")
    const text = type === "shell_call_output" ? asText(output) : textOf(output)
    return [{ role: "tool", text, callId: pickText(item, "call_id") }]
  }
  const isTold = type === "agent_message" || (role !== undefined && role !== "assistant")
  return isTold ? [{ role: roleOf(item), text: textOf(pick(item, "content")) }] : []
}

const absorbItems = (reply: Reply, items: ReadonlyArray<unknown>): void => {
  const having = (type: string, ...keys: ReadonlyArray<string>): string =>
    textOf(
      items
        .filter((item) => pick(item, "type") === type)
        .flatMap((item) => keys.flatMap((key) => pickList(item, key))),
    )
  reply.text ||= having("message", "content")
  reply.reasoning ||= having("reasoning", "summary", "content")
  for (const item of items) {
    const id = pickText(item, "call_id")
    const given = ["arguments", "input", "action", "operation"].map((key) => pick(item, key)).find(Boolean)
    if (id !== "")
      reply.toolCalls.set(id, {
        id,
        name: pickText(item, "name") || pickText(item, "type"),
        arguments: asText(given),
      })
  }
}

export const responses: Format = {
  told: (request) => [
    { role: "system", text: pickText(request, "instructions") },
    { role: "user", text: pickText(request, "input") },
    ...pickList(request, "input").flatMap(toldBy),
  ],
  absorb: (reply, frame) => {
    const [type, whole] = [pickText(frame, "type"), pick(frame, "response") ?? frame]
    if (type === "response.output_text.delta") reply.text += pickText(frame, "delta")
    else if (/^response\.reasoning\w*_text\.delta$/.test(type)) reply.reasoning += pickText(frame, "delta")
    else
      absorbItems(
        reply,
        type === "response.output_item.done" ? [pick(frame, "item")] : pickList(whole, "output"),
      )
    const usage = pick(whole, "usage")
    if (pickCount(usage, "input_tokens") === 0) return
    reply.tokens = {
      input: pickCount(usage, "input_tokens"),
      output: pickCount(usage, "output_tokens"),
      cacheRead: pickCount(usage, "input_tokens_details", "cached_tokens"),
      cacheWrite: pickCount(usage, "input_tokens_details", "cache_write_tokens"),
    }
  },
}
