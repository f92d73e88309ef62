/** Puts a task's starting files into a workspace: all of them, or none. */
import * as Paths from "@eval-guard/base/Paths"
import * as Phrase from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import * as Policy from "@eval-guard/core/Policy"
import { Sandbox } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { dirname, join } from "node:path"
import * as Catalog from "./Catalog.ts"
import { say } from "./internal/phrases.ts"
import * as Placement from "./internal/placement.ts"
import { stage } from "./internal/staging.ts"
import { VENV } from "./internal/venv.ts"
import * as Materials from "./Materials.ts"
import { SourceError } from "./SourceError.ts"
import { InvalidTask, minutes, secrets, type Task } from "./Task.ts"
import * as TaskImages from "./TaskImages.ts"

const NAMES_SHOWN = 6

export class WorkspaceNotEmpty extends Schema.TaggedError<WorkspaceNotEmpty>()("WorkspaceNotEmpty", {
  workspace: Schema.String,
  entries: Schema.Array(Schema.String),
}) {
  get phrase(): Phrase.Phrase {
    const [workspace, shown, more] = [
      this.workspace,
      this.entries.slice(0, NAMES_SHOWN),
      this.entries.length - NAMES_SHOWN,
    ]
    const entries = more > 0 ? say.andMore({ shown, more }) : shown
    return say.notEmpty({ workspace, entries })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export const Installed = Schema.Struct({
  task: Schema.String,
  /** The real path of the workspace. */
  workspace: Schema.String,
  prompt: Schema.String,
})
export type Installed = typeof Installed.Type

export interface Request {
  readonly task: string | Task
  /** An empty or absent folder. */
  readonly workspace: string
  readonly sources?: Sources | undefined
}

export type InstallError =
  | Catalog.UnknownTask
  | InvalidTask
  | Materials.MaterialsError
  | Policy.WorkspaceRefused
  | Storage.StorageError
  | WorkspaceNotEmpty
  | Workspaces.WorkspaceBusy

export interface Service {
  /** Installs a task, and undoes that on failure or interruption. After a crash, building the layer does. */
  readonly install: (request: Request) => Effect.Effect<Installed, InstallError>
  /** Undoes the unfinished installs of processes that died, and removes their scratch folders. */
  readonly cleanUp: Effect.Effect<void>
}

export class Installer extends Context.Tag("eval-guard/Installer")<Installer, Service>() {}

const requireEmpty = (workspace: string): Effect.Effect<void, WorkspaceNotEmpty | Storage.StorageError> =>
  Effect.flatMap(Storage.list(workspace), (entries) =>
    entries.length === 0 ? Effect.void : new WorkspaceNotEmpty({ workspace, entries }),
  )

/** Only a task with an image needs a sandbox to be installed. */
const imageOf = (task: Task) =>
  Effect.gen(function* () {
    if (task.image === undefined) return undefined
    const sandbox = yield* Effect.mapError(Effect.serviceOptional(Sandbox), () =>
      SourceError.saying(say.needsSandbox),
    )
    return (yield* Effect.provideService(TaskImages.own(task), Sandbox, sandbox))?.grant
  }).pipe(Effect.catchTag("SandboxUnavailable", ({ phrase }) => SourceError.saying(phrase)))

const install = (request: Request) =>
  Effect.gen(function* () {
    const catalog = yield* Catalog.Catalog
    const task = yield* catalog.find(request.task)
    if (task.harbor !== undefined) return yield* InvalidTask.of(task.folder, say.onlyThroughRun)
    const workspace = Paths.real(Paths.absolute(request.workspace))
    yield* (yield* Policy.Policy).checkPlace(workspace)
    if (task.folders.some((folder) => Paths.isWithin(workspace, folder))) {
      return yield* new Policy.WorkspaceRefused({ workspace, ...Phrase.because(say.inTaskFolder) })
    }
    yield* Workspaces.lock(workspace)
    yield* Placement.takeBack(workspace)
    yield* requireEmpty(workspace)

    const materials = yield* Materials.obtain(task, request.sources)
    const image = yield* imageOf(task)
    const staged = yield* Scratch.folder
    yield* stage(task, materials, { staged, workspace })

    yield* Progress.step(say.installing({ task: task.id }))
    const python = materials.python?.executable
    yield* Placement.place(staged, {
      workspace,
      task: yield* catalog.referenceTo(task),
      minutes: minutes(task),
      python,
      image,
      ...secrets(task),
      searchPath: python === undefined ? [] : [join(workspace, VENV, "bin"), dirname(python)],
    })
    return { task: task.id, workspace, prompt: task.prompt }
  }).pipe(Effect.scoped)

export const layer: Layer.Layer<Installer, never, Settings> = Layer.effect(
  Installer,
  Effect.gen(function* () {
    const provide = yield* Services.capture<Catalog.Catalog | Policy.Policy | Settings>()
    yield* Placement.takeBackAbandoned
    return {
      install: (request) => provide(install(request)),
      cleanUp: provide(Effect.zipRight(Placement.takeBackAbandoned, Scratch.sweep)),
    }
  }),
).pipe(Layer.provide([Catalog.orDefault, Policy.orDefault]))

export const orDefault = Services.orDefault(Installer, layer)
