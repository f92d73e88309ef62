/** What may pass to Anthropic's messages. Tools can be declared within a system message too. */
import * as Shape from "./shape.ts"

const { byType, data, fields, jsonSchema, list, scalar, scalarOr, scalars, toolByType } = Shape

const caching = { cache_control: fields(scalars("type", "ttl", "scope")) }
const citations = fields(scalars("enabled"))
const inline = { media_type: Shape.mediaType, data: Shape.base64 }

const text = { text: scalar, citations: Shape.overridden, ...caching }
const image = { source: byType({ base64: inline }), ...caching }

const readable = {
  text,
  image,
  document: {
    ...scalars("title", "context"),
    ...caching,
    citations,
    source: byType({
      base64: inline,
      text: { media_type: Shape.oneOf("text/plain"), data: scalar },
      content: { content: scalarOr(list(byType({ text, image }))) },
    }),
  },
  search_result: { ...scalars("source", "title"), ...caching, citations, content: list(byType({ text })) },
}

const declared = { ...scalars("name", "strict", "defer_loading"), ...caching, input_examples: data }

/** The model knows these tools by their type, and the agent runs them. */
const CLIENT_TOOLS = [
  "bash_20241022",
  "bash_20250124",
  "text_editor_20241022",
  "text_editor_20250124",
  "text_editor_20250429",
  "text_editor_20250728",
  "memory_20250818",
]

const ownTools = {
  custom: { ...declared, ...scalars("description", "eager_input_streaming"), input_schema: jsonSchema },
  ...Object.fromEntries(CLIENT_TOOLS.map((type) => [type, { ...declared, max_characters: scalar }])),
}

const toolChange = {
  tool: byType({
    tool_reference: scalars("name"),
    tool_definition: { definition: byType(ownTools, "custom") },
  }),
  ...caching,
}

const block = byType({
  ...readable,
  thinking: scalars("thinking", "signature"),
  redacted_thinking: scalars("data"),
  tool_use: {
    ...scalars("id", "name"),
    ...caching,
    input: data,
    caller: fields({ type: Shape.oneOf("direct") }),
  },
  tool_result: {
    ...scalars("tool_use_id", "is_error", "status"),
    ...caching,
    content: scalarOr(list(byType({ ...readable, tool_reference: { tool_name: scalar, ...caching } }))),
  },
  tool_addition: toolChange,
  tool_removal: toolChange,
})

const amount = scalarOr(fields(scalars("type", "value")))
const format = fields({ type: scalar, schema: jsonSchema })
const outputConfig = fields({
  effort: scalar,
  format,
  task_budget: fields(scalars("type", "total", "remaining")),
})

export const request = fields({
  ...scalars("model", "max_tokens", "stream", "temperature", "top_p", "top_k"),
  ...caching,
  system: scalarOr(list(byType({ text }))),
  messages: list(
    fields({ ...scalars("role", "clear_at"), content: scalarOr(list(block)), output_config: outputConfig }),
  ),
  tools: list(toolByType(ownTools, "custom")),
  tool_choice: fields(scalars("type", "name", "disable_parallel_tool_use")),
  thinking: fields({
    ...scalars("type", "budget_tokens", "display"),
    block_binding: fields(scalars("prefix_mismatch_behavior")),
  }),
  output_config: outputConfig,
  output_format: format,
  stop_sequences: list(scalar),
  metadata: fields(scalars("user_id")),
  context_management: fields({
    edits: list(
      byType({
        // The tokens of a compaction are missing from a reply's totals.
        compact_20260112: Shape.dropped,
        clear_thinking_20251015: { keep: amount },
        clear_tool_uses_20250919: {
          keep: amount,
          trigger: amount,
          clear_at_least: amount,
          clear_tool_inputs: scalarOr(list(scalar)),
          exclude_tools: list(scalar),
        },
      }),
    ),
  }),
  mcp_servers: (_, path, inspection) => Shape.dropTool(path, inspection),
  container: Shape.storedState,
  thread: Shape.storedState,
  resumption: Shape.storedState,
})

/** The values of the header `anthropic-beta` that may pass, without their dates. */
export const BETAS: ReadonlySet<string> = new Set([
  "advanced-tool-use",
  "claude-code",
  "context-1m",
  "context-management",
  "effort",
  "extended-cache-ttl",
  "fine-grained-tool-streaming",
  "inline-tools",
  "interleaved-thinking",
  "mid-conversation-output-config",
  "mid-conversation-system",
  "mid-conversation-system-clear-at",
  "mid-conversation-tool-changes",
  "model-context-window-exceeded",
  "output-128k",
  "output-300k",
  "prompt-caching",
  "prompt-caching-scope",
  "redact-thinking",
  "structured-outputs",
  "task-budgets",
  "thinking-binding-controls",
  "thinking-display-titles",
  "thinking-display-updates",
  "thinking-token-count",
  "token-counting",
  "token-efficient-tools",
])
