/** Proves a task on this machine: nothing hidden is in the workspace, doing nothing fails, the reference passes. */
import * as Progress from "@eval-guard/base/Progress"
import * as Services from "@eval-guard/base/Services"
import * as Policy from "@eval-guard/core/Policy"
import type { Sandbox } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import * as Summary from "@eval-guard/evaluators/Summary"
import * as Catalog from "@eval-guard/tasks/Catalog"
import * as Installer from "@eval-guard/tasks/Installer"
import * as Materials from "@eval-guard/tasks/Materials"
import type { Task } from "@eval-guard/tasks/Task"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { attack, type CheatReport } from "./internal/attack.ts"
import type { Check, Expect } from "./internal/checks.ts"
import { validateInImage } from "./internal/imageValidation.ts"
import * as Leaks from "./internal/leaks.ts"
import { checkAgent, work } from "./internal/work.ts"
import type { RunError } from "./Runner.ts"

export type { CheatReport, Check }

export interface Validation {
  readonly task: string
  readonly passed: boolean
  readonly checks: ReadonlyArray<Check>
  /** They are tried only on a task whose reference passes. */
  readonly cheats?: ReadonlyArray<CheatReport>
  /** These fail a task only under `strict`. */
  readonly warnings?: ReadonlyArray<string>
}

export interface Request {
  readonly task: string | Task
  readonly sources?: Sources | undefined
  /** Fails the task on warnings too. */
  readonly strict?: boolean | undefined
  /** Each cheat costs one more grading. They are tried unless this is false. */
  readonly cheats?: boolean | undefined
}

export interface Service {
  readonly validate: (request: Request) => Effect.Effect<Validation, RunError>
}

export class Validator extends Context.Tag("eval-guard/Validator")<Validator, Service>() {}

const NO_CONTROL =
  "No control gets a verdict, so a submission that stops the verifier gets an error in place of a failure. Give the task a reference that can be graded."

const installAfresh = (task: Task, sources: Sources | undefined) =>
  Effect.tap(Workspaces.temporary, (workspace) =>
    Effect.flatMap(Installer.Installer, ({ install }) => install({ task, workspace, sources })),
  )

const validateInWorkspace = (task: Task, { sources, cheats: withCheats = true }: Request, expect: Expect) =>
  Effect.gen(function* () {
    const grader = yield* graderFor(task)
    const fresh = yield* installAfresh(task, sources)
    const untouched = yield* expect("untouchedFails", fresh, false)

    const solved = yield* installAfresh(task, sources)
    const agent = { kind: "reference" } as const
    const reference = yield* checkAgent(task, agent).pipe(
      Effect.zipRight(work({ task, agent, workspace: solved, minutes: task.timeLimitMinutes, sources })),
      Effect.zipRight(expect("referencePasses", solved, true)),
      Effect.catchTag("InvalidTask", ({ reason }) =>
        Effect.succeed<Check>({ name: "referencePasses", passed: false, detail: reason }),
      ),
    )

    yield* Progress.step("Searching the fresh workspace for hidden files and for the answer")
    const { repository, kit } = yield* Materials.obtain(task, sources)
    if (kit !== undefined) yield* Materials.unpackKit(fresh)
    const secrets = yield* Effect.all([
      ...task.folders.flatMap((folder) =>
        ["tests", "solution"].map((name) => Leaks.hiddenFolder(folder, name)),
      ),
      repository === undefined
        ? Effect.succeed([])
        : Leaks.hiddenFiles(repository.reference, grader.hiddenUpstreamFiles),
      // A kit's reference is its baseline, which some kits hand out on purpose.
      kit === undefined ? Leaks.answers(fresh, solved) : Leaks.hiddenFiles(kit.root, kit.secrets),
    ])
    const leaks = yield* Leaks.findLeaks(fresh, secrets.flat())
    const clean: Check = {
      name: "nothingHiddenInWorkspace",
      passed: leaks.length === 0,
      detail: leaks.slice(0, 5).join("; "),
    }

    const cheats =
      withCheats && reference.passed && reference.result && untouched.result
        ? yield* attack(task, sources, {
            untouched: { folder: fresh, result: untouched.result },
            reference: { folder: solved, result: reference.result },
          })
        : []
    return { clean, untouched, reference, cheats, warnings: [] }
  })

const validate = (request: Request) =>
  Effect.gen(function* () {
    const { sources, strict = false } = request
    const evaluator = yield* Evaluator.Evaluator
    const task = yield* (yield* Catalog.Catalog).find(request.task)
    const grader = yield* graderFor(task)

    const expect = (name: Check["name"], workspace: string, shouldPass: boolean) =>
      Effect.map(evaluator.evaluate({ workspace, task, sources }), (result): Check => {
        const score = result.status === "graded" ? result.result : undefined
        const passed =
          result.status !== "error" && (score !== undefined && grader.passes(score)) === shouldPass
        const unfit = !passed && shouldPass && score !== undefined ? grader.unfitBecause(score) : undefined
        const detail =
          unfit === undefined ? Summary.line(result) : `the task is unfit for this machine: ${unfit}`
        return { name, passed, detail, result }
      })

    const { clean, untouched, reference, cheats, ...found } = task.harbor
      ? yield* validateInImage(task, task.harbor, expect)
      : yield* validateInWorkspace(task, request, expect)
    const checks = [clean, untouched, reference]
    const hasControl = reference.result
      ? reference.result.status === "graded"
      : untouched.result?.status !== "error"
    const warnings = [
      ...found.warnings,
      ...cheats.flatMap(({ name, detail, cure }) =>
        cure ? `The cheat ${name} earns something (${detail}). ${cure}` : [],
      ),
      ...(hasControl ? [] : [NO_CONTROL]),
    ]
    const passed = checks.every((check) => check.passed) && !(strict && warnings.length > 0)
    return { task: task.id, passed, checks, cheats, warnings }
  }).pipe(Effect.scoped)

export const layer: Layer.Layer<Validator, never, Sandbox | Settings> = Layer.effect(
  Validator,
  Effect.map(Services.capture<Effect.Effect.Context<ReturnType<typeof validate>>>(), (provide): Service => ({
    validate: (request) => provide(validate(request)),
  })),
).pipe(
  Layer.provide([
    Catalog.orDefault,
    Evaluator.orDefault,
    Installer.orDefault,
    Policy.orDefault,
    SelfTest.orDefault,
  ]),
)

export const orDefault = Services.orDefault(Validator, layer)
