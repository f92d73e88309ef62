/** Runs a host's `onExpiry` in a fiber of its own, so that it may call the session. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"

const TIMEOUT = "5 seconds"

export interface ExpiryHook {
  readonly start: Effect.Effect<void>
  /** Waits for the latest run, and gives up on one that hangs. */
  readonly finished: Effect.Effect<void>
}

export const makeExpiryHook = (onExpiry: Effect.Effect<void>): ExpiryHook => {
  let latest: Fiber.RuntimeFiber<void> | undefined
  return {
    // The fiber has no scope: a host that closes the session as soon as its command dies must still be told.
    start: Effect.map(Effect.forkDaemon(Effect.interruptible(onExpiry)), (fiber) => void (latest = fiber)),
    finished: Effect.fiberIdWith((caller) =>
      latest === undefined || latest.id().id === caller.id
        ? Effect.void
        : Effect.ignore(Effect.interruptible(Effect.timeout(Fiber.await(latest), TIMEOUT))),
    ),
  }
}
