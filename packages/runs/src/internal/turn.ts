/** One turn of an agent that runs in the sandbox, in a workspace or in an image. */
import type { Evidence, Work } from "@eval-guard/core/Evidence"
import type { OpenError } from "@eval-guard/core/Guard"
import type { Unavailable } from "@eval-guard/core/GuardedSession"
import * as Process from "@eval-guard/core/Process"
import type { InvalidSettings } from "@eval-guard/core/Settings"
import type { TimedSession } from "@eval-guard/core/TimedSession"
import type { Event } from "@eval-guard/core/Timeline"
import type { Entry } from "@eval-guard/core/Transcript"
import { CannotGrade, type GradeError } from "@eval-guard/evaluators/Kind"
import type * as Gateway from "@eval-guard/gateway/Gateway"
import type { MaterialsError } from "@eval-guard/tasks/Materials"
import type { InvalidTask } from "@eval-guard/tasks/Task"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { runProgram } from "./agentProgram.ts"
import type { Handout } from "./handout.ts"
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
  /** Why an attempt's layer could not be stored. */
  readonly unstored?: string | undefined
}

export type WorkError =
  InvalidSettings | InvalidTask | MaterialsError | OpenError | Unavailable | Gateway.GatewayError

type Variables = Readonly<Record<string, string>>

export interface Worker {
  readonly agent: Confined
  readonly attach?: Attach | undefined
  readonly prepared?: Prepared
  readonly gateway?: Gateway.Open | undefined
  /** The work is ended when this succeeds. */
  readonly until?: Effect.Effect<void>
}

export interface Turn<R> extends Worker {
  readonly prompt: string
  readonly handout: Handout
  /** The workspace on the host. Without it, the agent starts in its image's workdir. */
  readonly workspace?: string
  readonly env?: Variables
  readonly skills?: string | undefined
  /** Runs the task's reference, with these further variables. */
  readonly solve: (env: Variables) => Effect.Effect<number | null, WorkError, R>
}

export interface Taken {
  readonly evidence: Evidence
  readonly exitStatus: number | null
  readonly timeline: ReadonlyArray<Event>
  /** The agent was stopped at a budget or at a limit. */
  readonly wasStopped: boolean
  /** This counts only if the agent never called its model, and so has shown nothing of that. */
  readonly crash: CannotGrade | undefined
}

export const AS_AGENT = { keepOutput: true }

const failedStart = (name: string, outcome: Process.Outcome): CannotGrade => {
  const said = (outcome.stderr.text.trim() || outcome.stdout.text.trim()).split("\n").slice(-3).join(" ")
  return new CannotGrade({
    reason: say.agentDidNotStart({ name, ending: Process.ending(outcome), output: said || "-" }),
  })
}

export const takeTurn = <R>(
  session: TimedSession,
  { agent, attach, prepared, gateway, until = Effect.never, ...turn }: Turn<R>,
): Effect.Effect<Taken, WorkError, R> =>
  Effect.gen(function* () {
    let crash: CannotGrade | undefined
    const act = Effect.gen(function* () {
      const entrance = gateway && (yield* gateway.serve(session))
      const env = { ...turn.env, ...entrance?.env }
      if (agent.kind === "reference") return yield* turn.solve(env)
      if (agent.kind === "installed") {
        const { model = "", smallModel = model } = prepared?.gateway ?? {}
        const values = {
          model,
          small_model: smallModel,
          base_url: entrance?.baseUrl ?? "",
          prompt: turn.prompt,
        }
        const outcome = yield* runProgram(session, agent, { ...turn, values, env })
        if (outcome.code !== 0) crash = failedStart(agent.name, outcome)
        return Process.statusOf(outcome)
      }
      if (agent.kind !== "command") return null
      if (attach === undefined)
        return Process.statusOf(yield* session.run(agent.argv, { env, maxOutputBytes: 0, asAgent: AS_AGENT }))
      const wrapped = session.wrap(agent.argv, {
        env,
        asAgent: AS_AGENT,
        ...(turn.workspace === undefined && { cwd: "." }),
      })
      return yield* attach(wrapped, turn.workspace ?? "/")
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
    const exitStatus = yield* Effect.catchAll(Effect.raceFirst(act, stop), (error) =>
      Effect.flatMap(session.deadline, ({ state }) =>
        state === "expired" ? Effect.succeed(null) : Effect.fail(error),
      ),
    )
    yield* session.endTurn
    const evidence = yield* session.evidence
    // Stopping an agent kills the program that relays its output, and that is no fault of the machine's.
    const timeline = (yield* session.timeline).filter(
      ({ type, time }) =>
        type !== (evidence.expired ? "idle" : "expired") &&
        !(type === "breach" && Date.parse(time) >= stoppedAt),
    )
    return {
      evidence,
      exitStatus,
      timeline,
      wasStopped: stoppedAt < Infinity,
      crash: evidence.expired ? undefined : crash,
    }
  })

/** Call this once the agent's processes are gone. */
export const conclude = (
  { evidence, exitStatus, timeline, crash }: Omit<Taken, "wasStopped">,
  gateway: Gateway.Open | undefined,
): Effect.Effect<Worked> =>
  Effect.map(gateway?.finish(evidence) ?? Effect.succeed(undefined), (outcome) => {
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
