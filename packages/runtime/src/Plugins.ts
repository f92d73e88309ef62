/** The user's own kinds, backends and layers. Only the setting `plugins` loads them. */
import * as Decoding from "@eval-guard/base/Decoding"
import { explainError } from "@eval-guard/base/Errno"
import { ownPackage } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import { because, ofError, type Text } from "@eval-guard/base/Phrase"
import type { Backend, Sandbox } from "@eval-guard/core/Sandbox"
import { InvalidSettings, Settings } from "@eval-guard/core/Settings"
import type { Kind } from "@eval-guard/evaluators/Kind"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { createRequire } from "node:module"
import { pathToFileURL } from "node:url"
import { NAMES } from "./Backends.ts"
import { say } from "./internal/phrases.ts"

type MakeBackend = Effect.Effect<Backend, never, Settings>
type PluginLayer<E = unknown> = Layer.Layer<never, E, Sandbox | Settings>

/** A plugin is a module with this as its default export. */
export interface Plugin {
  readonly kinds?: ReadonlyArray<Kind>
  /** Backends by name. `--backend` chooses one by its key, which replaces the backend's own `name`. */
  readonly backends?: Readonly<Record<string, MakeBackend>>
  /** The services of these layers replace the default ones. Each layer can use those before it. */
  readonly layers?: ReadonlyArray<PluginLayer>
}

export interface Loaded extends Required<Plugin> {
  readonly layers: ReadonlyArray<PluginLayer<InvalidSettings>>
}

const part = <A>(what: string, is: (value: unknown) => boolean) =>
  Decoding.expecting(
    what,
    Schema.declare((value): value is A => is(value)),
  )

const Module = Schema.Struct({
  default: Schema.partialWith(
    Schema.Struct({
      kinds: Schema.Array(part<Kind>("what Kind.make returns", Predicate.hasProperty("graderFor"))),
      backends: Schema.Record({ key: Schema.String, value: part<MakeBackend>("an Effect", Effect.isEffect) }),
      layers: Schema.Array(part<PluginLayer>("a Layer", Layer.isLayer)),
    }).annotations({ identifier: "an object with kinds, backends or layers" }),
    { exact: true },
  ),
})

// The bundled command runs as a cached script, which cannot use `import()` by itself.
const importModule = (url: string): Promise<unknown> =>
  createRequire(`${ownPackage.root}/`)("./bin/import.cjs")(url)

const loadOne = (path: string): Effect.Effect<Loaded, InvalidSettings> =>
  Effect.gen(function* () {
    const invalid = (problem: Text) => new InvalidSettings(because(say.pluginFails({ path, problem })))
    const exports = yield* Effect.tryPromise({
      try: () => importModule(pathToFileURL(Paths.absolute(path)).href),
      catch: (error) => invalid(explainError(error).replace(/ imported from \S*import\.cjs$/, "")),
    })
    const given = Predicate.hasProperty(exports, "default") ? { default: exports.default } : {}
    const {
      kinds = [],
      backends = {},
      layers = [],
    } = (yield* Effect.mapError(Decoding.check(Module, given), invalid)).default
    const taken = NAMES.find((name) => Object.hasOwn(backends, name))
    if (taken !== undefined) return yield* invalid(say.backendTaken({ name: taken }))
    const explain = (error: unknown) => invalid(error instanceof Error ? ofError(error) : String(error))
    return {
      kinds,
      backends,
      layers: layers.map((layer) =>
        Layer.catchAllCause(Layer.fresh(layer), (cause) => Layer.fail(explain(Cause.squash(cause)))),
      ),
    }
  })

/** Loads and merges the plugins that the settings name, in order. Node caches modules, so this can repeat. */
export const load: Effect.Effect<Loaded, InvalidSettings, Settings> = Effect.gen(function* () {
  const plugins = yield* Effect.forEach(new Set((yield* (yield* Settings).current).plugins), loadOne)
  return {
    kinds: plugins.flatMap(({ kinds }) => kinds),
    backends: Object.fromEntries(plugins.flatMap(({ backends }) => Object.entries(backends))),
    layers: plugins.flatMap(({ layers }) => layers),
  }
})

/** Lists the backends that can be chosen, the built-in ones first. */
export const backendNames: Effect.Effect<ReadonlyArray<string>, InvalidSettings, Settings> = Effect.map(
  load,
  ({ backends }) => [...NAMES, ...Object.keys(backends)],
)
