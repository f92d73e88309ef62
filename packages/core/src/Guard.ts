/** Keeps agents inside their workspaces and their time. A host's binding needs no other service. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Audit from "./Audit.ts"
import * as Claim from "./Claim.ts"
import * as Deadlines from "./Deadlines.ts"
import type { GuardedSession } from "./GuardedSession.ts"
import { makeSession } from "./internal/session.ts"
import * as Policy from "./Policy.ts"
import type { Sandbox, SandboxUnavailable } from "./Sandbox.ts"
import * as SelfTest from "./SelfTest.ts"
import * as Services from "./Services.ts"
import type { Settings } from "./Settings.ts"
import type { StorageError } from "./Storage.ts"

export interface SessionOptions extends Omit<Policy.Grant, "writable"> {
  readonly workspace: string
  /**
   * With an id, the deadline and the audit survive a restart, and work on an installed task becomes a run when it is
   * evaluated. Without one, nothing outlives the scope.
   */
  readonly id?: string
  /** What such a run calls its agent. */
  readonly host?: string
  /** `SessionList` finds the sessions with an id by this name, also after a restart. */
  readonly group?: string
  /**
   * Runs once for each expiry, in a fiber of its own, after the session's processes are gone. This is where a
   * host ends the turn, the subagents and its own jobs. The next user message, and closing, wait up to 5 s for it.
   */
  readonly onExpiry?: Effect.Effect<void>
}

export type OpenError = SandboxUnavailable | Policy.WorkspaceRefused | Claim.SessionBusy | StorageError

export interface Service {
  /** Closing the scope ends every process of the session. Its clock starts with the first user message. */
  readonly open: (options: SessionOptions) => Effect.Effect<GuardedSession, OpenError, Scope.Scope>
}

export class Guard extends Context.Tag("eval-guard/Guard")<Guard, Service>() {}

export type Parts = Audit.Audit | Deadlines.Deadlines | Policy.Policy | SelfTest.SelfTest

/** For callers who bring their own policy, deadlines or audit. */
export const layerWithoutParts: Layer.Layer<Guard, never, Parts | Sandbox | Settings> = Layer.effect(
  Guard,
  Effect.map(Services.capture<Parts | Sandbox | Settings>(), (provide): Service => ({
    open: (options) =>
      Effect.flatMap(options.id === undefined ? Claim.ephemeral : Claim.durable(options.id), (claim) =>
        makeSession(claim, options),
      ).pipe(provide),
  })),
)

export const layerParts: Layer.Layer<Parts, never, Sandbox | Settings> = Layer.mergeAll(
  Audit.layer,
  Deadlines.layer,
  Policy.layer,
  SelfTest.layer,
)

export const layer: Layer.Layer<Guard | Parts, never, Sandbox | Settings> = Layer.provideMerge(
  layerWithoutParts,
  layerParts,
)
