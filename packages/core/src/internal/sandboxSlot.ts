import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { Session } from "../Sandbox.ts"

/** Holds a guarded session's sandbox: at most one at a time, opened when it is needed. */
export interface SandboxSlot<E> {
  /** The sandbox, if one is running now. */
  readonly peek: () => Session | undefined
  readonly obtain: Effect.Effect<Session, E>
  /** Runs `use` if a sandbox is open. It waits for any opening under way, and so cannot miss one. */
  readonly ifOpen: (use: (sandbox: Session) => Effect.Effect<void>) => Effect.Effect<void>
  /** Returns when every process of the sandbox is gone. */
  readonly close: Effect.Effect<void>
}

export const makeSandboxSlot = <E>(
  open: Effect.Effect<Session, E, Scope.Scope>,
): Effect.Effect<SandboxSlot<E>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const owner = yield* Effect.scope
    const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
    let held: { readonly sandbox: Session; readonly scope: Scope.CloseableScope } | undefined

    const peek = (): Session | undefined => (held?.sandbox.isAlive() === true ? held.sandbox : undefined)
    const release = Effect.suspend(() => {
      const scope = held?.scope
      held = undefined
      return scope === undefined ? Effect.void : Scope.close(scope, Exit.void)
    })
    const replace = Effect.gen(function* () {
      yield* release
      const scope = yield* Scope.fork(owner, owner.strategy)
      const sandbox = yield* Effect.onError(Scope.extend(open, scope), () => Scope.close(scope, Exit.void))
      held = { sandbox, scope }
      return sandbox
    })

    return {
      peek,
      obtain: inTurn(
        Effect.suspend(() => {
          const running = peek()
          return running === undefined ? replace : Effect.succeed(running)
        }),
      ),
      ifOpen: (use) => inTurn(Effect.suspend(() => (held === undefined ? Effect.void : use(held.sandbox)))),
      close: inTurn(release),
    }
  })
