/** The tasks by which an export's runs are graded again. Those in the archive are somebody else's input. */
import * as Paths from "@eval-guard/base/Paths"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import type { Run } from "@eval-guard/runs/Run"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Task from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { basename, join, relative } from "node:path"
import type { Manifest } from "./manifest.ts"

/** The folder of the archive that holds a task, and those that it extends. */
export const homeOf = ({ folder }: Manifest["tasks"][number]): string =>
  folder.split("/").slice(0, 2).join("/")

export const loadForeign = (
  root: string,
  entry: Manifest["tasks"][number],
): Effect.Effect<Task.Task, string> =>
  Effect.gen(function* () {
    const [{ id, hash, folder }, home] = [entry, join(root, homeOf(entry))]
    const refuse = (message: string) => Effect.fail({ message })
    if (!folder.startsWith("tasks/")) return yield* refuse("It lies outside tasks/.")
    const [link] = yield* TaskFiles.outwardLinks(home)
    if (link !== undefined) return yield* refuse(`Its link ${link} leads out of it.`)
    if (!Paths.isWithin(Paths.real(join(root, folder)), home)) return yield* refuse("It is a link.")
    const task = yield* Task.load(join(root, folder))
    if (!task.folders.every((each) => Paths.isWithin(each, home) || TaskFiles.isBuiltIn(each)))
      return yield* refuse("It extends a task outside the archive.")
    if ((yield* Snapshot.hashOfTask(task)) !== hash) return yield* refuse("Its hash has changed.")
    return { ...task, id }
  }).pipe(Effect.mapError(({ message }) => message))

export interface Options {
  /** The folders of tasks on this machine, for an archive that leaves its own out. */
  readonly tasks?: ReadonlyArray<string> | undefined
  /** Lets a task of the archive install Python packages, whose code then runs outside the sandbox. */
  readonly allowPackages?: boolean | undefined
}

export const openTasks = (
  root: string,
  manifest: Manifest,
  { tasks: own = [], allowPackages = false }: Options,
) =>
  Effect.gen(function* () {
    const catalog = yield* Catalog
    const [differences, foreign] = yield* Effect.partition(manifest.tasks, (entry) =>
      Effect.mapError(
        loadForeign(root, entry),
        (problem) => `The task ${entry.id} is not as it was exported. ${problem}`,
      ),
    )
    // The archive's word for a task is never taken for a path.
    const listed = (yield* catalog.list).tasks
    const localOnes = yield* Effect.cachedFunction((id: string) =>
      Effect.map(
        Effect.allSuccesses(own.filter((folder) => basename(folder) === id).map(catalog.find)),
        (given) => [...given, ...listed.filter((task) => task.id === id)],
      ),
    )
    const hashesOf = yield* Effect.cachedFunction((task: Task.Task) =>
      Effect.cachedFunction((rule: number) => Effect.option(Snapshot.hashOfTask(task, rule))),
    )

    /** Fails with the reason why there is no task to grade the run by. */
    const taskOf = ({ task: id }: Run, hash: string, rule: number): Effect.Effect<Task.Task, string> =>
      Effect.gen(function* () {
        const fits = (task: Task.Task) =>
          Effect.map(
            Effect.flatMap(hashesOf(task), (hashBy) => hashBy(rule)),
            Option.contains(hash),
          )
        const local = yield* Effect.findFirst(yield* localOnes(id), fits)
        if (Option.isSome(local)) return local.value
        const found = yield* Effect.findFirst(
          foreign.filter((task) => task.id === id),
          fits,
        )
        if (Option.isNone(found))
          return yield* Effect.fail(
            `neither the archive nor this machine has the task with the hash ${hash.slice(0, 12)}. Name its folder or its suite with --tasks`,
          )
        if ((found.value.python ?? found.value.pytorch) && !allowPackages)
          return yield* Effect.fail(
            "its task installs Python packages on this machine. If you trust them, give --allow-packages",
          )
        return found.value
      })
    const layers = new Set(foreign.flatMap(({ folders }) => folders.map((folder) => relative(root, folder))))
    /** Says whether a task's hash covers a path of the archive. */
    const covers = (path: string): boolean => {
      const names = path.split("/")
      const depth = names.findIndex((_, index) => layers.has(names.slice(0, index).join("/")))
      return (
        depth > 0 &&
        names
          .slice(depth)
          .every((_, index, inner) => !TaskFiles.isIncidental(inner.slice(0, index + 1).join("/")))
      )
    }
    return { differences, taskOf, covers }
  })
