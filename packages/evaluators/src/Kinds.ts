/** The kinds that a program or its plugins have added to the built-in ones. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Kind } from "./Kind.ts"

export class Kinds extends Context.Reference<Kinds>()("eval-guard/Kinds", {
  defaultValue: (): ReadonlyArray<Kind> => [],
}) {}

/** Adds kinds for the services that this layer is provided to. */
export const layer = (...kinds: ReadonlyArray<Kind>): Layer.Layer<never> =>
  Layer.effect(
    Kinds,
    Effect.map(Kinds, (earlier) => [...new Set([...earlier, ...kinds])]),
  )
