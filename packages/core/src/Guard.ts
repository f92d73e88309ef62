/** Keeps agents inside their workspaces and their time. A host's binding needs no other service. */
import * as Services from "@eval-guard/base/Services"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Audit from "./Audit.ts"
import * as Deadlines from "./Deadlines.ts"
import type { GuardedSession } from "./GuardedSession.ts"
import { makeSession, type OpenError, type SessionOptions } from "./internal/session.ts"
import * as Policy from "./Policy.ts"
import type { Sandbox } from "./Sandbox.ts"
import * as SelfTest from "./SelfTest.ts"
import * as SessionLock from "./SessionLock.ts"
import type { Settings } from "./Settings.ts"

export type { OpenError, SessionOptions }

export interface Service {
  /** Opens a session, whose clock starts at the first user message. Closing the scope ends its processes. */
  readonly open: (options: SessionOptions) => Effect.Effect<GuardedSession, OpenError, Scope.Scope>
}

export class Guard extends Context.Tag("eval-guard/Guard")<Guard, Service>() {}

export type Parts = Audit.Audit | Deadlines.Deadlines | Policy.Policy | SelfTest.SelfTest

/** The guard alone, for callers who provide their own policy, deadlines, audit and self-test. */
export const layerWithoutParts: Layer.Layer<Guard, never, Parts | Sandbox | Settings> = Layer.effect(
  Guard,
  Effect.map(Services.capture<Parts | Sandbox | Settings>(), (provide): Service => ({
    open: (options) =>
      Effect.flatMap(
        options.id === undefined ? SessionLock.ephemeral : SessionLock.durable(options.id),
        (lock) => makeSession({ ...lock, timed: options.timed }, options),
      ).pipe(provide),
  })),
)

export const layerParts: Layer.Layer<Parts, never, Sandbox | Settings> = Layer.mergeAll(
  Audit.orDefault,
  Deadlines.orDefault,
  Policy.orDefault,
  SelfTest.orDefault,
)

export const layer: Layer.Layer<Guard | Parts, never, Sandbox | Settings> = Layer.provideMerge(
  layerWithoutParts,
  layerParts,
)

export const orDefault = Layer.provideMerge(Services.orDefault(Guard, layerWithoutParts), layerParts)
