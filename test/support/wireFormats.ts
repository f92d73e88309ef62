/**
 * One answer of a model, as each of the four APIs sends it: whole, and as the events of a stream. Every answer takes
 * 1,000 tokens in, of which 400 are cached, and 100 out.
 */
export interface Answer {
  text?: string
  call?: { id: string; name: string; args: object | string; namespace?: string }
}

const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)]

const chat = ({ text, call }: Answer, { model, stream_options }) => {
  const head = { id: "chatcmpl-1", created: 1, model }
  const usage = {
    prompt_tokens: 1000,
    completion_tokens: 100,
    total_tokens: 1100,
    prompt_tokens_details: { cached_tokens: 400 },
  }
  const finish_reason = call ? "tool_calls" : "stop"
  const called = (args: string) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: args },
  })
  const message = {
    role: "assistant",
    content: text ?? null,
    ...(call && { tool_calls: [called(JSON.stringify(call.args))] }),
  }
  const deltas = call
    ? [
        { tool_calls: [{ index: 0, ...called("") }] },
        ...halves(JSON.stringify(call.args)).map((part) => ({
          tool_calls: [{ index: 0, function: { arguments: part } }],
        })),
      ]
    : halves(text).map((content) => ({ content }))
  const chunk = (rest: object) => ({ ...head, object: "chat.completion.chunk", ...rest })
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      ...deltas.map((delta) => chunk({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      ...(stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
      "[DONE]",
    ],
  }
}

const responses = ({ text, call }: Answer, { model }) => {
  const part = { type: "output_text", text, annotations: [] }
  const given =
    typeof call?.args === "string"
      ? { type: "custom_tool_call", input: call.args }
      : { type: "function_call", arguments: JSON.stringify(call?.args) }
  const item = call
    ? {
        ...given,
        id: `fc_${call.id}`,
        call_id: call.id,
        name: call.name,
        namespace: call.namespace,
        status: "completed",
      }
    : { type: "message", id: "msg_1", role: "assistant", status: "completed", content: [part] }
  const head = { id: "resp_1", object: "response", created_at: 1, model }
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 400 },
    output_tokens: 100,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: 1100,
  }
  const whole = { ...head, status: "completed", output: [item], usage }
  const place = { item_id: item.id, output_index: 0, content_index: 0 }
  return {
    whole,
    events: [
      { type: "response.created", response: { ...head, status: "in_progress", output: [] } },
      { type: "response.output_item.added", output_index: 0, item: call ? item : { ...item, content: [] } },
      ...(call
        ? []
        : [
            { type: "response.content_part.added", ...place, part: { ...part, text: "" } },
            ...halves(text).map((delta) => ({ type: "response.output_text.delta", ...place, delta })),
          ]),
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: whole },
    ],
  }
}

const anthropic = ({ text, call }: Answer, { model }) => {
  const block = call
    ? { type: "tool_use", id: call.id, name: call.name, input: call.args }
    : { type: "text", text }
  const head = { id: `msg_${call?.id ?? "end"}`, type: "message", role: "assistant", model }
  const [input, stop_reason] = [
    { input_tokens: 600, cache_read_input_tokens: 400 },
    call ? "tool_use" : "end_turn",
  ]
  const deltas = call
    ? halves(JSON.stringify(call.args)).map((partial_json) => ({ type: "input_json_delta", partial_json }))
    : halves(text).map((half) => ({ type: "text_delta", text: half }))
  return {
    whole: { ...head, content: [block], stop_reason, usage: { ...input, output_tokens: 100 } },
    events: [
      { type: "message_start", message: { ...head, content: [], usage: { ...input, output_tokens: 1 } } },
      {
        type: "content_block_start",
        index: 0,
        content_block: { ...block, ...(call ? { input: {} } : { text: "" }) },
      },
      ...deltas.map((delta) => ({ type: "content_block_delta", index: 0, delta })),
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 100 } },
      { type: "message_stop" },
    ],
  }
}

const gemini = ({ text, call }: Answer) => {
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 400,
    candidatesTokenCount: 60,
    thoughtsTokenCount: 40,
    totalTokenCount: 1100,
  }
  const saying = (part: object) => ({ index: 0, content: { role: "model", parts: [part] } })
  const last = (part: object) => ({ candidates: [{ ...saying(part), finishReason: "STOP" }], usageMetadata })
  if (call) {
    const whole = last({ functionCall: { name: call.name, args: call.args } })
    return { whole, events: [whole] }
  }
  const [first, second] = halves(text)
  return {
    whole: last({ text }),
    events: [{ candidates: [saying({ text: first })] }, last({ text: second })],
  }
}

export const FORMATS = { chat, responses, anthropic, gemini }
export type FormatName = keyof typeof FORMATS

export const formatOf = (url: string): FormatName => {
  if (url.includes("/models/")) return "gemini"
  if (url.includes("/messages")) return "anthropic"
  return url.includes("/responses") ? "responses" : "chat"
}

export const asEvent = (event) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`
