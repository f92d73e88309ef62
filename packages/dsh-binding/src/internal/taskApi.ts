/** What the page can ask about tasks: the catalog, a workspace's prompt and results, and its jobs. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as Struct from "effect/Struct"
import { Catalog } from "eval-guard/Catalog"
import type * as Job from "eval-guard/Job"
import { Jobs } from "eval-guard/Jobs"
import * as Materials from "eval-guard/Materials"
import * as Paths from "eval-guard/Paths"
import * as Refusals from "eval-guard/Refusals"
import type { Result } from "eval-guard/Result"
import * as Staleness from "eval-guard/Staleness"
import * as Summary from "eval-guard/Summary"
import * as Workspaces from "eval-guard/Workspaces"
import { basename } from "node:path"
import { endpoint, Folder, Nothing } from "./endpoint.ts"

const LOG_CHARACTERS_SHOWN = 16_000
const RESULTS_SHOWN = 10
const REFUSALS_SHOWN = 5

const present = (result: Result, workspace: string) =>
  Effect.map(
    Refusals.rank("audit" in result.provenance ? result.provenance.audit.refusals : [], [workspace]),
    (refusals) => ({
      result,
      summary: Summary.inPhrases(result),
      marks: Summary.marks(result.provenance),
      hasCaveats: Summary.caveats(result).length > 0,
      output: Summary.output(result) ?? null,
      refusals: refusals.slice(0, REFUSALS_SHOWN),
    }),
  )

const describe = (job: Job.Job) =>
  Effect.gen(function* () {
    const jobs = yield* Jobs
    const outcome = Option.getOrUndefined(yield* jobs.outcome(job.id))
    const log = yield* Stream.runFold(jobs.log(job.id), "", (tail, more) =>
      (tail + more).slice(-LOG_CHARACTERS_SHOWN),
    )
    return {
      job,
      log,
      prompt: outcome && "prompt" in outcome ? outcome.prompt : null,
      evaluation: outcome && "status" in outcome ? { result: outcome, summary: Summary.of(outcome) } : null,
    }
  })

/** The task that is installed in a folder, and the results since then, whatever later jobs did. */
const recordOf = (folder: string) =>
  Effect.gen(function* () {
    const [catalog, jobs, path] = [yield* Catalog, yield* Jobs, Paths.real(Paths.absolute(folder))]
    const reference = Option.getOrUndefined(yield* Workspaces.installation(path))?.task
    const task =
      reference === undefined
        ? undefined
        : Option.getOrUndefined(yield* Effect.option(catalog.find(reference)))
    const since = yield* Workspaces.installedAt(path)
    const evaluations = (yield* jobs.list({ workspace: path, limit: Infinity })).filter(
      ({ kind, state, createdAt }) =>
        kind === "evaluate" && state === "succeeded" && Date.parse(createdAt) >= since,
    )
    const results = yield* Effect.allSuccesses(
      evaluations.slice(0, RESULTS_SHOWN).map((job) =>
        Effect.flatten(jobs.outcome(job.id)).pipe(
          Effect.filterOrFail((outcome) => "status" in outcome),
          Effect.flatMap((result) => Staleness.markJob(job, result)),
        ),
      ),
    )
    return {
      path,
      installed:
        reference === undefined ? null : { reference, id: basename(reference), prompt: task?.prompt ?? null },
      results: yield* Effect.forEach(results, (result) => present(result, path)),
    }
  })

export const taskApi = {
  tasks: endpoint(Nothing, () =>
    Effect.map(
      Effect.flatMap(Catalog, ({ list }) => list),
      ({ tasks, problems, phrases }) => ({
        problems,
        phrases: phrases ?? problems,
        tasks: tasks.map((task) => ({
          ...Struct.pick(
            task,
            "id",
            "title",
            "description",
            "translations",
            "timeLimitMinutes",
            "timeLimitEnabled",
          ),
          choices: Materials.choices(task),
        })),
      }),
    ),
  ),
  workspace: endpoint(Schema.Struct({ workspace: Folder }), ({ workspace }) => recordOf(workspace)),
  start: endpoint(
    Schema.Struct({
      kind: Schema.Literal("install", "evaluate"),
      task: Schema.String,
      workspace: Folder,
      remote: Schema.optional(Schema.Trim),
    }),
    ({ remote, ...request }) =>
      Effect.flatMap(Jobs, ({ start }) =>
        Effect.flatMap(start({ ...request, sources: { remote } }), describe),
      ),
  ),
  "latest-job": endpoint(Schema.Struct({ workspace: Folder }), ({ workspace }) =>
    Effect.gen(function* () {
      const [job] = yield* (yield* Jobs).list({ workspace, limit: 1 })
      return job ? yield* describe(job) : null
    }),
  ),
  cancel: endpoint(Schema.Struct({ id: Schema.String }), ({ id }) =>
    Effect.flatMap(Jobs, ({ cancel }) => Effect.flatMap(cancel(id), describe)),
  ),
}

export type TaskApi = typeof taskApi
