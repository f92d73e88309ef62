/** The only way out of a sandbox: to one provider's models, and to the hosts that the user allows. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Services from "@eval-guard/base/Services"
import type { Evidence } from "@eval-guard/core/Evidence"
import type { GuardedSession, Unavailable } from "@eval-guard/core/GuardedSession"
import { Settings } from "@eval-guard/core/Settings"
import type * as Transcript from "@eval-guard/core/Transcript"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { Access } from "./Access.ts"
import { GatewayError } from "./GatewayError.ts"

export { GatewayError }

/** The gateway leads to a model if `api` or `endpoint` is given. */
export interface Request extends Access {
  readonly model?: string | undefined
}

export interface Recording {
  /** Where `trajectory.json` is written. */
  readonly folder: string
  /** How the trajectory names the run and its agent. */
  readonly identity: { readonly sessionId: string; readonly name: string; readonly version: string }
  /** The agent's time limit, against which a provider's silence is measured. */
  readonly minutes?: number | undefined
}

export interface Entrance {
  /** The gateway's address in the sandbox, as the API's SDK takes its base URL. */
  readonly baseUrl: string
  /** The variables by which programs find the gateway. The key among them is a stand-in. */
  readonly env: Readonly<Record<string, string>>
}

export interface Outcome {
  readonly evidence: Pick<Evidence, "gateway" | "usage" | "budgetReached">
  readonly transcript: ReadonlyArray<Transcript.Entry>
  /** Whether any call was sent to the provider. */
  readonly hasCalled: boolean
  /** The provider's fault that the agent did not get past. Such work gets no score. */
  readonly fault: string | undefined
}

export interface Open {
  /** Starts to listen in a session's sandbox. What the gateway refuses goes into that session's audit. */
  readonly serve: (
    session: Pick<GuardedSession, "listen" | "reportRefusal">,
  ) => Effect.Effect<Entrance, GatewayError | Unavailable>
  /** Hangs up on the sandbox until the next `serve`. The budgets and the record go on from there. */
  readonly suspend: Effect.Effect<void>
  /** Succeeds when a budget has refused a call, and the agent has had a moment to end by itself. */
  readonly spent: Effect.Effect<void>
  /** Call this when the work has ended. It waits briefly for the usage of calls that are still in flight. */
  readonly finish: (work: Pick<Evidence, "expired">) => Effect.Effect<Outcome>
}

export interface Service {
  /** Fails as `open` would for a missing key, model or price, and opens nothing. */
  readonly check: (request: Request) => Effect.Effect<void, GatewayError>
  readonly open: (request: Request, recording: Recording) => Effect.Effect<Open, GatewayError, Scope.Scope>
}

export class Gateway extends Context.Tag("eval-guard/Gateway")<Gateway, Service>() {}

// Most runs have no gateway, and need not load one.
const load = Effect.promise(() => import("./internal/open.ts"))

const prepare = ({ model, ...given }: Request) =>
  Effect.gen(function* () {
    const access = yield* Effect.mapError(
      Decoding.decode(Access, given),
      (problem) => new GatewayError({ message: `The gateway's ${problem}.` }),
    )
    return yield* (yield* load).prepare(access, model, yield* (yield* Settings).current)
  })

export const layer: Layer.Layer<Gateway, never, Settings> = Layer.effect(
  Gateway,
  Effect.map(Services.capture<Settings>(), (provide): Service => ({
    check: (request) => provide(Effect.asVoid(prepare(request))),
    open: (request, recording) => provide(Effect.flatMap(prepare(request), (open) => open(recording))),
  })),
)

export const orDefault = Services.orDefault(Gateway, layer)
