/** An agent's turn in an installed workspace, under the guard. */
import * as Progress from "@eval-guard/base/Progress"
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
import type { GradeError } from "@eval-guard/evaluators/Kind"
import * as Materials from "@eval-guard/tasks/Materials"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import type { Agent } from "../Run.ts"
import { faultIn } from "./sessionRecords.ts"

/** Spawns an already wrapped argv in `cwd` with the stdio of the caller's choice, and gives its status. */
export type Attach = (argv: ReadonlyArray<string>, cwd: string) => Effect.Effect<number>

/** A worker that needs nothing outside the sandbox. */
export type Confined = Exclude<Agent, { readonly name: string }>

export interface Worked {
  readonly work: Work
  readonly exitStatus: number | null
  readonly timeline: ReadonlyArray<Event>
  /** What was said to the model and by it, if the host reported that. */
  readonly transcript?: ReadonlyArray<Entry>
  /** Why the work must not be graded. */
  readonly fault?: GradeError | undefined
}

export type WorkError = InvalidSettings | InvalidTask | Materials.MaterialsError | OpenError | Unavailable

export interface Assignment {
  readonly task: Task
  readonly agent: Confined
  readonly workspace: string
  readonly minutes?: number | undefined
  readonly attach?: Attach | undefined
  readonly sources?: Sources | undefined
  /** These replace the limits of the settings. */
  readonly limits?: Limits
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
): Effect.Effect<void, WorkError> =>
  Effect.gen(function* () {
    const outcome = yield* session.run(["bash", join(solution, "solve.sh")], {
      env: { EVAL_SOLUTION_DIR: solution },
      maxOutputBytes: 1000,
      asAgent,
    })
    if (outcome.code === 0 || (yield* session.deadline).state === "expired") return
    if (faultIn(yield* session.timeline) !== undefined) return
    const said = outcome.stderr.text.trim()
    const reason = `solution/solve.sh ${Process.describe(outcome)}${said === "" ? "" : ` (${said})`}`
    return yield* new InvalidTask({ folder: task.folder, reason })
  })

/** Every process of the agent is gone when this returns, so grading sees a still workspace. */
export const work = ({
  task,
  agent,
  workspace,
  minutes,
  attach,
  sources,
  limits = {},
  until = Effect.never,
}: Assignment): Effect.Effect<Worked, WorkError, Policy | Sandbox | SelfTest | Settings> =>
  Effect.gen(function* () {
    const handout = yield* Scratch.folder
    const promptFile = join(handout, "prompt.md")
    yield* Storage.replace(promptFile, `${task.prompt}\n`)
    const solution = agent.kind === "reference" ? yield* copyHidden(task, "solution", handout) : undefined
    const materials = solution === undefined ? {} : yield* Materials.obtain(task, sources)
    const upstream = materials.repository?.reference ?? materials.kit?.folder

    if (agent.kind !== "none") yield* Progress.step(`The ${agent.kind} agent is at work under the guard`)
    const session = yield* TimedSession.open({
      workspace,
      minutes,
      limits,
      readOnly: upstream === undefined ? [handout] : [handout, upstream],
      env: { EVAL_PROMPT_FILE: promptFile, ...(upstream !== undefined && { EVAL_REFERENCE_DIR: upstream }) },
    })
    const turn = Effect.gen(function* () {
      if (solution !== undefined) yield* solve(task, session, solution)
      if (agent.kind !== "command") return null
      if (attach !== undefined) return yield* attach(session.wrap(agent.argv, { asAgent }), workspace)
      return Process.statusOf(yield* session.run(agent.argv, { maxOutputBytes: 0, asAgent }))
    })
    // A deadline that comes before the agent has started is an expiry like any other.
    const exitStatus = yield* Effect.catchAll(Effect.raceFirst(turn, Effect.as(until, null)), (error) =>
      Effect.flatMap(session.deadline, ({ state }) =>
        state === "expired" ? Effect.succeed(null) : Effect.fail(error),
      ),
    )
    yield* session.endTurn
    const evidence = yield* session.evidence
    const timeline = (yield* session.timeline).filter(
      ({ type }) => type !== (evidence.expired ? "idle" : "expired"),
    )
    return { work: { guarded: true, ...evidence }, exitStatus, timeline, fault: faultIn(timeline) }
  }).pipe(Effect.scoped)
