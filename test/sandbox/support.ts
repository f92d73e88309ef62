import { type Grant, Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import type { World } from "../support/files.ts"

export const confinementOf = (world: World, grant: Grant = {}) =>
  Effect.flatMap(Policy, (policy) => policy.confinement({ writable: [world.workspace], ...grant }))

/** A session on the world's workspace, with `sh` to run a bash script in it. */
export const openSession = (world: World, grant?: Grant, { record = true } = {}) =>
  Effect.gen(function* () {
    const recorder = record ? { denied: () => {}, overflowed: () => {} } : undefined
    const session = yield* (yield* Sandbox).session(yield* confinementOf(world, grant), recorder)
    const run = (argv: ReadonlyArray<string>, options?: Process.CollectOptions) =>
      Effect.scoped(
        Effect.flatMap(session.spawn({ argv, cwd: world.workspace }), (process) =>
          Process.collect(process, options),
        ),
      )
    const sh = (script: string, options?: Process.CollectOptions) => run(["bash", "-c", script], options)
    return { ...session, run, sh }
  })

/** A `sleep` whose argument no other process has, so that a test can look for it from outside. */
export const uniqueSleep = () => `sleep 600.${Math.floor(Math.random() * 1e12)}`.split(" ")
