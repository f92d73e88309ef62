/** Tries an attempt once, on this machine, and resumes from whatever an earlier try has left. */
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Access } from "@eval-guard/gateway/Access"
import type { Run } from "@eval-guard/runs/Run"
import { defaultWorkspace, Runner, type Worker } from "@eval-guard/runs/Runner"
import { awaitsSnapshot, Runs } from "@eval-guard/runs/Runs"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { existsSync } from "node:fs"
import * as Machine from "./internal/machine.ts"
import type { Agent, Options } from "./Plan.ts"

export interface Order extends Options {
  readonly task: Task
  readonly agent: Worker
  readonly model: string | undefined
  readonly sources: Sources
  readonly gateway?: Access | undefined
}

export interface Memory {
  /** The id of the previous try's run, if there was one. */
  readonly run: string | null
  /** Stores a new run's id before the run starts, so that no crash can orphan it. */
  readonly remember: (run: string) => Effect.Effect<void, Storage.StorageError>
}

export interface Outcome {
  readonly run: string | null
  /** Why there is no score, or null if there is one. */
  readonly error: string | null
}

/** Checks an agent's key and model and installs its program, so that a mistake costs no attempt its tries. */
export const prepare = ({ worker, model, gateway }: Agent, sources: Sources) =>
  Effect.gen(function* () {
    const agent = yield* worker
    yield* (yield* Runner).prepare?.({ agent, model, gateway, sources }) ?? Effect.void
  })

/** A run keeps a snapshot, so a thousand attempts need not keep a thousand workspaces. */
const discardWorkspace = (id: string) =>
  Effect.gen(function* () {
    const run = yield* Effect.option((yield* Runs).get(id))
    if (Option.exists(run, awaitsSnapshot)) return
    const workspace = yield* defaultWorkspace(id)
    yield* Effect.zipRight(Storage.remove(workspace), Workspaces.forget(workspace))
  }).pipe(Effect.ignore)

/** Says whether the agent has finished, and its work is there to be graded. */
export const hasFinishedWork = (run: Run): Effect.Effect<boolean, never, Runs> =>
  Effect.map(
    Runs,
    (runs) => run.work !== null && (existsSync(runs.submission(run.id)) || awaitsSnapshot(run)),
  )

/** Finished work is never done again: a fault in storing or grading it gives the agent no second chance. */
export const once = (order: Order, memory: Memory): Effect.Effect<Outcome, never, Runner | Runs> => {
  let id = memory.run
  const tidy = Effect.suspend(() => (id === null ? Effect.void : discardWorkspace(id)))
  return Effect.gen(function* () {
    const [runner, runs] = yield* Effect.all([Runner, Runs])
    const earlier =
      id === null
        ? undefined
        : yield* Effect.catchTag(runs.get(id), "UnknownRun", () => Effect.succeed(undefined))
    if (earlier?.marks) return null

    if (id === null || earlier === undefined || !(yield* hasFinishedWork(earlier))) {
      yield* tidy
      id = yield* runs.newId
      yield* memory.remember(id)
      const { result } = yield* Machine.besideOthers(runner.work({ ...order, id }))
      if (result !== null) return result.status === "error" ? result.result.reason : null
      yield* tidy
    }
    const { isTimed } = yield* runner.inspect(order.task, order.agent)
    if (isTimed) yield* Progress.step("Waiting to have the machine to itself")
    const { result } = yield* (isTimed ? Machine.alone : Machine.besideOthers)(runner.grade(id, order))
    return result.status === "error" ? result.result.reason : null
  }).pipe(
    Effect.ensuring(tidy),
    Effect.catchAll(({ message }) => Effect.succeed(message)),
    Effect.map((error) => ({ run: id, error })),
  )
}
