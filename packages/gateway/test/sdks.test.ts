/** The providers' own SDKs, through the gateway: an image, a tool, its result, and then an answer. */
import Anthropic from "@anthropic-ai/sdk"
import { GoogleGenAI } from "@google/genai"
import OpenAI from "openai"
import { expect, test } from "vitest"
import { validateTrajectory } from "../../../test/support/harbor.ts"
import { KEY, usingShell } from "../../../test/support/provider.ts"
import { FORMAT_NAMES, scene } from "./support.ts"

const IMAGE =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
const [URL, SCHEMA] = [
  `data:image/png;base64,${IMAGE}`,
  { type: "object", properties: { command: { type: "string" } } },
]

/** Each gives the arguments of the model's call, and its last words. */
const CONVERSATIONS = {
  chat: async (baseURL, streams) => {
    const { completions } = new OpenAI({ baseURL, apiKey: "x" }).chat
    const messages = [
      {
        role: "user",
        content: [
          { type: "text", text: "Look" },
          { type: "image_url", image_url: { url: URL } },
        ],
      },
    ]
    const request = {
      model: "m",
      messages,
      tools: [{ type: "function", function: { name: "Bash", parameters: SCHEMA } }],
    }
    const next = async () =>
      (await (streams ? completions.stream(request).finalChatCompletion() : completions.create(request)))
        .choices[0].message
    const said = await next()
    messages.push(said, { role: "tool", tool_call_id: said.tool_calls[0].id, content: "a.txt" })
    return [JSON.parse(said.tool_calls[0].function.arguments), (await next()).content]
  },
  responses: async (baseURL, streams) => {
    const { responses } = new OpenAI({ baseURL, apiKey: "x" })
    const input = [
      {
        role: "user",
        content: [
          { type: "input_text", text: "Look" },
          { type: "input_image", image_url: URL },
        ],
      },
    ]
    const request = { model: "m", input, tools: [{ type: "function", name: "Bash", parameters: SCHEMA }] }
    const next = () => (streams ? responses.stream(request).finalResponse() : responses.create(request))
    const [call] = (await next()).output
    input.push(call, { type: "function_call_output", call_id: call.call_id, output: "a.txt" })
    return [JSON.parse(call.arguments), (await next()).output[0].content[0].text]
  },
  anthropic: async (baseURL, streams) => {
    const client = new Anthropic({ baseURL, apiKey: "x" }).messages
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: IMAGE } }
    const messages = [{ role: "user", content: [{ type: "text", text: "Look" }, image] }]
    const request = { model: "m", max_tokens: 99, messages, tools: [{ name: "Bash", input_schema: SCHEMA }] }
    const next = async () =>
      (await (streams ? client.stream(request).finalMessage() : client.create(request))).content
    const content = await next()
    const result = { type: "tool_result", tool_use_id: content[0].id, content: "a.txt" }
    messages.push({ role: "assistant", content }, { role: "user", content: [result] })
    return [content[0].input, (await next())[0].text]
  },
  gemini: async (baseUrl, streams) => {
    const config = { tools: [{ functionDeclarations: [{ name: "Bash", parametersJsonSchema: SCHEMA }] }] }
    const chat = new GoogleGenAI({ apiKey: "x", httpOptions: { baseUrl } }).chats.create({
      model: "m",
      config,
    })
    const next = async (...message) => {
      const chunks = []
      for await (const chunk of streams
        ? await chat.sendMessageStream({ message })
        : [await chat.sendMessage({ message })])
        chunks.push(chunk)
      return chunks
    }
    const [{ functionCalls }] = await next(
      { text: "Look" },
      { inlineData: { mimeType: "image/png", data: IMAGE } },
    )
    const chunks = await next({ functionResponse: { name: "Bash", response: { output: "a.txt" } } })
    return [functionCalls[0].args, chunks.map(({ text }) => text).join("")]
  },
}

test.for(FORMAT_NAMES.flatMap((format) => [[format, false] as const, [format, true] as const]))(
  "%s, streamed: %s",
  async ([format, streams]) => {
    const { provider, gateway } = await scene(format, usingShell("ls"), {
      price: { input: 10, cached: 1, output: 100 },
    })
    expect(await CONVERSATIONS[format](gateway.baseUrl, streams)).toEqual([{ command: "ls" }, "Done."])
    expect(
      provider.received.map(({ raw, headers }) => [
        raw.includes(IMAGE),
        JSON.stringify(headers).includes(KEY),
      ]),
    ).toEqual([
      [true, true],
      [true, true],
    ])

    const { evidence, fault, transcript } = await gateway.finish()
    expect([fault, gateway.refusals]).toEqual([undefined, []])
    expect(evidence).toMatchObject({
      usage: { inputTokens: 2000, cachedTokens: 800, outputTokens: 200, costUsd: 0.0328 },
      gateway: { calls: 2, estimatedCalls: 0, failedCalls: 0 },
    })
    expect(transcript.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"])
    expect(gateway.trajectory().steps).toMatchObject([
      { source: "user", message: expect.stringMatching(/^Look\n\[\w+\]$/) },
      {
        source: "agent",
        tool_calls: [{ function_name: "Bash", arguments: { command: "ls" } }],
        observation: { results: [{ content: "a.txt" }] },
        metrics: { prompt_tokens: 1000, cached_tokens: 400, completion_tokens: 100, cost_usd: 0.0164 },
      },
      { source: "agent", message: "Done." },
    ])
    if (streams) await validateTrajectory(gateway.trajectoryFile)
  },
)
