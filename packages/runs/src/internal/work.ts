/** An agent's work in an installed workspace, under the guard. */
import * as Progress from "@eval-guard/base/Progress"
import type { Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import type { Limits, Sandbox } from "@eval-guard/core/Sandbox"
import type { SelfTest } from "@eval-guard/core/SelfTest"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as TimedSession from "@eval-guard/core/TimedSession"
import { hasSolution } from "@eval-guard/evaluators/HarborAttempt"
import { copyHidden } from "@eval-guard/evaluators/HiddenFiles"
import * as Materials from "@eval-guard/tasks/Materials"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import type { Agent } from "../Run.ts"
import { makeHandout, writePrompt } from "./handout.ts"
import type { Confined } from "./preparation.ts"
import { faultIn } from "./sessionRecords.ts"
import { AS_AGENT, conclude, takeTurn, type Worked, type Worker, type WorkError } from "./turn.ts"

export interface Assignment extends Worker {
  readonly task: Task
  readonly workspace: string
  readonly minutes?: number | undefined
  readonly sources?: Sources | undefined
  /** These replace the limits of the settings. */
  readonly limits?: Limits
}

export const checkAgent = (task: Task, { kind }: Pick<Agent, "kind">): Effect.Effect<void, InvalidTask> => {
  const { folder, harbor } = task
  if (
    kind === "reference" &&
    !(harbor ? hasSolution(task, harbor) : TaskFiles.has(task, "solution/solve.sh"))
  )
    return new InvalidTask({ folder, reason: "it has no solution/solve.sh" })
  return kind === "harness" && harbor
    ? new InvalidTask({
        folder,
        reason: "it runs in Harbor's image, which a harness cannot enter. Use an agent or a command",
      })
    : Effect.void
}

export const announce = (agent: Confined): Effect.Effect<void> =>
  agent.kind === "none"
    ? Effect.void
    : Progress.step(
        `${agent.kind === "installed" ? agent.name : `The ${agent.kind} agent`} is at work under the guard`,
      )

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
      asAgent: AS_AGENT,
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
  workspace,
  minutes,
  sources,
  limits = {},
  ...worker
}: Assignment): Effect.Effect<Worked, WorkError, Policy | Sandbox | SelfTest | Settings> =>
  Effect.gen(function* () {
    const { agent, prepared = {} } = worker
    const handout = yield* makeHandout(agent, prepared, (yield* TaskImages.own(task))?.grant)
    if (agent.kind === "reference") yield* copyHidden(task, "solution", handout.folder)
    yield* writePrompt(handout, task.prompt)
    const materials = agent.kind === "reference" ? yield* Materials.obtain(task, sources) : {}
    const upstream = materials.repository?.reference ?? materials.kit?.folder

    yield* announce(agent)
    const session = yield* TimedSession.open({
      ...handout.options,
      workspace,
      minutes,
      limits,
      readOnly: [...handout.options.readOnly, ...(upstream === undefined ? [] : [upstream])],
      env: {
        EVAL_PROMPT_FILE: handout.inside.prompt,
        ...(upstream !== undefined && { EVAL_REFERENCE_DIR: upstream }),
      },
    })
    const solution = join(handout.inside.folder, "solution")
    return yield* takeTurn(session, {
      ...worker,
      prompt: task.prompt,
      handout,
      workspace,
      solve: (env) => Effect.as(solve(task, session, solution, env), null),
    })
  }).pipe(
    Effect.scoped,
    Effect.flatMap((taken) => conclude(taken, worker.gateway)),
  )
