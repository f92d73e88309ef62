/** Every service of the command. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Runtime from "eval-guard/Runtime"
import { checkBackend, settings, settingsOrDefaults } from "./guardLayers.ts"

export const services = (backend?: string) =>
  Layer.provideMerge(Layer.unwrapEffect(Effect.map(checkBackend(backend), Runtime.layer)), settings)

/** The services for commands that only show what is stored. They tolerate damaged settings. */
export const readingServices = Layer.provideMerge(Runtime.layer(), settingsOrDefaults)
