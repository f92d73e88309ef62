/** The built-in tasks, and those in the folders of the setting `taskDirs`. */
import * as Paths from "@eval-guard/base/Paths"
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import { Settings } from "@eval-guard/core/Settings"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import { basename, join } from "node:path"
import { BUILT_IN, isTaskFolder } from "./internal/layers.ts"
import { say } from "./internal/phrases.ts"
import * as Task from "./Task.ts"

export class UnknownTask extends Schema.TaggedError<UnknownTask>()("UnknownTask", {
  reference: Schema.String,
  known: Schema.Array(Schema.String),
}) {
  get phrase(): Phrase.Phrase {
    return say.unknownTask({ reference: this.reference, known: this.known })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export interface Listing {
  readonly tasks: ReadonlyArray<Task.Task>
  /** Why each folder that could not be loaded failed. One bad folder does not hide the other tasks. */
  readonly problems: ReadonlyArray<string>
  /** `problems` in translatable form. */
  readonly phrases?: ReadonlyArray<Phrase.Phrase>
}

export interface Service {
  readonly list: Effect.Effect<Listing>
  /** Finds a task by its id or the path of its folder. A task that is already loaded passes through. */
  readonly find: (reference: string | Task.Task) => Effect.Effect<Task.Task, UnknownTask | Task.InvalidTask>
  /** Gives a reference for `find`: the id if that works, since a built-in task's folder moves on upgrade. */
  readonly referenceTo: (task: Task.Task) => Effect.Effect<string>
}

export class Catalog extends Context.Tag("eval-guard/Catalog")<Catalog, Service>() {}

/** Lists the task folders in `parent`. With `id` it checks only that one, which is fast among many. */
const taskFoldersIn = (parent: string, id?: string): Effect.Effect<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const names = (yield* isTaskFolder(parent))
      ? [""]
      : yield* Effect.orElseSucceed(Storage.list(parent), () => [])
    const folders = names.map((name) => join(parent, name))
    return yield* Effect.filter(
      folders.filter((folder) => id === undefined || basename(folder).toLowerCase() === id.toLowerCase()),
      isTaskFolder,
    )
  })

export const layer: Layer.Layer<Catalog, never, Settings> = Layer.effect(
  Catalog,
  Effect.map(Settings, (settings): Service => {
    const parents = Effect.map(settings.current, ({ taskDirs }) => [
      BUILT_IN,
      ...taskDirs.map(Paths.absolute),
    ])
    const folders = (id?: string) =>
      Effect.map(
        Effect.flatMap(
          parents,
          Effect.forEach((parent) => taskFoldersIn(parent, id)),
        ),
        (found) => found.flat(),
      )
    return {
      list: Effect.gen(function* () {
        const tasks: Array<Task.Task> = []
        const missing = (yield* parents).filter((parent) => !existsSync(parent))
        const phrases = missing.map((folder) => say.missingTaskDir({ folder }))
        for (const folder of yield* folders()) {
          const task = yield* Effect.either(Task.load(folder))
          if (Either.isLeft(task)) {
            phrases.push(task.left.phrase)
          } else if (tasks.some(({ id }) => id === task.right.id)) {
            phrases.push(say.repeatedId({ folder }))
          } else {
            tasks.push(task.right)
          }
        }
        return { tasks, problems: phrases.map(({ text }) => text), phrases }
      }),
      referenceTo: ({ id, folder }) =>
        Effect.map(folders(id), ([found]) =>
          found !== undefined && Paths.real(found) === folder ? id : folder,
        ),
      find: (reference) =>
        Effect.gen(function* () {
          if (typeof reference !== "string") return reference
          const [byId] = yield* folders(reference)
          if (byId !== undefined) return yield* Task.load(byId)
          if (reference !== "" && existsSync(Paths.absolute(reference))) return yield* Task.load(reference)
          return yield* new UnknownTask({
            reference,
            known: (yield* folders()).map((folder) => basename(folder)),
          })
        }),
    }
  }),
)

export const orDefault = Services.orDefault(Catalog, layer)
