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
import { memoryOf } from "./internal/selfTestMemory.ts"

/** The names of the built-in backends, strongest first. */
export const NAMES = ["bwrap", "landlock"] as const
export type Name = (typeof NAMES)[number]

const makers = { bwrap: Bubblewrap.make, landlock: Landlock.make }

export interface Options {
  /**
   * Skips a self-test that another process has just passed in the same circumstances. It suits a host that starts for
   * each command, and has no `Policy` of its own.
   */
  readonly remembersSelfTest?: boolean | undefined
}

/**
 * The backend of this name, or else the strongest that passes its self-test when it is first needed. The settings
 * `recorder` and `cgroup` are read once, here.
 */
export const layer = (
  name?: Name,
  { remembersSelfTest = false }: Options = {},
): Layer.Layer<Sandbox, never, Settings> =>
  Layer.effect(
    Sandbox,
    Effect.gen(function* () {
      const settings = yield* (yield* Settings).current
      const { recorder, cgroup, plugins } = settings
      const make = (which: Name) =>
        Effect.gen(function* () {
          const backend = yield* makers[which]({
            recorder,
            cgroup: cgroup === "" ? undefined : Paths.absolute(cgroup),
          })
          return remembersSelfTest && plugins.length === 0
            ? SelfTest.remembered(backend, yield* memoryOf(which, settings))
            : backend
        })
      return yield* name === undefined ? SelfTest.firstToPass(yield* Effect.forEach(NAMES, make)) : make(name)
    }),
  ).pipe(Layer.provide(Policy.orDefault))
