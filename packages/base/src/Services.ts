/** Helpers with which a layer obtains the services that it depends on. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Scope } from "effect/Scope"
import { Locations } from "./Locations.ts"
import { Progress } from "./Progress.ts"

export type Provide<Captured> = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
) => Effect.Effect<A, E, Exclude<R, Captured>>

/** Captures a layer's services and `Locations` for later calls. `Scope` and `Progress` stay each caller's own. */
export const capture = <Captured>(): Effect.Effect<Provide<Captured>, never, Captured> =>
  Effect.gen(function* () {
    const services = Context.add(yield* Effect.context<Captured>(), Locations, yield* Locations)
    const kept = [...services.unsafeMap].filter(([key]) => key !== Scope.key && key !== Progress.key)
    return (effect) => Effect.provide(effect, Context.unsafeMake<Captured>(new Map(kept)))
  })

/** Gives the service that the caller has provided, if there is one and it `suits`, and otherwise builds `layer`. */
export const orDefault = <Id, Service, E, R>(
  tag: Context.Tag<Id, Service>,
  layer: Layer.Layer<NoInfer<Id>, E, R>,
  suits: (service: Service) => Effect.Effect<boolean, never, R> = () => Effect.succeed(true),
): Layer.Layer<Id, E, R> =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const given = yield* Effect.serviceOption(tag)
      return Option.isSome(given) && (yield* suits(given.value)) ? Layer.succeed(tag, given.value) : layer
    }),
  )
