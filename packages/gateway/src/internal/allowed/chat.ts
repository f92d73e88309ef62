/** What may pass to OpenAI's chat completions, with what compatible providers need for their models' reasoning. */
import * as Shape from "./shape.ts"

const { byType, fields, jsonSchema, list, oneOf, scalar, scalarOr, scalars, toolByType } = Shape

const caching = {
  cache_control: fields(scalars("type", "ttl")),
  prompt_cache_breakpoint: fields(scalars("mode")),
}

const part = byType({
  text: { text: scalar, ...caching },
  refusal: { refusal: scalar },
  image_url: { image_url: fields({ url: Shape.dataUrl, detail: scalar }), ...caching },
  input_audio: { input_audio: fields({ data: Shape.base64, format: scalar }), ...caching },
  file: {
    file: fields({ file_data: Shape.base64OrDataUrl, filename: scalar, file_id: Shape.storedState }),
    ...caching,
  },
})

const functionCall = fields(scalars("name", "arguments"))
const signature = fields({ google: fields(scalars("thought_signature")) })

const message = fields({
  ...scalars("role", "name", "refusal", "tool_call_id", "reasoning", "reasoning_content"),
  ...caching,
  content: scalarOr(list(part)),
  audio: Shape.storedState,
  function_call: functionCall,
  tool_calls: list(
    byType(
      {
        function: { ...scalars("id", "index"), function: functionCall, extra_content: signature },
        custom: { ...scalars("id", "index"), custom: fields(scalars("name", "input")) },
      },
      "function",
    ),
  ),
  reasoning_details: list(
    fields(scalars("type", "id", "index", "format", "text", "summary", "data", "signature")),
  ),
})

const declaration = fields({ ...scalars("name", "description", "strict"), parameters: jsonSchema })
const grammar = fields({ type: scalar, grammar: fields(scalars("definition", "syntax")) })
const named = { function: { function: fields(scalars("name")) }, custom: { custom: fields(scalars("name")) } }

export const toolChoiceOr =
  (chosen: Shape.Shape): Shape.Shape =>
  (value, ...rest) =>
    (typeof value === "string" ? oneOf("none", "auto", "required") : chosen)(value, ...rest)

/** The fields that OpenAI's two APIs have in common. */
export const common: Shape.Fields = {
  ...scalars("model", "stream", "temperature", "top_p", "top_logprobs", "parallel_tool_calls"),
  ...scalars("user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention"),
  prompt_cache_options: fields(scalars("mode", "ttl")),
  store: Shape.overridden,
}

export const request = fields({
  ...common,
  ...scalars("max_tokens", "max_completion_tokens", "n", "seed", "logprobs", "reasoning_effort", "verbosity"),
  ...scalars("frequency_penalty", "presence_penalty"),
  messages: list(message),
  tools: list(
    toolByType(
      {
        function: { function: declaration, ...caching },
        custom: { custom: fields({ ...scalars("name", "description"), format: grammar }) },
      },
      "function",
    ),
  ),
  tool_choice: toolChoiceOr(
    toolByType({
      ...named,
      allowed_tools: { allowed_tools: fields({ mode: scalar, tools: list(toolByType(named)) }) },
    }),
  ),
  functions: list(declaration),
  function_call: scalarOr(fields(scalars("name"))),
  response_format: fields({
    type: scalar,
    json_schema: fields({ ...scalars("name", "description", "strict"), schema: jsonSchema }),
  }),
  stop: scalarOr(list(scalar)),
  stream_options: fields(scalars("include_usage", "include_obfuscation")),
  prediction: fields({ type: scalar, content: scalarOr(list(part)) }),
  thinking: fields(scalars("type", "budget_tokens")),
  reasoning: fields(scalars("effort", "max_tokens", "enabled", "exclude")),
  web_search_options: (_, path, inspection) => Shape.dropTool(path, inspection),
})
