/** What another process needs to compose the same services as this one. */
import { Locations } from "@eval-guard/base/Locations"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Sandbox } from "./Sandbox.ts"
import * as Settings from "./Settings.ts"

export const Setup = Schema.Struct({
  backend: Schema.String,
  settings: Settings.Changes,
  locations: Schema.Struct({ state: Schema.String, cache: Schema.String }),
})
export type Setup = typeof Setup.Type

export const current: Effect.Effect<
  Setup & { readonly settings: Settings.Values },
  never,
  Sandbox | Settings.Settings
> = Effect.gen(function* () {
  const { epoch: _, ...settings } = yield* (yield* Settings.Settings).current
  const { state, cache } = yield* Locations
  return { backend: (yield* Sandbox).name, settings, locations: { state, cache } }
})
