/** The command's settings, and the services that `exec` and `mcp` need. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Backends from "eval-guard/Backends"
import * as GuardRuntime from "eval-guard/GuardRuntime"
import * as Plugins from "eval-guard/Plugins"
import * as Settings from "eval-guard/Settings"
import { UsageError } from "./failure.ts"

export const PROFILE = "default"

// The settings are copied into memory, so a command sees one set throughout and cannot write them.
export const settings = Layer.unwrapEffect(Effect.map(Settings.readProfile(PROFILE), Settings.layerMemory))

/** A command that runs no agent and grades nothing can go on without settings that are damaged. */
export const settingsOrDefaults = Layer.catchAll(settings, ({ message }) =>
  Layer.unwrapEffect(
    Effect.as(Effect.logWarning(`${message} The defaults are used.`), Settings.layerMemory()),
  ),
)

export const checkBackend = (backend: string | undefined) =>
  Effect.flatMap(Plugins.backendNames, (names) =>
    backend === undefined || names.includes(backend)
      ? Effect.succeed({ backend })
      : new UsageError({ message: `--backend: expected ${names.join(" or ")}, got "${backend}".` }),
  )

export const guardServices = (backend?: string, options: Backends.Options = {}) =>
  Layer.provideMerge(
    Layer.unwrapEffect(Effect.as(checkBackend(backend), GuardRuntime.layer({ ...options, backend }))),
    settings,
  )
