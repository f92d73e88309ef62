/** Gets ready what an agent needs besides its workspace, before its clock starts: its package and its gateway. */
import { lacksGateway, Sandbox } from "@eval-guard/core/Sandbox"
import type { Sources } from "@eval-guard/core/Sources"
import type { Access } from "@eval-guard/gateway/Access"
import * as Gateway from "@eval-guard/gateway/Gateway"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { Installed } from "../Agents.ts"
import type { Harness } from "../Harness.ts"
import type { Agent } from "../Run.ts"
import { obtainPackage } from "./agentPackage.ts"

/** A worker that runs inside the sandbox. */
export type Confined = Exclude<Agent, { readonly name: string }> | Installed

export interface Needs {
  readonly agent: Confined | Harness
  /** The model is passed on to a harness or a gateway, and stored unless a harness reports a model itself. */
  readonly model?: string | undefined
  /** What the agent may reach through a gateway. An installed agent always has one. */
  readonly gateway?: Access | undefined
  readonly sources?: Sources | undefined
}

export interface Prepared {
  readonly gateway?: Gateway.Request | undefined
  readonly package?: string | undefined
}

const requestFor = ({
  agent,
  model,
  gateway = {},
}: Needs): Effect.Effect<Gateway.Request | undefined, Gateway.GatewayError> => {
  if (agent.kind === "installed") {
    const { api } = agent.definition
    return (gateway.api ?? api) === api
      ? Effect.succeed({ ...gateway, api, model })
      : new Gateway.GatewayError({
          message: `${agent.name} speaks the API ${api}, and the gateway does not translate it into ${gateway.api}.`,
        })
  }
  const isAsked = Record.some<string, unknown>(
    gateway,
    (value) => Predicate.isNotUndefined(value) && `${value}` !== "",
  )
  if (!isAsked) return Effect.succeed(undefined)
  return agent.kind === "harness"
    ? new Gateway.GatewayError({
        message: "A harness calls its model by itself, so it can have no endpoint, budget or allowed host.",
      })
    : Effect.succeed({ ...gateway, model })
}

export const prepareAgent = (needs: Needs) =>
  Effect.gen(function* () {
    const [{ agent, sources }, gateway] = [needs, yield* requestFor(needs)]
    if (gateway === undefined) return {} satisfies Prepared
    yield* (yield* Gateway.Gateway).check(gateway)
    const backend = yield* Sandbox
    if (!(yield* backend.capabilities).gateway) return yield* lacksGateway(backend.name)
    return {
      gateway,
      package: agent.kind === "installed" ? yield* obtainPackage(agent, sources) : undefined,
    } satisfies Prepared
  })
