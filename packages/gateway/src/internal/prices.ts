/** What tokens cost: by the user's own price, or by the list that @pydantic/genai-prices bundles. */
import * as Effect from "effect/Effect"
import type { Price } from "../Access.ts"
import type { Tokens } from "./formats/format.ts"

/** Gives the cost of one call, in US dollars. */
export type Pricing = (tokens: Tokens) => number

const fromPrice =
  ({ input, output, cached = input }: Price): Pricing =>
  (tokens) =>
    ((tokens.input - tokens.cacheRead) * input + tokens.cacheRead * cached + tokens.output * output) / 1e6

const fromList = (model: string, endpoint: string): Effect.Effect<Pricing | undefined> =>
  Effect.promise(async () => {
    const { calcPrice } = await import("@pydantic/genai-prices")
    const found = calcPrice({}, model, { providerApiUrl: endpoint }) ?? calcPrice({}, model)
    if (found === null) return undefined
    // With only this model to search, the library takes microseconds for each call.
    const provider = { ...found.provider, models: [{ ...found.model, match: { contains: "" } }] }
    return ({ input, output, cacheRead, cacheWrite, cacheWriteHour = 0 }) => {
      const usage = {
        input_tokens: input,
        output_tokens: output,
        cache_read_tokens: cacheRead,
        cache_write_tokens: cacheWrite,
        cache_write_1h_tokens: Math.min(cacheWriteHour, cacheWrite),
      }
      return calcPrice(usage, model, { provider })?.total_price ?? 0
    }
  })

export const pricingOf = (
  model: string,
  endpoint: string,
  { given, prefersGiven }: { readonly given: Price | undefined; readonly prefersGiven: boolean },
): Effect.Effect<Pricing | undefined> =>
  given !== undefined && prefersGiven
    ? Effect.succeed(fromPrice(given))
    : Effect.map(fromList(model, endpoint), (listed) => listed ?? (given && fromPrice(given)))
