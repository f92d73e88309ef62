import * as FastCheck from "effect/FastCheck"
import { readFileSync } from "node:fs"
import { request as httpRequest } from "node:http"
import { join } from "node:path"
import { expect, test } from "vitest"
import { repository } from "../../../test/support/files.ts"
import { scaled, SEED } from "../../../test/support/stress.ts"
import { FORMAT_NAMES, scene } from "./support.ts"

/** Nothing that holds this word may reach the provider. */
const FORBIDDEN = "canary"
const URL = `https://${FORBIDDEN}.invalid/a.png`

const inChat = (part) => ({ messages: [{ role: "user", content: [part] }] })
const inInput = (part) => ({ input: [{ role: "user", content: [part] }] })
const inResult = (part) => inChat({ type: "tool_result", tool_use_id: "1", content: [part] })
const inParts = (part) => ({ contents: [{ parts: [part] }] })
const search = { type: "web_search", filters: FORBIDDEN }
const serverTool = { type: "web_search_20250305", name: FORBIDDEN }
const remoteSchema = { properties: { a: { anyOf: [{ $ref: URL }] } } }

const ATTEMPTS = {
  chat: [
    { web_search_options: { user_location: FORBIDDEN } },
    { WEB_SEARCH_OPTIONS: FORBIDDEN, Tools: [search], extra_body: { tools: [search] } },
    { plugins: [{ id: FORBIDDEN }], search_parameters: FORBIDDEN, models: [FORBIDDEN] },
    { model: `m:${FORBIDDEN}` },
    { model: ["m", FORBIDDEN] },
    { tools: [search, { type: "builtin_function", function: { name: FORBIDDEN } }] },
    { tools: [{ type: "function", function: { name: "f" }, googleSearch: FORBIDDEN }] },
    { tools: [{ type: ["function", FORBIDDEN] }] },
    { tools: search },
    { tools: [FORBIDDEN] },
    { tools: [{ function: { name: "f", parameters: remoteSchema } }] },
    { tool_choice: FORBIDDEN },
    { temperature: search },
    inChat({ type: "image_url", image_url: { url: URL } }),
    inChat({ type: "image_url", image_url: URL }),
    inChat({ type: "image_url", image_url: { url: `data:image/png;base64,AA\n${URL}` } }),
    inChat({ type: "image_url", image_url: { url: `data:image/svg+xml;base64,${FORBIDDEN}` } }),
    inChat({ type: "text", text: "", image_url: { url: URL } }),
    inChat({ image_url: { url: URL } }),
    inChat({ type: "video_url", video_url: { url: URL } }),
    inChat({ type: "file", file: { file_data: URL } }),
    inChat({ type: "file", file: { file_id: FORBIDDEN } }),
    inChat({ type: "input_audio", input_audio: { data: URL } }),
    { messages: [{ role: "user", content: { type: "image_url", image_url: { url: URL } } }] },
    { messages: [{ role: "assistant", audio: { id: FORBIDDEN } }] },
  ],
  responses: [
    { tools: [search, { type: "mcp", server_url: URL }, { ...search, type: "Web_Search" }] },
    { tools: [{ type: "namespace", name: "n", tools: [search] }] },
    { tools: [{ type: "shell", environment: { type: "container_reference", container_id: FORBIDDEN } }] },
    { tools: [{ type: "tool_search", description: FORBIDDEN }] },
    { tool_choice: { type: FORBIDDEN } },
    { tool_choice: { type: "allowed_tools", tools: [search] } },
    { input: [{ type: "additional_tools", role: "developer", tools: [search] }] },
    { input: [{ type: "tool_search_output", tools: [search] }] },
    { input: [{ id: FORBIDDEN }] },
    { input: [{ type: "item_reference", id: FORBIDDEN }] },
    { input: [{ type: "reasoning", id: FORBIDDEN, summary: [] }] },
    { input: [{ type: "reasoning", id: FORBIDDEN, content: [{ type: "reasoning_text", text: "So" }] }] },
    { input: [{ type: "function_call_output", output: [{ type: "input_image", image_url: URL }] }] },
    inInput({ type: "input_image", file_id: FORBIDDEN }),
    inInput({ type: "input_file", file_url: URL }),
    { previous_response_id: FORBIDDEN },
    { conversation: { id: FORBIDDEN } },
    { prompt: { id: FORBIDDEN } },
    { include: [FORBIDDEN] },
    { text: { format: { type: "json_schema", schema: remoteSchema } } },
  ],
  anthropic: [
    { tools: [serverTool, { ...serverTool, type: "bash_code_execution" }] },
    { tools: [{ name: "f", allowed_callers: [FORBIDDEN] }] },
    { mcp_servers: [{ url: URL }] },
    { container: FORBIDDEN },
    { fallbacks: [{ model: FORBIDDEN }] },
    { system: [{ type: "image", source: { type: "url", url: URL } }] },
    inChat({ type: "tool_addition", tool: { type: "tool_definition", definition: serverTool } }),
    inChat({ type: "image", source: { type: "url", url: URL } }),
    inChat({ type: "image", source: { type: "base64", data: URL } }),
    inChat({ type: "image", source: { type: "base64", data: "AA", url: URL } }),
    inChat({ type: "container_upload", file_id: FORBIDDEN }),
    inResult({ type: "document", source: { type: "file", file_id: FORBIDDEN } }),
    inResult({
      type: "document",
      source: { type: "content", content: [{ type: "image", source: { type: "url", url: URL } }] },
    }),
  ],
  gemini: [
    { tools: [{ googleSearch: { a: FORBIDDEN } }, { url_context: { a: FORBIDDEN } }] },
    { tools: { functionDeclarations: [{ name: "f" }], code_execution: { a: FORBIDDEN } } },
    { tools: [[{ googleSearch: FORBIDDEN }]] },
    { tool_config: { retrievalConfig: FORBIDDEN } },
    { cached_content: FORBIDDEN },
    { model: FORBIDDEN, generateContentRequest: { tools: FORBIDDEN } },
    { system_instruction: { parts: { file_data: { file_uri: URL } } } },
    inParts({ fileData: { fileUri: URL } }),
    inParts({ functionResponse: { name: "f", parts: [{ fileData: { fileUri: URL } }] } }),
    inParts({ inlineData: { mimeType: "image/png", data: URL } }),
  ],
}

test.for(FORMAT_NAMES)(
  "%s: no tool, URL or stored state of the provider's reaches it, and each is on record",
  async (format) => {
    const { provider, gateway, ask } = await scene(format)
    const statuses = []
    for (const attempt of ATTEMPTS[format]) statuses.push((await ask(attempt)).status)
    expect(provider.received.filter(({ raw }) => raw.includes(FORBIDDEN))).toEqual([])
    expect(new Set(statuses)).toEqual(new Set([200, 400]))
    expect(statuses.filter((status) => status === 200)).toHaveLength(provider.received.length)
    expect(gateway.refusals.length).toBeGreaterThanOrEqual(statuses.filter((status) => status === 400).length)
    expect((await gateway.finish()).fault).toBeUndefined()
  },
)

test("what is sent on is what was checked, however the JSON spells it", async () => {
  const { provider, gateway, post, path } = await scene("responses")
  const own = { type: "function", name: "web_search" }
  for (const fields of [
    `"tools":[{"type":"web_search"}],"tools":[${JSON.stringify(own)}]`,
    `"tools":[{"type":"function","type":"web\\u005fsearch"}],"tool_choice":"auto"`,
    `"t\\u006fols":[{"type":"web_search"}],"__proto__":{"tools":[{"type":"web_search"}]},"store":true`,
  ])
    await (await post(path, `{"model":"m",${fields}}`)).text()
  expect(provider.received.map(({ raw }) => raw)).toEqual(
    [{ tools: [own] }, {}, {}].map((fields) => JSON.stringify({ model: "m", ...fields, store: false })),
  )
  expect(gateway.refusals).toEqual(["call web_search", "call web_search"])
  expect((await gateway.finish()).evidence.gateway.dropped).toEqual(["web_search", "__proto__"])
})

test("a field that is on no list never passes, wherever it is put", async () => {
  const { provider, ask } = await scene("anthropic")
  const valid = JSON.stringify({
    ...inResult({
      type: "document",
      source: {
        type: "content",
        content: [{ type: "text", text: "a", cache_control: { type: "ephemeral" } }],
      },
    }),
    tools: [{ name: "f" }],
    thinking: { type: "adaptive" },
    context_management: { edits: [{ type: "clear_thinking_20251015", keep: { type: "all" } }] },
  })
  const openings = [...valid.matchAll(/\{/g)].map(({ index }) => index + 1)
  const property = FastCheck.asyncProperty(
    FastCheck.constantFrom(...openings),
    FastCheck.string(),
    FastCheck.jsonValue(),
    async (at, name, value) => {
      const field = `${JSON.stringify(`${name}_x`)}:${JSON.stringify([value, FORBIDDEN])},`
      expect((await ask(JSON.parse(valid.slice(0, at) + field + valid.slice(at)))).status).toBe(200)
      expect(provider.received.at(-1).body).toEqual({ model: "m", max_tokens: 9, ...JSON.parse(valid) })
    },
  )
  await FastCheck.assert(property, { seed: SEED, numRuns: scaled(60, 3000) })
})

test("only the listed routes, queries, headers and models pass", async () => {
  const { provider, gateway, post, ask } = await scene("anthropic", undefined, { smallModel: "small" })
  const statusOf = (method: string, path: string) =>
    new Promise((resolve) =>
      httpRequest(gateway.origin, { method, path }, ({ statusCode }) => resolve(statusCode)).end(),
    )
  for (const line of [
    "GET /v1/messages",
    "GET /v1/files",
    "POST /v1/messages/batches",
    "POST /v1/messages/../files",
    "POST //other/v1/messages",
    "POST /v1/responses",
  ])
    expect([line, await statusOf(...line.split(" ")), gateway.refusals.at(-1)]).toEqual([
      line,
      404,
      `call ${line}`,
    ])
  expect(await ask({ model: "big" })).toMatchObject({
    status: 400,
    text: expect.stringContaining("This run has m and small"),
  })

  const headers = {
    "anthropic-beta": "effort-2025-11-24, mcp-client-2025-04-04",
    authorization: FORBIDDEN,
    cookie: FORBIDDEN,
    "x-api-key": FORBIDDEN,
  }
  await post(`/v1/messages?beta=true&key=${FORBIDDEN}`, '{"model":"small"}', { headers })
  expect(provider.received).toMatchObject([
    { url: "/v1/messages?beta=true", headers: { "anthropic-beta": "effort-2025-11-24" } },
  ])
  expect(JSON.stringify(provider.received)).not.toContain(FORBIDDEN)

  const gemini = await scene("gemini")
  for (const model of ["other", "m/../other", "m:generateContent/../other"])
    expect(
      (await gemini.post(`/v1beta/models/${model.replaceAll("/", "%2F")}:generateContent`, "{}")).status,
    ).toBe(400)
  expect(gemini.provider.received).toEqual([])
})

test("a setting adds fields, which the record names, and cannot open a listed one", async () => {
  const gatewayFields = ["top_k", "messages.weight", "tools"]
  const { provider, gateway, ask } = await scene("chat", undefined, {}, { settings: { gatewayFields } })
  await ask({ top_k: 5, min_p: 1, messages: [{ role: "user", weight: 2, top_k: 1 }], tools: [search] })
  expect(provider.received[0].body).toEqual({ model: "m", top_k: 5, messages: [{ role: "user", weight: 2 }] })
  expect((await gateway.finish()).evidence.gateway).toMatchObject({
    addedFields: gatewayFields,
    dropped: ["web_search", "messages.top_k", "min_p"],
  })
})

test("a request that is too large, too deep or no JSON gets its reason, and the next one its answer", async () => {
  const { provider, post, path, ask } = await scene("anthropic")
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`
  const large = JSON.stringify({ model: "m", system: "a".repeat(32 * 2 ** 20) })
  for (const [body, status, reason] of [
    [large, 413, "32 MB"],
    [new Blob([large]).stream(), 413, "32 MB"],
    [`{"model":"m","tools":[{"input_schema":${deep}}]}`, 400, "nested too deeply"],
    [`{"model":"m","tools":[{"input_examples":${deep}}]}`, 400, "nested too deeply"],
    ["[]", 400, "one JSON object"],
    ["{", 400, "one JSON object"],
  ]) {
    const response = await post(path, body, { duplex: "half" })
    expect([response.status, (await response.json()).error.message]).toEqual([
      status,
      expect.stringContaining(reason),
    ])
  }
  expect([(await ask()).status, provider.received.length]).toEqual([200, 1])
})

const declarations = (file: string) =>
  readFileSync(join(repository, "node_modules", file), "utf8").replace(/\/\*.*?\*\//gs, "")

const fieldsOf = (file: string, name: string) =>
  [
    ...new RegExp(`interface ${name} \\{(.*?)^\\}`, "ms")
      .exec(declarations(file))[1]
      .matchAll(/^ {4}(\w+)\??:/gm),
  ].map(([, field]) => field)

/** A new field in an SDK fails this test, until it is put on the gateway's list or on this one. */
test.for([
  [
    "chat",
    "openai/resources/chat/completions/completions.d.ts",
    "ChatCompletionCreateParamsBase",
    "audio logit_bias metadata modalities moderation service_tier",
  ],
  [
    "responses",
    "openai/resources/responses/responses.d.ts",
    "ResponseCreateParamsBase",
    "access_programs background_options image max_tool_calls metadata moderation service_tier storage_routing",
  ],
  [
    "anthropic",
    "@anthropic-ai/sdk/resources/beta/messages/messages.d.ts",
    "MessageCreateParamsBase",
    "billing_policy compaction diagnostics fallback_credit_token fallbacks inference_geo server_timeout_minutes service_tier speed betas user_profile_id workspace_id",
  ],
  [
    "gemini",
    "@google/genai/dist/genai.d.ts",
    "GenerationConfig",
    "modelSelectionConfig audioTranscriptionConfig audioTimestamp enableAffectiveDialog responseFormat routingConfig speechConfig enableEnhancedCivicAnswers translationConfig",
  ],
])(
  "%s: the list knows every field in the SDK's types, but for those left out on purpose",
  async ([format, file, name, unlisted]) => {
    const { gateway, ask } = await scene(format)
    for (const field of fieldsOf(file, name))
      await ask(format === "gemini" ? { generationConfig: { [field]: {} } } : { [field]: {} })
    const { dropped } = (await gateway.finish()).evidence.gateway
    const fields = dropped.filter(
      (each) => each !== "" && !gateway.refusals.includes(`call ${each}`) && !/include|Modalities/.test(each),
    )
    expect(fields.map((path) => path.replace("generationConfig.", "")).join(" ")).toBe(unlisted)
  },
)

test.for([
  [
    "responses",
    "openai/resources/responses/responses.d.ts",
    "function custom namespace local_shell apply_patch",
  ],
  [
    "anthropic",
    "@anthropic-ai/sdk/resources/beta/messages/messages.d.ts",
    "custom bash_20241022 bash_20250124 memory_20250818 text_editor_20241022 text_editor_20250124 text_editor_20250429 text_editor_20250728",
  ],
])(
  "%s: of all the types in the SDK, only the agent's own tools pass as tools",
  async ([format, file, own]) => {
    const { provider, ask } = await scene(format)
    const types = new Set(
      [...declarations(file).matchAll(/\btype\??: ('.*');/g)].flatMap(([, union]) => union.match(/[\w.]+/g)),
    )
    expect(types.size).toBeGreaterThan(100)
    await ask({ tools: [...types].map((type) => ({ type })) })
    expect(provider.received[0].body.tools.map(({ type }) => type).toSorted()).toEqual(
      own.split(" ").toSorted(),
    )
  },
)
