/** Writes a run or a batch as one file, from which somebody else can check the scores. */
import { ownPackage } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import { type Listed, Runs, type UnknownRun } from "@eval-guard/runs/Runs"
import * as Staleness from "@eval-guard/runs/Staleness"
import { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { basename, dirname, join, relative } from "node:path"
import * as Batch from "./Batch.ts"
import {
  type BatchRecord,
  hashesOfRun,
  MANIFEST,
  manifestFile,
  partsOfRun,
  SUMMARY,
  summaryOf,
} from "./internal/archive/manifest.ts"
import { pack, type Part } from "./internal/archive/pack.ts"
import type { Plan } from "./Plan.ts"

export class CannotExport extends Schema.TaggedError<CannotExport>()("CannotExport", {
  reason: Schema.String,
}) {
  override get message(): string {
    return `Nothing was exported. ${this.reason}`
  }
}

export interface Options {
  readonly output: string
  /** Unless this is false, the archive holds the tasks, with their hidden tests and solutions. */
  readonly withTasks?: boolean | undefined
}

export interface Exported {
  readonly path: string
  /** The SHA-256 of the archive's list of hashes, which stands for all of it. */
  readonly digest: string
  readonly runs: number
  readonly tasks: number
}

/** The tasks that a task extends keep their places relative to it, since its `task.toml` names them so. */
const placeTask = (task: Task) =>
  Effect.gen(function* () {
    const hash = yield* Snapshot.hashOfTask(task)
    const folders = task.folders.filter(
      (folder) => TaskFiles.isBuiltIn(task.folder) || !TaskFiles.isBuiltIn(folder),
    )
    let parent = dirname(task.folder)
    while (!folders.every((folder) => Paths.isWithin(dirname(folder), parent))) parent = dirname(parent)
    const nameOf = (folder: string): string => join("tasks", hash.slice(0, 12), relative(parent, folder))
    const [link] = (yield* Effect.forEach(folders, TaskFiles.outwardLinks)).flat()
    if (link !== undefined)
      return yield* new CannotExport({
        reason: `The link ${link} leads out of the task ${task.id}. Put a file in its place.`,
      })
    const parts = folders.map((folder): Part => ({
      folder,
      name: nameOf(folder),
      skip: TaskFiles.isIncidental,
    }))
    return { id: task.id, hash, folder: nameOf(task.folder), parts }
  })

const refuseUnsettled = (runs: ReadonlyArray<Listed>, tasks: ReadonlyArray<Task>) =>
  Effect.gen(function* () {
    const [mark, byId] = [
      yield* Staleness.markerWith((task: Task) => Effect.succeed(task)),
      new Map(tasks.map((task) => [task.id, task])),
    ]
    for (const { id, state, result, task: name } of runs) {
      const task = byId.get(name)
      if (state === "running") return yield* new CannotExport({ reason: `The run ${id} is still at work.` })
      if (task && result && result.status !== "error" && (yield* mark(result, task)).stale)
        return yield* new CannotExport({
          reason: `${name} has changed since the run ${id} was graded, so nobody could check that score. \`eval-guard runs regrade ${id}\` grades it by the task as it is now.`,
        })
    }
  })

const write = (
  runs: ReadonlyArray<Listed>,
  tasks: ReadonlyArray<Task>,
  batch: BatchRecord | undefined,
  options: Options,
) =>
  Effect.gen(function* () {
    yield* refuseUnsettled(runs, tasks)
    const [stored, top, path] = [yield* Runs, yield* Scratch.folder, Paths.absolute(options.output)]
    const placed = options.withTasks === false ? [] : yield* Effect.forEach(tasks, placeTask)
    if (batch)
      yield* Storage.replace(join(top, SUMMARY), `${JSON.stringify(summaryOf(batch, runs), null, 2)}\n`)
    yield* manifestFile.write(join(top, MANIFEST), {
      version: ownPackage.version,
      runs: yield* Effect.forEach(runs, ({ id }) =>
        Effect.map(hashesOfRun(id, stored.folder(id)), (hashes) => ({ id, hashes })),
      ),
      tasks: placed,
      batch: batch && { ...batch, summaryHash: yield* Tree.hashFile(join(top, SUMMARY)) },
    })
    // Tasks that are the same but for their names have one hash, and may extend the same task.
    const ofTasks = new Map(placed.flatMap(({ parts }) => parts).map((part) => [part.name, part]))
    yield* pack(
      [
        { folder: top, name: "" },
        ...ofTasks.values(),
        ...runs.flatMap(({ id }) => partsOfRun(id, stored.folder(id))),
      ],
      path,
    )
    return {
      path,
      digest: yield* Tree.hashFile(join(top, MANIFEST)),
      runs: runs.length,
      tasks: placed.length,
    }
  }).pipe(Effect.scoped)

/** `reference` is as for `Runs.find`. */
export const run = (
  reference: string,
  options: Options,
): Effect.Effect<Exported, CannotExport | Storage.StorageError | UnknownRun, Catalog | Runs> =>
  Effect.gen(function* () {
    const found = yield* (yield* Runs).find(reference)
    const tasks = yield* (yield* Catalog).find(found.grading.task).pipe(
      Effect.map((task) => [{ ...task, id: found.task }]),
      Effect.catchAll(() =>
        options.withTasks === false
          ? Effect.succeed([])
          : new CannotExport({
              reason: `The run's task is no longer in ${found.grading.task}. Put it back, or leave the tasks out.`,
            }),
      ),
    )
    return yield* write([found], tasks, undefined, options)
  })

export const batch = (
  plan: Plan,
  options: Options,
): Effect.Effect<Exported, CannotExport | Storage.StorageError, Runs> =>
  Effect.gen(function* () {
    const states = yield* Batch.states(plan)
    const runs = states.flatMap((state) => state.run ?? [])
    if (runs.length === 0) return yield* new CannotExport({ reason: `${plan.file} has no runs yet.` })
    const attempts = states.map(({ attempt: { task, agent, number }, ledger, run: found }) => ({
      task: task.id,
      agent: agent.name,
      number,
      ...ledger,
      run: found?.id ?? null,
    }))
    return yield* write(runs, plan.tasks, { plan: basename(plan.file), attempts }, options)
  })
