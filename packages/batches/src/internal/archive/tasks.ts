/** The tasks by which an export's runs are graded again. Those in the archive are somebody else's input. */
import * as Paths from "@eval-guard/base/Paths"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import type { Run } from "@eval-guard/runs/Run"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Task from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { basename, join } from "node:path"
import type { Manifest } from "./manifest.ts"

const loadForeign = (root: string, { id, hash, folder }: Manifest["tasks"][number]) =>
  Effect.gen(function* () {
    const [home, refuse] = [
      join(root, ...folder.split("/").slice(0, 2)),
      (message: string) => Effect.fail({ message }),
    ]
    if (!folder.startsWith("tasks/")) return yield* refuse("It lies outside tasks/.")
    const [link] = yield* TaskFiles.outwardLinks(home)
    if (link !== undefined) return yield* refuse(`Its link ${link} leads out of it.`)
    if (!Paths.isWithin(Paths.real(join(root, folder)), home)) return yield* refuse("It is a link.")
    const task = yield* Task.load(join(root, folder))
    if (!task.folders.every((each) => Paths.isWithin(each, home) || TaskFiles.isBuiltIn(each)))
      return yield* refuse("It extends a task outside the archive.")
    if ((yield* Snapshot.hashOfTask(task)) !== hash) return yield* refuse("Its hash has changed.")
    return { ...task, id }
  }).pipe(Effect.mapError(({ message }) => `The task ${id} is not as it was exported. ${message}`))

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
      loadForeign(root, entry),
    )
    const localOnes = yield* Effect.cachedFunction((id: string) =>
      Effect.allSuccesses(
        // An id with a slash or a dot in front would be taken for a path.
        [...own.filter((folder) => basename(folder) === id), ...(/^[^./~][^/]*$/.test(id) ? [id] : [])].map(
          catalog.find,
        ),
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
            `neither the archive nor this machine has the task with the hash ${hash.slice(0, 12)}`,
          )
        if ((found.value.python ?? found.value.pytorch) && !allowPackages)
          return yield* Effect.fail(
            "its task installs Python packages on this machine. If you trust them, give --allow-packages",
          )
        return found.value
      })
    return { differences, taskOf }
  })
