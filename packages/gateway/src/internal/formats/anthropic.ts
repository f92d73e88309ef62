import { pick, pickCount, pickList, pickText } from "../json.ts"
import { type Format, type Reply, roleOf, textOf, type Tokens, type Told } from "./format.ts"

const isResult = (block: unknown): boolean => pick(block, "type") === "tool_result"

const toldBy = (message: unknown): ReadonlyArray<Told> => {
  if (pick(message, "role") === "assistant") return []
  const blocks = pickList(message, "content")
  const results = blocks.filter(isResult).map((block): Told => ({
    role: "tool",
    text: textOf(pick(block, "content")),
    callId: pickText(block, "tool_use_id"),
  }))
  const text = pickText(message, "content") || textOf(blocks.filter((block) => !isResult(block)))
  return [...results, { role: roleOf(message), text }]
}

/** Takes a whole block, the start of one, or a delta. */
const absorbBlock = (reply: Reply, index: unknown, block: unknown): void => {
  reply.text += pickText(block, "text")
  reply.reasoning += pickText(block, "thinking")
  const call = reply.toolCalls.get(index)
  if (call !== undefined) call.arguments += pickText(block, "partial_json")
  if (pick(block, "type") !== "tool_use") return
  const input = JSON.stringify(pick(block, "input") ?? {})
  reply.toolCalls.set(index, {
    id: pickText(block, "id"),
    name: pickText(block, "name"),
    arguments: input === "{}" ? "" : input,
  })
}

/** A stream's counts only grow, and a later event may leave some out. Anthropic counts cached input apart. */
const updated = (earlier: Tokens, usage: unknown): Tokens => {
  const latest = (before: number, ...keys: ReadonlyArray<string>): number =>
    Math.max(before, pickCount(usage, ...keys))
  const cacheRead = latest(earlier.cacheRead, "cache_read_input_tokens")
  const cacheWrite = latest(earlier.cacheWrite, "cache_creation_input_tokens")
  return {
    input:
      latest(earlier.input - earlier.cacheRead - earlier.cacheWrite, "input_tokens") + cacheRead + cacheWrite,
    output: latest(earlier.output, "output_tokens"),
    cacheRead,
    cacheWrite,
    cacheWriteHour: latest(earlier.cacheWriteHour ?? 0, "cache_creation", "ephemeral_1h_input_tokens"),
  }
}

export const anthropic: Format = {
  told: (request) => [
    { role: "system", text: textOf(pick(request, "system")) },
    ...pickList(request, "messages").flatMap(toldBy),
  ],
  absorb: (reply, frame) => {
    pickList(frame, "content").forEach((block, index) => absorbBlock(reply, index, block))
    absorbBlock(reply, pick(frame, "index"), pick(frame, "content_block") ?? pick(frame, "delta"))
    reply.tokens = updated(reply.tokens, pick(frame, "usage") ?? pick(frame, "message", "usage"))
  },
}
