/** What a user lets an agent reach through the gateway, and how much it may spend there. It holds no key. */
import { expecting } from "@eval-guard/base/Decoding"
import * as Schema from "effect/Schema"

export const Api = expecting("openai, anthropic or gemini", Schema.Literal("openai", "anthropic", "gemini"))
export type Api = typeof Api.Type

const isEndpoint = (text: string): boolean => /^https?:\/\/[^\s@?#]+$/i.test(text) && URL.canParse(text)

/** A wrong value is not quoted, since it may hold a key. */
const secretly = <A, I>(message: string, schema: Schema.Schema<A, I>): Schema.Schema<A, I> =>
  schema.annotations({ message: () => ({ message, override: true }) })

const Count = expecting("a whole number above 0", Schema.Int.pipe(Schema.positive()))
const Dollars = expecting("a number of US dollars", Schema.Finite.pipe(Schema.nonNegative()))

/** A name, `*.` and a name, or an address, with or without a port. */
const HOST = /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\d:.a-f]+\])(:\d{1,5})?$/i

export const Host = expecting(
  "a host such as pypi.org, *.example.org or 10.0.0.5:8080",
  Schema.Trim.pipe(
    Schema.filter((host) => HOST.test(host) && URL.canParse(`http://${host.replace("*.", "")}`)),
  ),
)

export const budgets = {
  /** Input and output together. */
  maxTokens: Count,
  maxCost: expecting("a number of US dollars above 0", Schema.Finite.pipe(Schema.positive())),
  maxCalls: Count,
}

export const Budgets = Schema.partial(Schema.Struct(budgets))
export type Budgets = typeof Budgets.Type

/** US dollars for a million tokens. Input that is read from the cache costs as much as other input by default. */
export const Price = Schema.Struct({ input: Dollars, output: Dollars, cached: Schema.optional(Dollars) })
export type Price = typeof Price.Type

export const fields = {
  api: Api,
  /** The provider, as the API's own SDK takes its base URL. The default is that SDK's, from its usual variable too. */
  endpoint: secretly(
    "expected an http or https URL, with no password and no query",
    Schema.Trim.pipe(Schema.filter(isEndpoint)),
  ),
  /** The host's variable that holds the key, if that is not the API's usual one. */
  keyVariable: secretly(
    "expected the name of a variable, in capitals",
    Schema.String.pipe(Schema.pattern(/^[A-Z_][\dA-Z_]*$/)),
  ),
  /** A second model, which the agent may use for side jobs. */
  smallModel: expecting("some text", Schema.Trim.pipe(Schema.nonEmptyString())),
  price: Price,
  ...budgets,
  allowHosts: Schema.Array(Host),
}

export const Access = Schema.partial(Schema.Struct(fields))
export type Access = typeof Access.Type
