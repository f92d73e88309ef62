import { pick, pickCount, pickList, pickText } from "../json.ts"
import { type Format, roleOf, textOf, type Told } from "./format.ts"

const toldBy = (message: unknown): ReadonlyArray<Told> => {
  const [role, text] = [pick(message, "role"), textOf(pick(message, "content"))]
  if (role === "assistant") return []
  return [
    role === "tool"
      ? { role, text, callId: pickText(message, "tool_call_id") }
      : { role: roleOf(message), text },
  ]
}

export const chat: Format = {
  told: (request) => pickList(request, "messages").flatMap(toldBy),
  absorb: (reply, frame) => {
    const said = pick(frame, "choices", 0, "delta") ?? pick(frame, "choices", 0, "message")
    reply.text += pickText(said, "content") || pickText(said, "refusal")
    reply.reasoning += pickText(said, "reasoning_content") || pickText(said, "reasoning")
    for (const part of pickList(said, "tool_calls")) {
      const [key, body] = [
        pick(part, "index") ?? pick(part, "id"),
        pick(part, "function") ?? pick(part, "custom"),
      ]
      const earlier = reply.toolCalls.get(key)
      reply.toolCalls.set(key, {
        id: earlier?.id || pickText(part, "id"),
        name: earlier?.name || pickText(body, "name"),
        arguments: (earlier?.arguments ?? "") + pickText(body, "arguments") + pickText(body, "input"),
      })
    }
    const usage = pick(frame, "usage")
    const input = pickCount(usage, "prompt_tokens")
    if (input === 0) return
    reply.tokens = {
      input,
      // Some providers count reasoning in the total alone.
      output: Math.max(pickCount(usage, "completion_tokens"), pickCount(usage, "total_tokens") - input),
      cacheRead:
        pickCount(usage, "prompt_tokens_details", "cached_tokens") ||
        pickCount(usage, "prompt_cache_hit_tokens"),
      cacheWrite: pickCount(usage, "prompt_tokens_details", "cache_write_tokens"),
    }
  },
}
