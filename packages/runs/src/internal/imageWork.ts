/** An agent's work on a Harbor task: a guarded turn for each step, in one container. */
import { sum } from "@eval-guard/base/Statistics"
import type { Evidence } from "@eval-guard/core/Evidence"
import * as Process from "@eval-guard/core/Process"
import type { Limits } from "@eval-guard/core/Sandbox"
import type { Event } from "@eval-guard/core/Timeline"
import * as TimedSession from "@eval-guard/core/TimedSession"
import * as HarborAttempt from "@eval-guard/evaluators/HarborAttempt"
import { CannotGrade } from "@eval-guard/evaluators/Kind"
import { SourceError } from "@eval-guard/tasks/SourceError"
import { type HarborTask, InvalidTask, type Step, type Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import { makeHandout, writePrompt } from "./handout.ts"
import type { Confined, Prepared } from "./preparation.ts"
import { AS_AGENT, conclude, type Taken, takeTurn, type Worked, type Worker } from "./turn.ts"
import { announce } from "./work.ts"

export interface Assignment extends Worker {
  readonly container: HarborAttempt.Prepared
  /** The folder in which the layers are stored. */
  readonly workspace: string
  /** This replaces each step's own limit. */
  readonly minutes?: number | undefined
  readonly limits?: Limits
}

const networkNotice = ({ id }: Task, hosts: ReadonlyArray<string>): string =>
  `${id} asks for ${hosts.length === 0 ? "a network" : hosts.join(", ")}, and its agent gets none. --allow-host opens the hosts that you name.`

/** Builds the task's images, and refuses what this agent or this machine cannot honour. */
export const prepareContainer = (task: Task, harbor: HarborTask, agent: Confined, { gateway }: Prepared) =>
  Effect.gen(function* () {
    if (harbor.skills !== undefined && agent.kind === "installed" && agent.definition.skills === undefined)
      return yield* new InvalidTask({
        folder: task.folder,
        reason: `it has a skills_dir, and the file of ${agent.name} names no folder for skills`,
      })
    if (
      harbor.askedHosts !== undefined &&
      !gateway?.allowHosts?.length &&
      (agent.kind === "installed" || agent.kind === "command")
    )
      yield* Effect.logWarning(networkNotice(task, harbor.askedHosts))
    return yield* HarborAttempt.prepare(task, harbor, { isReference: agent.kind === "reference" })
  }).pipe(Effect.catchTag("CannotGrade", ({ reason }) => SourceError.saying(reason)))

const together = (turns: ReadonlyArray<Evidence>, audit: Evidence["audit"]): Evidence => {
  const limits = turns.flatMap(({ timeLimitMinutes }) => timeLimitMinutes ?? [])
  return {
    timeLimitMinutes: limits.length > 0 && limits.length === turns.length ? sum(limits) : null,
    timeUsedSeconds: sum(turns.map(({ timeUsedSeconds }) => timeUsedSeconds)),
    expired: turns.some(({ expired }) => expired),
    audit: turns.at(-1)?.audit ?? audit,
  }
}

export const workInImage = ({ container, workspace, minutes, limits, ...worker }: Assignment) =>
  Effect.gen(function* () {
    const [{ agent, prepared = {}, gateway }, { grant, harbor, image }] = [worker, container]
    const handout = yield* makeHandout(agent, prepared, grant.image)
    const session = yield* TimedSession.prepare({
      ...grant,
      ...handout.options,
      workspace,
      workdir: image.config.workdir,
      limits: { ...grant.limits, ...limits },
      env: {
        ...grant.env,
        EVAL_PROMPT_FILE: handout.inside.prompt,
        ...(harbor.skills && { EVAL_SKILLS_DIR: harbor.skills }),
      },
    })
    const [turns, timeline] = [new Array<Taken>(), new Array<Event>()]

    const turn = (step: Step) =>
      Effect.gen(function* () {
        yield* Effect.zipRight(writePrompt(handout, step.prompt), announce(agent))
        const reference =
          agent.kind === "reference" ? yield* container.referenceFor(step, session) : undefined
        const since = new Date().toISOString()
        const timed = yield* session.begin(minutes ?? step.minutes)
        const solve = (env: Readonly<Record<string, string>>) =>
          reference === undefined
            ? Effect.succeed(null)
            : Effect.map(
                timed.run(reference.argv, {
                  env: { ...reference.env, ...env },
                  maxOutputBytes: 0,
                  asAgent: AS_AGENT,
                }),
                Process.statusOf,
              )
        const taken = yield* takeTurn(timed, {
          ...worker,
          prompt: step.prompt,
          handout,
          env: HarborAttempt.userOf(step),
          skills: harbor.skills,
          solve,
        })
        // What the agent has left may run on for the verifier's sake, but without its model.
        yield* Effect.zipRight(gateway?.suspend ?? Effect.void, session.begin(undefined))
        turns.push(taken)
        timeline.push(...taken.timeline.filter(({ time }) => time >= since))
        return !taken.wasStopped
      })

    const failed = (reason: CannotGrade["reason"], output?: string) =>
      Effect.succeed(new CannotGrade({ reason, ...(output && { output }) }))
    let unstored: string | undefined
    const fault = yield* HarborAttempt.attempt(container, {
      shell: session,
      submission: workspace,
      isReference: agent.kind === "reference",
      turn,
    }).pipe(
      Effect.as(undefined),
      Effect.catchTags({
        NoVerdict: ({ reason, output }) => failed(reason, output),
        CannotGrade: ({ reason, output }) => failed(reason, output),
        BadLayer: ({ message }) => failed(message),
        ImageError: ({ message }) => failed((unstored = message)),
      }),
    )
    const evidence = together(
      turns.map((each) => each.evidence),
      yield* session.audit,
    )
    return {
      evidence,
      timeline,
      fault,
      unstored,
      exitStatus: turns.at(-1)?.exitStatus ?? null,
      crash: turns[0]?.crash,
    }
  }).pipe(
    Effect.scoped,
    Effect.flatMap(({ fault, unstored, ...taken }) =>
      Effect.map(conclude(taken, worker.gateway), (worked): Worked => ({
        ...worked,
        unstored,
        fault: worked.fault ?? fault,
      })),
    ),
  )
