/** Joins the model's side and the proxy into one gateway. */
import type { Refusal } from "@eval-guard/core/Audit"
import type { GuardedSession } from "@eval-guard/core/GuardedSession"
import type { Values } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import type { Access } from "../Access.ts"
import type { Entrance, Open, Recording } from "../Gateway.ts"
import { GatewayError } from "../GatewayError.ts"
import { proxyVariables } from "./hosts.ts"
import { openModelSide } from "./modelSide.ts"
import { type Provider, providerOf } from "./provider.ts"
import { makeProxy } from "./proxy.ts"
import { makeServer } from "./server.ts"

const STAND_IN_KEY = "sk-eval-guard-holds-the-real-key"
const TIME_TO_END = "5 seconds"
const TIME_FOR_LAST_REPLIES = "10 seconds"

const modelVariables = ({ definition, models }: Provider, baseUrl: string): Entrance["env"] => ({
  ...Object.fromEntries(definition.endpointVariables.map((name) => [name, baseUrl])),
  [definition.keyVariables[0]]: STAND_IN_KEY,
  EVAL_MODEL: models[0] ?? "",
})

const open = (
  access: Access,
  provider: Provider | undefined,
  settings: Values,
  { folder, identity, minutes }: Recording,
) =>
  Effect.gen(function* () {
    const { allowHosts = [] } = access
    let report: GuardedSession["reportRefusal"]
    const refused = (kind: Refusal["access"], target: string): Effect.Effect<void> =>
      report?.({ access: kind, target, by: "gateway" }) ?? Effect.void

    const budgets = Struct.pick(access, "maxTokens", "maxCost", "maxCalls")
    const refusedTool = (name: string) => refused("call", name)
    const side =
      provider &&
      (yield* openModelSide({ provider, budgets, settings, folder, identity, minutes, refusedTool }))
    const proxy = makeProxy(allowHosts)
    const { server, close, abandon } = yield* makeServer({ model: side?.handler, proxy, refused })
    const hosts = () => ({ allowedHosts: allowHosts, reachedHosts: proxy.reached() })

    return {
      serve: ({ listen, reportRefusal }) =>
        Effect.gen(function* () {
          if (listen === undefined)
            return yield* new GatewayError({
              message: "The sessions of this guard cannot listen, and so have no gateway.",
            })
          report = reportRefusal
          const origin = `http://127.0.0.1:${yield* Effect.zipRight(close, listen(server))}`
          const baseUrl = origin + (provider?.definition.basePath ?? "")
          return {
            baseUrl,
            env: {
              ...(provider && modelVariables(provider, baseUrl)),
              ...(allowHosts.length > 0 && proxyVariables(allowHosts, origin)),
            },
          }
        }),
      suspend: close,
      spent:
        side === undefined
          ? Effect.never
          : Effect.all([side.spent, side.idle, Effect.sleep(TIME_TO_END)], { discard: true }),
      finish: ({ expired }) =>
        Effect.gen(function* () {
          yield* close
          if (side === undefined)
            return { evidence: { gateway: hosts() }, transcript: [], hasCalled: false, fault: undefined }
          const [faultAtEnd, rateLimitSeconds] = [side.faults.standing(expired), side.rateLimitSeconds()]
          if (side.faults.callsInFlight() > 0) yield* Effect.timeoutOption(side.idle, TIME_FOR_LAST_REPLIES)
          // A provider that has answered meanwhile was only slow.
          const fault = faultAtEnd && side.faults.standing(expired)
          yield* abandon
          const { usage, budgetReached, facts } = yield* side.summary
          return {
            evidence: {
              usage,
              ...(budgetReached && { budgetReached }),
              gateway: { ...facts, rateLimitSeconds, ...hosts() },
            },
            transcript: yield* side.store,
            hasCalled: facts.calls + facts.failedCalls > 0,
            fault,
          }
        }),
    } satisfies Open
  })

const FOR_A_MODEL = ["keyVariable", "smallModel", "price", "maxTokens", "maxCost", "maxCalls"] as const

/** Checks all that can be checked beforehand, and gives the function that opens the gateway. */
export const prepare = (
  access: Access,
  model: string | undefined,
  settings: Values,
): Effect.Effect<(recording: Recording) => Effect.Effect<Open, GatewayError, Scope.Scope>, GatewayError> =>
  Effect.gen(function* () {
    const hasModel = access.api !== undefined || access.endpoint !== undefined
    if (!hasModel && FOR_A_MODEL.some((key) => access[key] !== undefined))
      return yield* new GatewayError({
        message: "Budgets, prices and keys are for a model behind the gateway. Name its endpoint too.",
      })
    const provider = hasModel ? yield* providerOf(access, model, settings.allowedVariables) : undefined
    return (recording) => open(access, provider, settings, recording)
  })
