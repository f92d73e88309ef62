/** Composes the sandbox, plugins and guard: all that a host needs if it never installs or grades. */
import { Locations } from "@eval-guard/base/Locations"
import * as Services from "@eval-guard/base/Services"
import * as Guard from "@eval-guard/core/Guard"
import { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { UNDECIDED } from "@eval-guard/core/SelfTest"
import { type InvalidSettings, layerMemory, type Settings } from "@eval-guard/core/Settings"
import type { Setup } from "@eval-guard/core/Setup"
import * as Kinds from "@eval-guard/evaluators/Kinds"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Backends from "./Backends.ts"
import { say } from "./internal/phrases.ts"
import * as Plugins from "./Plugins.ts"

export interface Options extends Backends.Options {
  /** Names a built-in backend or a plugin's. By default it is the caller's `Sandbox`, or else the strongest that works. */
  readonly backend?: string | undefined
}

export type RuntimeError = InvalidSettings | SandboxUnavailable

const backendNamed = (
  { backend: name, ...options }: Options,
  { backends }: Plugins.Loaded,
): Layer.Layer<Sandbox, never, Settings> => {
  if (name === undefined) return Services.orDefault(Sandbox, Backends.layer(undefined, options))
  const own = Object.hasOwn(backends, name) ? backends[name] : undefined
  if (own === undefined)
    return Backends.layer(
      Backends.NAMES.find((builtIn) => builtIn === name),
      options,
    )
  return Layer.effect(
    Sandbox,
    Effect.map(own, (backend) => ({ ...backend, name })),
  )
}

/** Provides the `Sandbox`, and whatever the plugins' layers provide. */
const withPlugins = (options: Options): Layer.Layer<Sandbox, RuntimeError, Settings> =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const [plugins, names] = [yield* Plugins.load, yield* Plugins.backendNames]
      const composed = plugins.layers.reduce<Layer.Layer<Sandbox, InvalidSettings, Settings>>(
        // What a later layer gives must replace what an earlier one gave.
        (earlier, next) =>
          Layer.flatMap(earlier, (context) =>
            Layer.map(Layer.provide(next, Layer.succeedContext(context)), (added) =>
              Context.merge(context, added),
            ),
          ),
        // The backend is built first, so the defaults that it takes must not be remembered for the other services.
        Layer.merge(Layer.fresh(backendNamed(options, plugins)), Kinds.layer(...plugins.kinds)),
      )
      const { backend } = options
      // An unknown name is still valid if it names a sandbox that one of the plugins' layers provides.
      return Layer.tap(composed, (context) =>
        backend === undefined || [...names, Context.get(context, Sandbox).name].includes(backend)
          ? Effect.void
          : SandboxUnavailable.of(backend, say.unknownBackend, say.addPlugin),
      )
    }),
  )

export const layer = (
  options: Options = {},
): Layer.Layer<Guard.Guard | Guard.Parts | Sandbox, RuntimeError, Settings> =>
  Layer.provideMerge(Guard.orDefault, withPlugins(options))

/** Rebuilds the sandbox, plugins, settings and folders of another process from its `Setup`. */
export const layerFrom = ({
  backend,
  settings,
  locations,
}: Setup): Layer.Layer<Sandbox | Settings | Locations, RuntimeError> =>
  withPlugins(backend === UNDECIDED ? {} : { backend }).pipe(
    Layer.provideMerge(layerMemory(settings)),
    Layer.provideMerge(Layer.succeed(Locations, locations)),
  )
