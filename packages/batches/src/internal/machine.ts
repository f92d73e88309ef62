/** Keeps measurements of speed apart from the work of every batch and worker that shares this cache folder. */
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
      // Whoever waits holds the door, so that new work cannot keep a measurement waiting for ever.
      const takeTurn = Scope.extend(Lock.hold(join(cache, "machine.use"), mode), yield* Effect.scope)
      yield* Effect.scoped(Effect.zipRight(Lock.acquire(join(cache, "machine.lock")), takeTurn))
      return yield* effect
    }).pipe(Effect.scoped)

export const besideOthers = holding("shared")
export const alone = holding("exclusive")
