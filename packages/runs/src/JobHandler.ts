/** Provides the handler with which `Jobs` performs installs and evaluations. */
import * as Services from "@eval-guard/base/Services"
import type { Sandbox } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import * as Installer from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Jobs from "./Jobs.ts"
import * as Runner from "./Runner.ts"

export const layer: Layer.Layer<Jobs.Handler, never, Sandbox | Settings> = Layer.effect(
  Jobs.Handler,
  Effect.map(Effect.all([Installer.Installer, Runner.Runner]), ([installer, runner]) =>
    Jobs.Handler.of({
      perform: (request, keepIn) =>
        request.kind === "install" ? installer.install(request) : runner.evaluate({ ...request, keepIn }),
      cleanUp: installer.cleanUp,
    }),
  ),
).pipe(Layer.provide([Installer.orDefault, Runner.orDefault]))

export const orDefault = Services.orDefault(Jobs.Handler, layer)
