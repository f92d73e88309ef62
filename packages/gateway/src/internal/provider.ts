/** Works out whom the gateway calls, with which key, and at what price. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Effect from "effect/Effect"
import { type Access, type Api, fields } from "../Access.ts"
import { GatewayError } from "../GatewayError.ts"
import { APIS, type Definition } from "./apis.ts"
import { type Pricing, pricingOf } from "./prices.ts"

export interface Provider {
  readonly api: Api
  readonly definition: Definition
  /** It has no slash at its end. */
  readonly endpoint: string
  readonly key: string
  readonly models: ReadonlyArray<string>
  /** A model whose price is not known is absent. */
  readonly prices: ReadonlyMap<string, Pricing>
  /** Takes the key out of what the provider said. */
  readonly conceal: (text: string) => string
}

const variable = (name: string): string => process.env[name]?.trim() ?? ""

/** Local servers take any word for a key, and masking that word would garble the model's answers. */
const isStandIn = (key: string): boolean => /^(.{0,7}|[a-z]{0,12})$/i.test(key)

const concealing = (key: string): Provider["conceal"] => {
  const escaped = JSON.stringify(key).slice(1, -1)
  const spellings = [...new Set([key, escaped, escaped.replaceAll("/", "\\/"), encodeURIComponent(key)])]
  return isStandIn(key)
    ? (text) => text
    : (text) => spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "***"), text)
}

const findKey = (names: ReadonlyArray<string>, passedIn: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const name = names.find((each) => variable(each) !== "")
    if (name === undefined)
      return yield* new GatewayError({
        message: `Set ${names[0]} to the provider's key. It stays outside the sandbox. For a server that asks for none, any word will do.`,
      })
    const key = variable(name)
    if (!/^[!-~]+$/.test(key))
      return yield* new GatewayError({ message: `${name} holds a space or a character that no key has.` })
    const leak = passedIn.find((each) => each === name || (!isStandIn(key) && variable(each).includes(key)))
    if (leak === undefined) return key
    return yield* new GatewayError({
      message: `The setting allowedVariables would bring the key into the sandbox, in ${leak}. Take that name out.`,
    })
  })

const usualEndpoint = ({ endpoint, endpointVariables }: Definition): Effect.Effect<string, GatewayError> => {
  const name = endpointVariables.find((each) => variable(each) !== "")
  return name === undefined
    ? Effect.succeed(endpoint)
    : Effect.mapError(
        Decoding.decode(fields.endpoint, variable(name)),
        (problem) => new GatewayError({ message: `${name}: ${problem}.` }),
      )
}

/** `passedIn` names the host's variables that sandboxes get. */
export const providerOf = (
  { api = "openai", smallModel, keyVariable, price, maxCost, ...access }: Access,
  model: string | undefined,
  passedIn: ReadonlyArray<string>,
): Effect.Effect<Provider, GatewayError> =>
  Effect.gen(function* () {
    if (!model)
      return yield* new GatewayError({ message: "Name the model: with --model, or as `model` in a plan." })
    const definition = APIS[api]
    const key = yield* findKey(keyVariable === undefined ? definition.keyVariables : [keyVariable], passedIn)
    const endpoint = (access.endpoint ?? (yield* usualEndpoint(definition))).replace(/\/+$/, "")
    const models = [...new Set([model, smallModel ?? model])]
    const prices = new Map<string, Pricing>()
    for (const each of models) {
      const pricing = yield* pricingOf(each, endpoint, { given: price, prefersGiven: each === model })
      if (pricing !== undefined) prices.set(each, pricing)
      else if (maxCost !== undefined)
        return yield* new GatewayError({
          message: `No price is known for ${each}, so no budget of cost can be kept. Give one with --price, or as \`price\` in a plan.`,
        })
    }
    return { api, definition, endpoint, key, models, prices, conceal: concealing(key) }
  })
