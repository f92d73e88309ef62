/** A score is stale once its task has changed. */
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Result } from "@eval-guard/evaluators/Result"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Job } from "./Job.ts"
import type { Run } from "./Run.ts"

export type Marker<Reference = string> = (result: Result, task: Reference) => Effect.Effect<Result>

/** Makes a function that sets `stale`, and hashes each task once. A task that cannot be found marks nothing. */
export const markerWith = <Reference>(
  find: (task: Reference) => Effect.Effect<Task, unknown>,
): Effect.Effect<Marker<Reference>> =>
  Effect.gen(function* () {
    const hashesOf = yield* Effect.cachedFunction((task: Reference) =>
      Effect.cachedFunction((rule: number) =>
        Effect.flatMap(find(task), (found) => Snapshot.hashOfTask(found, rule)),
      ),
    )
    return (result, task) => {
      const { taskHash, hashRule = 1 } = result.provenance
      return Effect.flatMap(hashesOf(task), (hashBy) => hashBy(hashRule)).pipe(
        Effect.map((now) => (now === taskHash ? result : { ...result, stale: true })),
        Effect.orElseSucceed(() => result),
      )
    }
  })

const marker: Effect.Effect<Marker, never, Catalog> = Effect.flatMap(Catalog, ({ find }) =>
  markerWith<string>(find),
)

export const markRuns = <R extends Run>(
  runs: ReadonlyArray<R>,
): Effect.Effect<ReadonlyArray<R>, never, Catalog> =>
  Effect.flatMap(marker, (mark) =>
    Effect.forEach(runs, (run) =>
      run.result === null
        ? Effect.succeed(run)
        : Effect.map(mark(run.result, run.grading.task), (result): R => ({ ...run, result })),
    ),
  )

export const markRun = <R extends Run>(run: R): Effect.Effect<R, never, Catalog> =>
  Effect.map(markRuns([run]), ([marked = run]) => marked)

/** A job that names no task graded the one that is installed in its workspace. */
export const markJob = ({ task, workspace }: Job, result: Result): Effect.Effect<Result, never, Catalog> =>
  Effect.gen(function* () {
    const installed = Option.flatten(yield* Effect.option(Workspaces.installation(workspace)))
    return yield* (yield* marker)(result, task ?? Option.getOrUndefined(installed)?.task ?? result.task)
  })
