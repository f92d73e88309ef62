/** What may pass to OpenAI's responses. Tools can be declared within the input too. */
import { pick } from "../json.ts"
import { common, toolChoiceOr } from "./chat.ts"
import * as Shape from "./shape.ts"

const { byType, data, fields, jsonSchema, list, oneOf, scalar, scalarOr, scalars, toolByType } = Shape

const caching = { prompt_cache_breakpoint: fields(scalars("mode")) }

const content = scalarOr(
  list(
    byType({
      input_text: { text: scalar, ...caching },
      output_text: { text: scalar, annotations: () => [], logprobs: Shape.overridden },
      refusal: { refusal: scalar },
      encrypted_content: { encrypted_content: scalar },
      input_image: { image_url: Shape.dataUrl, detail: scalar, file_id: Shape.storedState, ...caching },
      input_file: {
        ...scalars("filename", "detail"),
        ...caching,
        file_data: Shape.base64OrDataUrl,
        file_id: Shape.storedState,
        file_url: Shape.fetched,
      },
    }),
  ),
)

/** Some tools run here or at the provider, as one of their fields says. */
const onlyIf = (keys: ReadonlyArray<string>, wanted: string, listed: Shape.Fields): Shape.Shape => {
  const shape = fields({ type: scalar, ...listed })
  return (value, path, inspection) =>
    pick(value, ...keys) === wanted
      ? shape(value, path, inspection)
      : Shape.dropTool(`${pick(value, "type")}`, inspection)
}

const described = scalars("name", "description", "defer_loading", "async")
const local = fields({ type: oneOf("local") })

const ownTools = {
  function: { ...described, strict: scalar, parameters: jsonSchema, output_schema: jsonSchema },
  custom: { ...described, format: fields(scalars("type", "definition", "syntax")) },
}

const tools = list(
  toolByType({
    ...ownTools,
    namespace: { ...described, tools: list(toolByType(ownTools)) },
    local_shell: {},
    apply_patch: {},
    shell: onlyIf(["environment", "type"], "local", { environment: local }),
    tool_search: onlyIf(["execution"], "client", { ...described, execution: scalar, parameters: jsonSchema }),
  }),
)

const reasoning = fields(scalars("effort", "summary", "generate_summary", "context"))
const text = fields({
  verbosity: scalar,
  format: fields({ ...scalars("type", "name", "description", "strict"), schema: jsonSchema }),
})

/** The provider would look up an item that brings nothing but its id. */
const ifItHas = (key: string, listed: Shape.Fields): Shape.Shape => {
  const shape = fields({ type: scalar, ...listed })
  return (value, path, inspection) => (pick(value, key) ? shape : Shape.storedState)(value, path, inspection)
}

const thoughts = list(fields(scalars("type", "text")))
const thought = { ...scalars("type", "status", "encrypted_content"), summary: thoughts, content: thoughts }
const [sealedThought, openThought] = [
  fields({ ...thought, id: scalar }),
  fields({ ...thought, id: Shape.overridden }),
]

/** With its id but no sealed text, a reasoning item would be looked up. Open models' servers need only its content. */
const reasoningItem: Shape.Shape = (value, ...rest) => {
  if (pick(value, "encrypted_content")) return sealedThought(value, ...rest)
  return pick(value, "content", 0) ? openThought(value, ...rest) : undefined
}

const call = scalars("id", "call_id", "status", "name", "namespace", "async")

const item = byType(
  {
    message: ifItHas("role", { ...scalars("id", "role", "status", "phase"), content }),
    agent_message: { ...scalars("id", "author", "recipient"), content },
    reasoning: reasoningItem,
    compaction: ifItHas("encrypted_content", scalars("id", "encrypted_content")),
    compaction_trigger: {},
    function_call: { ...call, arguments: scalar, encrypted_function_args: scalarOr(list(scalar)) },
    function_call_output: { ...call, output: content },
    custom_tool_call: { ...call, input: scalar },
    custom_tool_call_output: { ...call, output: content },
    local_shell_call: { ...call, action: data },
    local_shell_call_output: { ...call, output: scalar },
    shell_call: { ...call, action: data, environment: local },
    shell_call_output: { ...call, output: data, max_output_length: scalar },
    apply_patch_call: { ...call, operation: data },
    apply_patch_call_output: { ...call, output: scalar },
    tool_search_call: { ...call, execution: scalar, arguments: data },
    tool_search_output: { ...call, execution: scalar, tools },
    additional_tools: { ...scalars("id", "role"), tools },
    configuration_update: { id: scalar, reasoning, text },
  },
  "message",
)

const named = { function: scalars("name"), custom: scalars("name"), apply_patch: {}, shell: {} }

export const request = fields({
  ...common,
  ...scalars("instructions", "max_output_tokens", "truncation"),
  input: scalarOr(list(item)),
  tools,
  tool_choice: toolChoiceOr(
    toolByType({ ...named, allowed_tools: { mode: scalar, tools: list(toolByType(named)) } }),
  ),
  reasoning,
  text,
  include: list(oneOf("reasoning.encrypted_content", "message.output_text.logprobs")),
  context_management: list(byType({ compaction: scalars("compact_threshold") })),
  stream_options: fields(scalars("include_obfuscation")),
  previous_response_id: Shape.storedState,
  conversation: Shape.storedState,
  prompt: Shape.storedState,
  background: Shape.storedState,
})
