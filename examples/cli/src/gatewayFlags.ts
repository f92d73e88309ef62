/** Flags that say what an agent may reach through the gateway. */
import * as Schema from "effect/Schema"
import { fields, Host, Price } from "eval-guard/Access"
import { expecting } from "eval-guard/Decoding"
import { group, numeric, repeated, valued } from "./flags.ts"

const Figures = Schema.compose(
  Schema.split(","),
  Schema.Tuple(
    Schema.NumberFromString,
    Schema.NumberFromString,
    Schema.optionalElement(Schema.NumberFromString),
  ),
  { strict: false },
)

const PriceFromText = expecting(
  "two or three numbers, such as 3,15,0.3",
  Schema.transform(Figures, Price, {
    decode: ([input, output, cached]) => ({ input, output, cached }),
    encode: ({ input, output, cached = input }) => [input, output, cached] as const,
  }),
)

export const gateway = group({
  endpoint: valued(
    "endpoint",
    "URL",
    "The provider, as the API's SDK takes its base URL. It gives a command a gateway.",
    fields.endpoint,
  ),
  api: valued("api", "NAME", "For a command: openai (the default), anthropic or gemini.", fields.api),
  keyVariable: valued(
    "key-variable",
    "NAME",
    "The variable with the key, if it is not the API's usual one.",
    fields.keyVariable,
  ),
  smallModel: valued(
    "small-model",
    "NAME",
    "A second model that the agent may use for side jobs.",
    fields.smallModel,
  ),
  price: valued(
    "price",
    "IN,OUT[,CACHED]",
    "US dollars for a million tokens. By default the model's list price.",
    PriceFromText,
  ),
  maxTokens: valued(
    "max-tokens",
    "N",
    "A budget of tokens, input and output together.",
    numeric(fields.maxTokens),
  ),
  maxCost: valued("max-cost", "USD", "A budget of cost.", numeric(fields.maxCost)),
  maxCalls: valued("max-calls", "N", "A budget of calls.", numeric(fields.maxCalls)),
  allowHosts: repeated("allow-host", "HOST", "Opens an HTTP proxy to this host.", Host),
})
