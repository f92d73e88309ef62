/** The tools that run commands, in the foreground and in the background. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as Process from "eval-guard/Process"
import { Argument, described, MAX_OUTPUT_BYTES, Mistake, type Session, type Tool, tool } from "./tool.ts"

/** Many clients give up on a call after 60 seconds. */
const TIMEOUT_SECONDS = 50
const MAX_JOBS = 64

const seconds = (description: string) =>
  Schema.optional(described(Schema.Number.pipe(Schema.between(0, 86_400)), description))

const command = {
  command: described(Argument, "For bash. Each call gets a new shell, with no terminal and no input."),
  workdir: Schema.optional(described(Schema.String, "By default the workspace.")),
}
const jobId = { job_id: Schema.String }

const sections = (...parts: ReadonlyArray<string>): string =>
  parts
    .map((part) => part.replace(/\n$/, ""))
    .filter((part) => part !== "")
    .join("\n")

const render = (outcome: Process.Outcome): string =>
  sections(
    outcome.stdout.text,
    outcome.stderr.text && `[stderr]\n${outcome.stderr.text}`,
    outcome.code === 0 ? "" : `[The command ${Process.describe(outcome)}.]`,
  ) || "[No output.]"

export const bash = (session: Session): Tool =>
  tool(
    "bash",
    {
      description:
        "Runs a command and waits for it. Long output keeps its start and its end. For long work, use job_start.",
      input: Schema.Struct({
        ...command,
        timeout_seconds: seconds(`Then the command is killed. The default is ${TIMEOUT_SECONDS}.`),
      }),
    },
    ({ command: script, workdir: cwd = ".", timeout_seconds = TIMEOUT_SECONDS }) =>
      Effect.map(
        session.run(["bash", "-c", script], {
          cwd,
          timeout: timeout_seconds * 1000,
          maxOutputBytes: MAX_OUTPUT_BYTES,
        }),
        render,
      ),
  )

interface Job extends Pick<Process.Follower, "take">, Pick<Process.Process, "kill"> {
  /** This fiber ends when the job has exited and all of its output has been read. */
  readonly fiber: Fiber.RuntimeFiber<Process.Exit, unknown>
}

/** Makes the tools for background jobs. The jobs end when the scope closes. */
export const jobTools = (session: Session): Effect.Effect<ReadonlyArray<Tool>, never, Scope.Scope> =>
  Effect.map(Effect.scope, (lifetime) => {
    const jobs = new Map<string, Job>()
    let started = 0

    const start = (script: string, cwd: string) =>
      Effect.gen(function* () {
        if (jobs.size >= MAX_JOBS)
          return yield* new Mistake({ message: `There are ${MAX_JOBS} jobs. End some with job_kill.` })
        const handles = yield* Deferred.make<Omit<Job, "fiber">, { readonly message: string }>()
        const fiber = yield* Effect.gen(function* () {
          const { stdout, stderr, kill, closeInput, exit } = yield* session.spawn(["bash", "-c", script], {
            cwd,
          })
          yield* closeInput
          const { take, ended } = yield* Process.follow(Stream.merge(stdout, stderr), MAX_OUTPUT_BYTES)
          yield* Deferred.succeed(handles, { take, kill })
          return yield* Effect.zipLeft(exit, ended)
        }).pipe(
          Effect.scoped,
          Effect.tapErrorCause((cause) => Deferred.failCause(handles, cause)),
          Effect.forkIn(lifetime),
        )
        const [job, id] = [{ ...(yield* Deferred.await(handles)), fiber }, `job-${++started}`]
        jobs.set(id, job)
        return `Started ${id}.`
      })

    const find = (id: string): Effect.Effect<Job, Mistake> =>
      Effect.mapError(
        Option.fromNullable(jobs.get(id)),
        () =>
          new Mistake({
            message: `There is no ${id}. The jobs are: ${[...jobs.keys()].join(", ") || "none"}.`,
          }),
      )

    /** Reports a job's new output and its state. A job is forgotten once its end has been reported. */
    const news = (id: string, job: Job, waitSeconds: number): Effect.Effect<string> =>
      Effect.gen(function* () {
        yield* Effect.timeoutOption(Fiber.await(job.fiber), waitSeconds * 1000)
        const hasEnded = Option.isSome(yield* Fiber.poll(job.fiber))
        if (hasEnded) jobs.delete(id)
        const state = hasEnded ? Process.describe(yield* Effect.orDie(Fiber.join(job.fiber))) : "is running"
        return sections((yield* job.take).text, `[${id} ${state}.]`)
      })

    return [
      tool(
        "job_start",
        {
          description: "Starts a command in the background, and returns its id.",
          input: Schema.Struct(command),
        },
        ({ command: script, workdir = "." }) => start(script, workdir),
      ),
      tool(
        "job_output",
        {
          description: "Returns what a job has printed since the last call, and whether it has ended.",
          input: Schema.Struct({
            ...jobId,
            wait_seconds: seconds(`How long to wait for its end. The default is ${TIMEOUT_SECONDS}.`),
          }),
          isReadOnly: true,
        },
        ({ job_id: id, wait_seconds = TIMEOUT_SECONDS }) =>
          Effect.flatMap(find(id), (job) => news(id, job, wait_seconds)),
      ),
      tool("job_kill", { description: "Ends a job.", input: Schema.Struct(jobId) }, ({ job_id: id }) =>
        Effect.flatMap(find(id), (job) =>
          Effect.zipRight(job.kill("SIGKILL"), news(id, job, TIMEOUT_SECONDS)),
        ),
      ),
    ]
  })
