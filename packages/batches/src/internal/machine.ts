/** Keeps speed measurements from overlapping the work of any batch or worker with the same cache folder. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import type * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { join } from "node:path"

const holding =
  (mode: Lock.Mode) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Storage.StorageError, R> =>
    Effect.gen(function* () {
      const { cache } = yield* Locations
      // A waiter holds `machine.lock`, so that new work queues behind it and cannot starve a measurement.
      const takeTurn = Scope.extend(Lock.hold(join(cache, "machine.use"), mode), yield* Effect.scope)
      yield* Effect.scoped(Effect.zipRight(Lock.acquire(join(cache, "machine.lock")), takeTurn))
      return yield* effect
    }).pipe(Effect.scoped)

export const besideOthers = holding("shared")
export const alone = holding("exclusive")
