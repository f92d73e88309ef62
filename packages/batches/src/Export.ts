/** Writes a run or a batch as one file, from which somebody else can check the scores. */
import { ownPackage } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import * as Scratch from "@eval-guard/base/Scratch"
import { sum } from "@eval-guard/base/Statistics"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import { type Listed, Runs, type UnknownRun } from "@eval-guard/runs/Runs"
import { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { basename, dirname, join, relative } from "node:path"
import * as Batch from "./Batch.ts"
import { CannotExport, refuseToReplace, refuseUnsettled } from "./internal/archive/exportable.ts"
import {
  type BatchRecord,
  hashesOfRun,
  MANIFEST,
  manifestFile,
  partsOfRun,
  SUMMARY,
  summaryOf,
} from "./internal/archive/manifest.ts"
import { pack } from "./internal/archive/pack.ts"
import { homeOf, loadForeign } from "./internal/archive/tasks.ts"
import type { Plan } from "./Plan.ts"

export { CannotExport }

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
  /** How many of a batch's attempts have not ended. */
  readonly pending: number
}

/** The tasks that a task extends keep their places relative to it, since its `task.toml` names them so. */
const placeTask = (task: Task, root: string) =>
  Effect.gen(function* () {
    const hash = yield* Snapshot.hashOfTask(task)
    const folders = task.folders.filter(
      (folder) => TaskFiles.isBuiltIn(task.folder) || !TaskFiles.isBuiltIn(folder),
    )
    let parent = dirname(task.folder)
    while (!folders.every((folder) => Paths.isWithin(dirname(folder), parent))) parent = dirname(parent)
    const nameOf = (folder: string): string => join("tasks", hash.slice(0, 12), relative(parent, folder))
    for (const folder of folders)
      yield* Tree.copy(folder, join(root, nameOf(folder)), { skip: TaskFiles.isIncidental })
    const entry = { id: task.id, hash, folder: nameOf(task.folder) }
    yield* Effect.mapError(
      loadForeign(root, entry),
      (problem) =>
        new CannotExport({
          reason: `The task ${task.id} would not be the same in another place. ${problem} Make its links and its \`extends\` plain relative paths, or leave the tasks out.`,
        }),
    )
    return entry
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
    const staged = yield* Scratch.folder
    yield* refuseToReplace(path)
    const placed =
      options.withTasks === false ? [] : yield* Effect.forEach(tasks, (task) => placeTask(task, staged))
    const summary = batch && summaryOf(batch, runs)
    if (summary) yield* Storage.replace(join(top, SUMMARY), `${JSON.stringify(summary, null, 2)}\n`)
    yield* manifestFile.write(join(top, MANIFEST), {
      version: ownPackage.version,
      runs: yield* Effect.forEach(runs, ({ id }) =>
        Effect.map(hashesOfRun(id, stored.folder(id)), (hashes) => ({ id, hashes })),
      ),
      tasks: placed,
      batch: batch && { ...batch, summaryHash: yield* Tree.hashFile(join(top, SUMMARY)) },
    })
    yield* pack(
      [
        { folder: top, name: "" },
        ...[...new Set(placed.map(homeOf))].map((name) => ({ folder: join(staged, name), name })),
        ...runs.flatMap(({ id }) => partsOfRun(id, stored.folder(id))),
      ],
      path,
    )
    return {
      path,
      digest: yield* Tree.hashFile(join(top, MANIFEST)),
      runs: runs.length,
      tasks: placed.length,
      pending: sum(summary?.rows.map(({ pending }) => pending) ?? []),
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
