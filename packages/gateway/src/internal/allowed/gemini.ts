/** What may pass to Gemini. Its parser takes `snake_case` too, and one item in place of a list. */
import * as Predicate from "effect/Predicate"
import * as Shape from "./shape.ts"

const { data, jsonSchema, scalar, scalars } = Shape

const camelCase = (key: string): string =>
  key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())

const fields = (listed: Shape.Fields): Shape.Shape => Shape.fields(listed, camelCase)

const list = (item: Shape.Shape): Shape.Shape => {
  const shape = Shape.list(item)
  return (value, ...rest) => shape(value === null || Array.isArray(value) ? value : [value], ...rest)
}

const media = {
  inlineData: fields({ mimeType: Shape.mediaType, data: Shape.base64, displayName: scalar }),
  fileData: Shape.fetched,
}

const content = fields({
  role: scalar,
  parts: list(
    fields({
      ...scalars("text", "thought", "thoughtSignature"),
      ...media,
      mediaResolution: fields(scalars("level", "numTokens")),
      functionCall: fields({ ...scalars("id", "name"), args: data }),
      functionResponse: fields({ ...scalars("id", "name"), response: data, parts: list(fields(media)) }),
    }),
  ),
})

const schemas = (...keys: ReadonlyArray<string>): Shape.Fields =>
  Object.fromEntries(keys.map((key) => [key, jsonSchema]))

const declarations = fields({
  functionDeclarations: list(
    fields({
      ...scalars("name", "description"),
      ...schemas("parameters", "parametersJsonSchema", "response", "responseJsonSchema"),
    }),
  ),
})

/** Each key of an entry is a kind of tool, and the provider runs all but the functions. */
const tool: Shape.Shape = (value, path, inspection) => {
  if (!Predicate.isRecord(value)) return declarations(value, path, inspection)
  let passed: unknown
  for (const [key, functionDeclarations] of Object.entries(value)) {
    if (camelCase(key) === "functionDeclarations")
      passed = declarations({ functionDeclarations }, path, inspection)
    else if (functionDeclarations !== null) Shape.dropTool(key, inspection)
  }
  return passed
}

export const request = fields({
  contents: list(content),
  systemInstruction: content,
  tools: list(tool),
  toolConfig: fields({ functionCallingConfig: fields({ mode: scalar, allowedFunctionNames: list(scalar) }) }),
  safetySettings: list(fields(scalars("category", "threshold"))),
  generationConfig: fields({
    ...scalars("temperature", "topP", "topK", "candidateCount", "maxOutputTokens", "seed", "mediaResolution"),
    ...scalars("presencePenalty", "frequencyPenalty", "logprobs", "responseLogprobs", "responseMimeType"),
    ...schemas("responseSchema", "responseJsonSchema"),
    stopSequences: list(scalar),
    responseModalities: list(Shape.oneOf("TEXT")),
    thinkingConfig: fields(scalars("includeThoughts", "thinkingBudget", "thinkingLevel")),
  }),
  cachedContent: Shape.storedState,
  continuationToken: Shape.storedState,
})
