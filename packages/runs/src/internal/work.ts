/** An agent's turn in an installed workspace, under the guard. */
import * as Progress from "@eval-guard/base/Progress"
import * as Ripgrep from "@eval-guard/base/Ripgrep"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { Work } from "@eval-guard/core/Evidence"
import type { OpenError } from "@eval-guard/core/Guard"
import type { Unavailable } from "@eval-guard/core/GuardedSession"
import type { Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import type { Limits, Sandbox } from "@eval-guard/core/Sandbox"
import type { SelfTest } from "@eval-guard/core/SelfTest"
import type { InvalidSettings, Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as TimedSession from "@eval-guard/core/TimedSession"
import type { Event } from "@eval-guard/core/Timeline"
import type { Entry } from "@eval-guard/core/Transcript"
import { copyHidden } from "@eval-guard/evaluators/HiddenFiles"
import { CannotGrade, type GradeError } from "@eval-guard/evaluators/Kind"
import type * as Gateway from "@eval-guard/gateway/Gateway"
import * as Materials from "@eval-guard/tasks/Materials"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { dirname, join } from "node:path"
import type { Agent } from "../Run.ts"
import { runProgram } from "./agentProgram.ts"
import { say } from "./phrases.ts"
import type { Confined, Prepared } from "./preparation.ts"
import { faultIn } from "./sessionRecords.ts"

/** Spawns an already wrapped argv in `cwd` with the stdio of the caller's choice, and gives its status. */
export type Attach = (argv: ReadonlyArray<string>, cwd: string) => Effect.Effect<number>

export interface Worked {
  readonly work: Work
  readonly exitStatus: number | null
  readonly timeline: ReadonlyArray<Event>
  /** What was said to the model and by it, if the host reported that. */
  readonly transcript?: ReadonlyArray<Entry>
  /** Why the work must not be graded. */
  readonly fault?: GradeError | undefined
}

export type WorkError =
  InvalidSettings | InvalidTask | Materials.MaterialsError | OpenError | Unavailable | Gateway.GatewayError

export interface Assignment {
  readonly task: Task
  readonly agent: Confined
  readonly workspace: string
  readonly minutes?: number | undefined
  readonly attach?: Attach | undefined
  readonly sources?: Sources | undefined
  /** These replace the limits of the settings. */
  readonly limits?: Limits
  readonly prepared?: Prepared
  /** The work is ended when this succeeds. */
  readonly until?: Effect.Effect<void>
}

export const checkAgent = (task: Task, agent: Pick<Agent, "kind">): Effect.Effect<void, InvalidTask> =>
  agent.kind === "reference" && !TaskFiles.has(task, "solution/solve.sh")
    ? new InvalidTask({ folder: task.folder, reason: "it has no solution/solve.sh" })
    : Effect.void

const asAgent = { keepOutput: true }

const solve = (
  task: Task,
  session: TimedSession.TimedSession,
  solution: string,
  env: Readonly<Record<string, string>>,
): Effect.Effect<void, WorkError> =>
  Effect.gen(function* () {
    const outcome = yield* session.run(["bash", join(solution, "solve.sh")], {
      env: { ...env, EVAL_SOLUTION_DIR: solution },
      maxOutputBytes: 1000,
      asAgent,
    })
    if (outcome.code === 0 || (yield* session.deadline).state === "expired") return
    if (faultIn(yield* session.timeline) !== undefined) return
    const said = outcome.stderr.text.trim()
    const reason = `solution/solve.sh ${Process.describe(outcome)}${said === "" ? "" : ` (${said})`}`
    return yield* new InvalidTask({ folder: task.folder, reason })
  })

/** An agent that failed before it called the model has shown nothing of that model. */
const failedStart = (name: string, outcome: Process.Outcome): CannotGrade => {
  const said = (outcome.stderr.text.trim() || outcome.stdout.text.trim()).split("\n").slice(-3).join(" ")
  return new CannotGrade({
    reason: say.agentDidNotStart({ name, ending: Process.ending(outcome), output: said || "-" }),
  })
}

const takeTurn = (
  {
    task,
    agent,
    workspace,
    minutes,
    attach,
    sources,
    limits = {},
    prepared = {},
    until = Effect.never,
  }: Assignment,
  gateway: Gateway.Open | undefined,
) =>
  Effect.gen(function* () {
    const handout = yield* Scratch.folder
    const promptFile = join(handout, "prompt.md")
    yield* Storage.replace(promptFile, `${task.prompt}\n`)
    const solution = agent.kind === "reference" ? yield* copyHidden(task, "solution", handout) : undefined
    const materials = solution === undefined ? {} : yield* Materials.obtain(task, sources)
    const upstream = materials.repository?.reference ?? materials.kit?.folder
    const installed = agent.kind === "installed" ? agent : undefined
    const tools = installed === undefined ? [] : Option.toArray(Ripgrep.locate()).map(dirname)

    if (agent.kind !== "none")
      yield* Progress.step(`${installed?.name ?? `The ${agent.kind} agent`} is at work under the guard`)
    const session = yield* TimedSession.open({
      workspace,
      minutes,
      limits,
      ...(installed && { habits: installed.definition.routine ?? {}, searchPath: tools }),
      readOnly: [handout, upstream, prepared.package, ...tools, ...(installed?.included ?? [])].filter(
        Predicate.isString,
      ),
      env: { EVAL_PROMPT_FILE: promptFile, ...(upstream !== undefined && { EVAL_REFERENCE_DIR: upstream }) },
    })
    let program: Process.Outcome | undefined
    const turn = Effect.gen(function* () {
      const { env, baseUrl } =
        gateway === undefined ? { env: {}, baseUrl: "" } : yield* gateway.serve(session)
      if (solution !== undefined) yield* solve(task, session, solution, env)
      if (installed !== undefined) {
        const { model = "", smallModel = model } = prepared.gateway ?? {}
        const values = {
          model,
          small_model: smallModel,
          base_url: baseUrl,
          prompt: task.prompt,
          prompt_file: promptFile,
          package: prepared.package ?? "",
        }
        program = yield* runProgram(session, installed, { values, env, handout })
        return Process.statusOf(program)
      }
      if (agent.kind !== "command") return null
      if (attach !== undefined) return yield* attach(session.wrap(agent.argv, { env, asAgent }), workspace)
      return Process.statusOf(yield* session.run(agent.argv, { env, maxOutputBytes: 0, asAgent }))
    })
    let stoppedAt = Infinity
    const stop = Effect.raceFirst(until, gateway?.spent ?? Effect.never).pipe(
      Effect.zipRight(Clock.currentTimeMillis),
      Effect.map((now) => {
        stoppedAt = now
        return null
      }),
    )
    // A deadline that comes before the agent has started is an expiry like any other.
    const exitStatus = yield* Effect.catchAll(Effect.raceFirst(turn, stop), (error) =>
      Effect.flatMap(session.deadline, ({ state }) =>
        state === "expired" ? Effect.succeed(null) : Effect.fail(error),
      ),
    )
    yield* session.endTurn
    const evidence = yield* session.evidence
    const timeline = (yield* session.timeline).filter(
      // Stopping an agent kills the program that relays its output, and that is no fault of the machine's.
      ({ type, time }) =>
        type !== (evidence.expired ? "idle" : "expired") &&
        !(type === "breach" && Date.parse(time) >= stoppedAt),
    )
    const crash =
      installed && program && program.code !== 0 && !evidence.expired
        ? failedStart(installed.name, program)
        : undefined
    return { evidence, exitStatus, timeline, crash }
  }).pipe(Effect.scoped)

/** Every process of the agent is gone when this returns, so grading sees a still workspace. */
export const work = (
  assignment: Assignment,
  gateway?: Gateway.Open,
): Effect.Effect<Worked, WorkError, Policy | Sandbox | SelfTest | Settings> =>
  Effect.gen(function* () {
    const { evidence, exitStatus, timeline, crash } = yield* takeTurn(assignment, gateway)
    const outcome = gateway && (yield* gateway.finish(evidence))
    const providerFault =
      outcome?.fault === undefined
        ? undefined
        : new CannotGrade({ reason: say.providerFailed({ fault: outcome.fault }) })
    return {
      work: { guarded: true, ...evidence, ...outcome?.evidence },
      exitStatus,
      timeline,
      transcript: outcome?.transcript ?? [],
      fault: faultIn(timeline) ?? providerFault ?? (outcome?.hasCalled === false ? crash : undefined),
    }
  })
