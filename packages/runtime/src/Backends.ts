/** The backends that come with eval-guard, and the choice among them. */
import * as Paths from "@eval-guard/base/Paths"
import * as Policy from "@eval-guard/core/Policy"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import { Settings } from "@eval-guard/core/Settings"
import * as Bubblewrap from "@eval-guard/sandbox-bwrap/Bubblewrap"
import * as Landlock from "@eval-guard/sandbox-landlock/Landlock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** The names of the built-in backends, strongest first. */
export const NAMES = ["bwrap", "landlock"] as const
export type Name = (typeof NAMES)[number]

const makers = { bwrap: Bubblewrap.make, landlock: Landlock.make }

/**
 * The backend of this name, or else the strongest that passes its self-test when it is first needed. The settings
 * `recorder` and `cgroup` are read once, here.
 */
export const layer = (name?: Name): Layer.Layer<Sandbox, never, Settings> =>
  Layer.effect(
    Sandbox,
    Effect.gen(function* () {
      const { recorder, cgroup } = yield* (yield* Settings).current
      const make = (which: Name) =>
        makers[which]({ recorder, cgroup: cgroup === "" ? undefined : Paths.absolute(cgroup) })
      return yield* name === undefined ? SelfTest.firstToPass(yield* Effect.forEach(NAMES, make)) : make(name)
    }),
  ).pipe(Layer.provide(Policy.orDefault))
