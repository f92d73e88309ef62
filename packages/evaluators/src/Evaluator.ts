/** Grades one workspace, from a snapshot, and says where the grade came from. */
import { expecting } from "@eval-guard/core/Decoding"
import type * as Phrase from "@eval-guard/core/Phrase"
import * as Policy from "@eval-guard/core/Policy"
import * as Progress from "@eval-guard/core/Progress"
import type { Result } from "@eval-guard/core/Result"
import type { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import * as Services from "@eval-guard/core/Services"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import type * as Storage from "@eval-guard/core/Storage"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Catalog from "@eval-guard/tasks/Catalog"
import type * as Materials from "@eval-guard/tasks/Materials"
import type { InvalidTask, Task } from "@eval-guard/tasks/Task"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import { grade, notGradedIn, toolchain } from "./internal/grading.ts"
import { say } from "./internal/phrases.ts"

export const DEFAULT_SEED = 1

export const Seed = expecting(
  "a whole number from 0 to 4294967295",
  Schema.Int.pipe(Schema.between(0, 2 ** 32 - 1)),
)

export class TaskNotKnown extends Schema.TaggedError<TaskNotKnown>()("TaskNotKnown", {
  workspace: Schema.String,
}) {
  get phrase(): Phrase.Phrase {
    return say.taskNotKnown({ workspace: this.workspace })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export interface Request {
  readonly workspace: string
  /** By default, the one that was installed there. */
  readonly task?: string | Task | undefined
  readonly seed?: number | undefined
  /** The long schedule, in kinds that have one. */
  readonly full?: boolean | undefined
  /** For what the cache lacks. The interpreter defaults to the one that the workspace was installed with. */
  readonly sources?: Sources | undefined
  /** A folder for what is worth keeping besides the result, such as replays. Without it nothing is kept. */
  readonly keepIn?: string | undefined
}

/** Why grading did not begin. Whatever goes wrong after that is a `Result`. */
export type EvaluateError =
  | Catalog.UnknownTask
  | InvalidTask
  | Materials.MaterialsError
  | Policy.WorkspaceRefused
  | SandboxUnavailable
  | Storage.StorageError
  | TaskNotKnown
  | Workspaces.WorkspaceBusy

export interface Service {
  /** Never writes to the workspace. */
  readonly evaluate: (request: Request) => Effect.Effect<Result, EvaluateError>
  /** The programs that grading a task needs, each with its version in a sandbox or `undefined`. */
  readonly toolchain: (
    task: Task,
  ) => Effect.Effect<
    ReadonlyMap<string, string | undefined>,
    InvalidTask | SandboxUnavailable | Storage.StorageError
  >
}

export class Evaluator extends Context.Tag("eval-guard/Evaluator")<Evaluator, Service>() {}

const taskAndSources = (workspace: string, { task, sources }: Request) =>
  Effect.gen(function* () {
    const installed = Option.getOrUndefined(yield* Workspaces.installation(workspace))
    const reference = task ?? installed?.task
    if (reference === undefined) return yield* new TaskNotKnown({ workspace })
    const python =
      sources?.python ?? [installed?.python].find((path) => path !== undefined && existsSync(path))
    return { task: yield* (yield* Catalog.Catalog).find(reference), sources: { ...sources, python } }
  })

const evaluate = ({ seed = DEFAULT_SEED, full = false, keepIn, ...request }: Request) =>
  Effect.gen(function* () {
    const workspace = yield* (yield* Policy.Policy).checkWorkspace(request.workspace)
    yield* Workspaces.lock(workspace)
    const { task, sources } = yield* taskAndSources(workspace, request)
    const submission = Effect.as(Progress.step(say.takingSnapshot), {
      folder: workspace,
      skip: yield* notGradedIn(workspace, task),
    })
    return yield* grade({
      task,
      submission,
      seed,
      full,
      sources,
      keepIn,
    })
  }).pipe(Effect.scoped)

export const layer: Layer.Layer<Evaluator, never, Sandbox | Settings> = Layer.effect(
  Evaluator,
  Effect.map(
    Services.capture<Catalog.Catalog | Policy.Policy | Sandbox | SelfTest.SelfTest | Settings>(),
    (provide): Service => ({
      evaluate: (request) => provide(evaluate(request)),
      toolchain: (task) => provide(toolchain(task)),
    }),
  ),
).pipe(Layer.provide([Catalog.layer, Policy.layer, SelfTest.layer]))
