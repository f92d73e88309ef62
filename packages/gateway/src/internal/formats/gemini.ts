import { pick, pickCount, pickList, pickText } from "../json.ts"
import { type Format, textOf, type Told } from "./format.ts"

const toldBy = (content: unknown): ReadonlyArray<Told> => {
  if (pick(content, "role") === "model") return []
  const parts = pickList(content, "parts")
  const results = parts
    .flatMap((part) => pick(part, "functionResponse") ?? [])
    .map((result): Told => ({
      role: "tool",
      text: pickText(result, "response", "output") || JSON.stringify(pick(result, "response") ?? {}),
      callId: pickText(result, "id"),
      tool: pickText(result, "name"),
    }))
  return [...results, { role: "user", text: textOf(parts.filter((part) => !pick(part, "functionResponse"))) }]
}

export const gemini: Format = {
  told: (request) => [
    { role: "system", text: textOf(pick(request, "systemInstruction", "parts")) },
    ...pickList(request, "contents").flatMap(toldBy),
  ],
  absorb: (reply, frame) => {
    for (const part of pickList(frame, "candidates", 0, "content", "parts")) {
      reply[pick(part, "thought") ? "reasoning" : "text"] += pickText(part, "text")
      const call = pick(part, "functionCall")
      if (call === undefined) continue
      reply.toolCalls.set(reply.toolCalls.size, {
        id: pickText(call, "id"),
        name: pickText(call, "name"),
        arguments: JSON.stringify(pick(call, "args") ?? {}),
      })
    }
    const usage = pick(frame, "usageMetadata")
    if (pickCount(usage, "promptTokenCount") === 0) return
    reply.tokens = {
      input: pickCount(usage, "promptTokenCount"),
      output: pickCount(usage, "candidatesTokenCount") + pickCount(usage, "thoughtsTokenCount"),
      cacheRead: pickCount(usage, "cachedContentTokenCount"),
      cacheWrite: 0,
    }
  },
}
