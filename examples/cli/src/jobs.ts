/** Runs a request as a job, and shows jobs. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Job from "eval-guard/Job"
import { Jobs } from "eval-guard/Jobs"
import type { Failure } from "./failure.ts"
import { exitStatusOf, renderResult } from "./results.ts"
import * as Signals from "./signals.ts"
import { report, tell } from "./terminal.ts"

export const renderOutcome = (outcome: Job.Outcome): string =>
  "prompt" in outcome ? outcome.prompt : renderResult(outcome)

const failureOf = ({ id, state, error }: Job.Job): Failure =>
  error === null
    ? { _tag: "JobStopped", message: `The job ${id} was ${state}.` }
    : { _tag: error.type, message: error.message }

const detached = (request: Job.Request, json: boolean): Effect.Effect<number, Failure, Jobs> =>
  Effect.gen(function* () {
    const job = yield* (yield* Jobs).start(request)
    if (Job.isOver(job) && job.state !== "succeeded") return yield* Effect.fail(failureOf(job))
    yield* tell(`Follow it with: eval-guard jobs logs ${job.id} --follow`)
    return yield* Effect.as(
      report(json, job, ({ id }) => id),
      0,
    )
  })

const attached = (request: Job.Request, json: boolean): Effect.Effect<number, Failure, Jobs> =>
  Effect.gen(function* () {
    const jobs = yield* Jobs
    // Ctrl-C cancels the job. A terminal that closes does not.
    yield* Signals.divert(["SIGHUP"], () => {})
    const job = yield* jobs.run(request)
    const outcome = Option.getOrUndefined(yield* jobs.outcome(job.id))
    if (outcome === undefined) return yield* Effect.fail(failureOf(job))
    if ("prompt" in outcome) yield* tell(`Installed ${outcome.task} in ${outcome.workspace}.`)
    yield* report(json, outcome, renderOutcome)
    return "prompt" in outcome ? 0 : exitStatusOf(outcome)
  }).pipe(Effect.scoped)

/** Runs a request as a job, attached or detached, and succeeds with the exit status. */
export const submit = (
  request: Job.Request,
  { detach, json }: { readonly detach: boolean; readonly json: boolean },
): Effect.Effect<number, Failure, Jobs> => (detach ? detached(request, json) : attached(request, json))
