/** Grades one workspace, from a snapshot, and says where the grade came from. */
import { expecting } from "@eval-guard/base/Decoding"
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Services from "@eval-guard/base/Services"
import type * as Storage from "@eval-guard/base/Storage"
import * as Policy from "@eval-guard/core/Policy"
import type { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Catalog from "@eval-guard/tasks/Catalog"
import type * as Materials from "@eval-guard/tasks/Materials"
import type { InvalidTask, Task } from "@eval-guard/tasks/Task"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import { grade, notGradedIn, toolchain } from "./Grading.ts"
import { say } from "./internal/phrases.ts"
import type { Result } from "./Result.ts"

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
  /** The task to grade as. The default is the task that was installed in the workspace. */
  readonly task?: string | Task | undefined
  readonly seed?: number | undefined
  /** Asks for the long grading schedule, in kinds that have one. */
  readonly full?: boolean | undefined
  /** Where to download what the cache lacks. Python defaults to the one used at install time. */
  readonly sources?: Sources | undefined
  /** A folder for files to keep besides the result, such as replays. Without it none are kept. */
  readonly keepIn?: string | undefined
  /** `Runner` sets this when the workspace is a run's stored snapshot, which is graded whole, unlocked. */
  readonly isSnapshot?: boolean | undefined
  /** `Validator` sets this for its cheats. A grading that gets no verdict is then an `error` at once. */
  readonly withoutControl?: boolean | undefined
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
  /** Grades a workspace, and never writes to it. */
  readonly evaluate: (request: Request) => Effect.Effect<Result, EvaluateError>
  /** Maps each program that grading needs to its version in a sandbox, or `undefined` if it is missing. */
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

const evaluate = ({
  seed = DEFAULT_SEED,
  full = false,
  keepIn,
  isSnapshot,
  withoutControl,
  ...request
}: Request) =>
  Effect.gen(function* () {
    const folder = isSnapshot
      ? request.workspace
      : yield* (yield* Policy.Policy).checkWorkspace(request.workspace)
    if (!isSnapshot) yield* Workspaces.lock(folder)
    const { task, sources } = yield* taskAndSources(folder, request)
    if (!isSnapshot) yield* Progress.step(say.takingSnapshot)
    const submission = Either.right({
      folder,
      skip: isSnapshot ? undefined : yield* notGradedIn(folder, task),
    })
    return yield* grade({ task, submission, seed, full, sources, keepIn, withoutControl })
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
).pipe(Layer.provide([Catalog.orDefault, Policy.orDefault, SelfTest.orDefault]))

export const orDefault = Services.orDefault(Evaluator, layer)
