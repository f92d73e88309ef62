/** Takes an agent through a task as one stored run: install, guarded work, a snapshot, and its grade. */
import * as Paths from "@eval-guard/base/Paths"
import * as Services from "@eval-guard/base/Services"
import * as Tree from "@eval-guard/base/Tree"
import * as Policy from "@eval-guard/core/Policy"
import type { Sandbox } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import { notGradedIn } from "@eval-guard/evaluators/Grading"
import type { Result } from "@eval-guard/evaluators/Result"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import * as Gateway from "@eval-guard/gateway/Gateway"
import * as Catalog from "@eval-guard/tasks/Catalog"
import * as Installer from "@eval-guard/tasks/Installer"
import type * as Task from "@eval-guard/tasks/Task"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import type { Harness } from "./Harness.ts"
import { AgentNotInstalled } from "./internal/agentPackage.ts"
import { workOf } from "./internal/conversations.ts"
import { type Confined, type Needs as AgentNeeds, prepareAgent } from "./internal/preparation.ts"
import { type Graded, gradeStored, type Recording, storeSnapshot, storeWork } from "./internal/record.ts"
import { accountsForChanges } from "./internal/sessionRecords.ts"
import type { WorkError } from "./internal/turn.ts"
import { checkAgent } from "./internal/work.ts"
import { defaultWorkspace, describe, type Request, workOn } from "./internal/workOn.ts"
import type { Agent, Run } from "./Run.ts"
import * as Runs from "./Runs.ts"

export { AgentNotInstalled, defaultWorkspace }
export type { Request }
export type { Graded } from "./internal/record.ts"
export type { Attach } from "./internal/turn.ts"

export type Worker = Confined | Harness

export class NoSnapshot extends Schema.TaggedError<NoSnapshot>()("NoSnapshot", { id: Schema.String }) {
  override get message(): string {
    return `The run ${this.id} has no snapshot to grade: its work was cut off, or could not be stored.`
  }
}

export class SnapshotChanged extends Schema.TaggedError<SnapshotChanged>()("SnapshotChanged", {
  id: Schema.String,
}) {
  override get message(): string {
    return `The snapshot of the run ${this.id} has changed since it was stored, so it is not graded. To grade those files as they are, copy them out and use \`eval-guard evaluate\`.`
  }
}

export type RunError =
  Installer.InstallError | WorkError | Evaluator.EvaluateError | Runs.RunBusy | AgentNotInstalled

export interface Service {
  /** Does `work` and then `grade`. A run that expires is still graded, and its provenance says so. */
  readonly run: (request: Request) => Effect.Effect<Graded["run"], RunError>
  /** Checks the task and agent without running anything. `isTimed` says whether grading measures speed. */
  readonly inspect: (
    task: Task.Task,
    agent: Pick<Agent, "kind">,
  ) => Effect.Effect<{ readonly isTimed: boolean }, Task.InvalidTask>
  /** Checks an agent's key, model and backend, and installs its program, as `work` does first. */
  readonly prepare?: (request: AgentNeeds) => Effect.Effect<void, RunError>
  /** Installs, runs the agent and stores a snapshot. The run has a result only if it cannot be graded. */
  readonly work: (request: Request) => Effect.Effect<Run, RunError>
  /** Grades a run's snapshot, and can be repeated. It uses the run's task as it is now, or `task`. */
  readonly grade: (
    id: string,
    options?: Pick<Request, "sources"> & { readonly task?: string | Task.Task | undefined },
  ) => Effect.Effect<
    Graded,
    Evaluator.EvaluateError | NoSnapshot | SnapshotChanged | Runs.RunBusy | Runs.UnknownRun
  >
  /** Like `Evaluator.evaluate`, but stores as a run what sessions with an id did since the install. */
  readonly evaluate: (
    request: Evaluator.Request,
  ) => Effect.Effect<Result, Evaluator.EvaluateError | Runs.RunBusy>
}

export class Runner extends Context.Tag("eval-guard/Runner")<Runner, Service>() {}

const finish = ({ run, ...rest }: Recording) =>
  run.result === null
    ? Effect.map(gradeStored({ run, ...rest }), (graded) => graded.run)
    : Effect.succeed({ ...run, result: run.result })

/** A run that stored no hash of its snapshot is held to that of its first grading. */
const checkSnapshot = ({ id, snapshot, otherResults, result }: Run) =>
  Effect.gen(function* () {
    const first = [...otherResults, result].find((each) => each?.provenance.submissionHash)?.provenance
    const [hash, rule] = snapshot
      ? [snapshot.hash, snapshot.rule]
      : [first?.submissionHash, first?.hashRule ?? 1]
    if (hash && hash !== (yield* Snapshot.hash((yield* Runs.Runs).submission(id), rule)))
      return yield* new SnapshotChanged({ id })
  })

/** Tries again to store work that is still in its workspace. A change since the work ended was not guarded. */
const storeLate = (recording: Recording) =>
  Effect.gen(function* () {
    const [runs, { run, task }] = [yield* Runs.Runs, recording]
    if (run.work === null || !Runs.awaitsSnapshot(run)) return yield* new NoSnapshot({ id: run.id })
    const skip = yield* notGradedIn(run.workspace, task)
    const spans = [{ from: 0, to: Date.parse(run.workEndedAt ?? "") }]
    // A workspace that the machine does not let us read gets no score now, and is looked at again next time.
    const guarded =
      run.work.guarded &&
      ((yield* accountsForChanges(spans, run.workspace, skip)) ||
        (yield* Effect.isFailure(Tree.scan(run.workspace, { skip }))))
    const checked = { ...run, work: { ...run.work, guarded } }
    return yield* storeSnapshot({ ...recording, run: checked }, yield* runs.details(run.id), skip)
  })

const grade = (...[id, { sources, ...options } = {}]: Parameters<Service["grade"]>) =>
  Effect.gen(function* () {
    const runs = yield* Runs.Runs
    yield* runs.get(id)
    yield* runs.hold(id)
    const { state: _, ...run } = yield* runs.get(id)
    const task = yield* (yield* Catalog.Catalog).find(options.task ?? run.grading.task)
    if (run.work !== null && existsSync(runs.submission(id)))
      return yield* Effect.zipRight(checkSnapshot(run), gradeStored({ run, task, sources }))
    const stored = yield* storeLate({ run, task, sources })
    return stored.result !== null && stored.result !== run.result
      ? { run: { ...stored, result: stored.result }, result: stored.result }
      : yield* gradeStored({ run: stored, task, sources })
  })

const adopt = ({ sources, ...request }: Evaluator.Request) =>
  Effect.gen(function* () {
    const [catalog, runs] = yield* Effect.all([Catalog.Catalog, Runs.Runs])
    const workspace = Paths.real(Paths.absolute(request.workspace))
    const [installed, visitors] = [
      Option.getOrUndefined(yield* Workspaces.installation(workspace)),
      yield* Workspaces.visitors(workspace),
    ]
    if (installed === undefined || visitors.length === 0) return Option.none()
    const task = yield* catalog.find(request.task ?? installed.task)
    if (![task.id, task.folder].includes(installed.task)) return Option.none()

    const id = yield* runs.newId
    yield* runs.hold(id)
    const storing = Effect.gen(function* () {
      yield* Workspaces.lock(workspace)
      const skip = yield* notGradedIn(workspace, task)
      const worked = yield* workOf(visitors, workspace, skip)
      const agent: Agent = {
        kind: "conversation",
        name: [...new Set(visitors.map(({ host }) => host))].join(", "),
      }
      const startedAt = worked.timeline[0]?.time ?? new Date(yield* Clock.currentTimeMillis).toISOString()
      const run = describe(request, { id, task: task.id, agent, model: null, startedAt }, installed)
      yield* runs.save(run)
      return yield* storeWork({ run, task, sources }, worked, skip)
    })
    const run = yield* Effect.scoped(storing)
    // Grading a workspace that has no snapshot takes the lock itself.
    if (run.snapshot !== undefined) yield* Workspaces.lock(workspace)
    return Option.some(yield* finish({ task, sources, run }))
  })

const evaluate = (request: Evaluator.Request) =>
  Effect.flatMap(Effect.scoped(adopt(request)), (run) =>
    Option.isSome(run)
      ? Effect.succeed(run.value.result)
      : Effect.flatMap(Evaluator.Evaluator, (evaluator) => evaluator.evaluate(request)),
  )

type Needs =
  | Catalog.Catalog
  | Evaluator.Evaluator
  | Gateway.Gateway
  | Installer.Installer
  | Policy.Policy
  | Runs.Runs
  | Sandbox
  | SelfTest.SelfTest
  | Settings

const withoutParts = Layer.effect(
  Runner,
  Effect.map(Services.capture<Needs>(), (provide): Service => ({
    run: (request) => provide(Effect.scoped(Effect.flatMap(workOn(request), finish))),
    inspect: (task, agent) =>
      Effect.map(Effect.zipRight(checkAgent(task, agent), graderFor(task)), ({ isTimed }) => ({
        isTimed,
      })).pipe(provide),
    prepare: (request) => provide(Effect.scoped(Effect.asVoid(prepareAgent(request)))),
    work: (request) => provide(Effect.scoped(Effect.map(workOn(request), ({ run }) => run))),
    grade: (id, options) => provide(Effect.scoped(grade(id, options))),
    evaluate: (request) => provide(evaluate(request)),
  })),
).pipe(
  Layer.provide([
    Catalog.orDefault,
    Evaluator.orDefault,
    Gateway.orDefault,
    Installer.orDefault,
    Policy.orDefault,
    SelfTest.orDefault,
  ]),
)

export const layer: Layer.Layer<Runner | Runs.Runs, never, Sandbox | Settings> = Layer.provideMerge(
  withoutParts,
  Runs.orDefault,
)

export const orDefault = Layer.provideMerge(Services.orDefault(Runner, withoutParts), Runs.orDefault)
