/** Tries an attempt once, on this machine, and resumes from whatever an earlier try has left. */
import * as Progress from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import { Runner, type Worker } from "@eval-guard/runs/Runner"
import { Runs } from "@eval-guard/runs/Runs"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { existsSync } from "node:fs"
import * as Machine from "./internal/machine.ts"
import type { Options } from "./Plan.ts"

export interface Order extends Options {
  readonly task: Task
  readonly agent: Worker
  readonly model: string | undefined
  readonly sources: Sources
}

export interface Memory {
  /** The id of the previous try's run, if there was one. */
  readonly run: string | null
  /** Stores a new run's id before the run starts, so that no crash can orphan it. */
  readonly remember: (run: string) => Effect.Effect<void, StorageError>
}

export interface Outcome {
  readonly run: string | null
  /** Why there is no score, or null if there is one. */
  readonly error: string | null
}

const work = (order: Order, id: string) =>
  Effect.gen(function* () {
    // The run keeps a snapshot, so a thousand attempts need not keep a thousand workspaces.
    const workspace = yield* Workspaces.temporary
    return yield* (yield* Runner).work({ ...order, id, workspace })
  }).pipe(Effect.scoped, Machine.besideOthers)

/** Work that has a snapshot is never done again: a fault in grading gives the agent no second chance. */
export const once = (order: Order, memory: Memory): Effect.Effect<Outcome, never, Runner | Runs> => {
  let id = memory.run
  return Effect.gen(function* () {
    const [runner, runs] = yield* Effect.all([Runner, Runs])
    const earlier = id === null ? undefined : Option.getOrUndefined(yield* Effect.option(runs.get(id)))
    if (earlier?.marks) return null

    if (id === null || !earlier?.work || !existsSync(runs.submission(id))) {
      id = yield* runs.newId
      yield* memory.remember(id)
      const { result } = yield* work(order, id)
      if (result !== null) return result.status === "error" ? result.result.reason : null
    }
    const { isTimed } = yield* runner.inspect(order.task, order.agent)
    if (isTimed) yield* Progress.step("Waiting to have the machine to itself")
    const { result } = yield* (isTimed ? Machine.alone : Machine.besideOthers)(runner.grade(id, order))
    return result.status === "error" ? result.result.reason : null
  }).pipe(
    Effect.catchAll(({ message }) => Effect.succeed(message)),
    Effect.map((error) => ({ run: id, error })),
  )
}
