import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { Job } from "eval-guard/Job"
import { Jobs } from "eval-guard/Jobs"
import * as Staleness from "eval-guard/Staleness"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { renderOutcome } from "../jobs.ts"
import { readingServices } from "../layers.ts"
import { define } from "../subcommand.ts"
import { columns, print, printJson, report } from "../terminal.ts"

const stateOf = ({ state, step, progress }: Job): string =>
  state === "running" && step !== null
    ? `running: ${step}${progress === null ? "" : ` (${progress}%)`}`
    : state

const renderList = (jobs: ReadonlyArray<Job>): string =>
  jobs.length === 0
    ? "There are no jobs."
    : columns([
        ["ID", "KIND", "TASK", "WORKSPACE", "STATE"],
        ...jobs.map((job) => [job.id, job.kind, job.task ?? "", job.workspace, stateOf(job)]),
      ])

const renderJob = (job: Job): string =>
  columns(
    Object.entries({
      Job: `${job.id} (${job.kind})`,
      Task: job.task,
      Workspace: job.workspace,
      State: stateOf(job),
      Created: job.createdAt,
      Ended: job.endedAt,
      Error: job.error?.message ?? null,
    }).flatMap(([label, value]) => (value === null ? [] : [[label, value]])),
  )

const show = (id: string, json: boolean) =>
  Effect.gen(function* () {
    const jobs = yield* Jobs
    const [job, outcome] = [yield* jobs.get(id), Option.getOrNull(yield* jobs.outcome(id))]
    const result = outcome && "status" in outcome ? yield* Staleness.markJob(job, outcome) : outcome
    yield* report(json, { ...job, result }, () =>
      result === null ? renderJob(job) : `${renderJob(job)}\n\n${renderOutcome(result)}`,
    )
    return 0
  })

const logs = (id: string, follow: boolean, json: boolean) =>
  Effect.gen(function* () {
    const jobs = yield* Jobs
    const followed = Stream.filterMap(jobs.follow(id), (update) =>
      update.type === "log" ? Option.some(update.text) : Option.none(),
    )
    const text = follow ? followed : jobs.log(id)
    const log = yield* json
      ? Stream.mkString(text)
      : Stream.runForEach(text, (lines) => print(lines.slice(0, -1)))
    const job = yield* jobs.get(id)
    if (json) yield* printJson({ ...job, log })
    return follow && job.state !== "succeeded" ? 1 : 0
  })

export const jobs = define({
  name: "jobs",
  inputs: {
    words: Flags.words,
    follow: Flags.toggle("follow", "With logs: go on until the job ends, and exit 1 unless it succeeded."),
    workspace: Flags.valued("workspace", "DIR", "With list: only the jobs on that folder.", Flags.Text),
    limit: Flags.limit,
    json: Flags.json,
  },
  synopsis: "[list | show ID | logs ID | cancel ID]",
  summary: "List, follow and cancel installs and evaluations.",
  details: "`show` gives a finished install's prompt, or an evaluation's result.",
  examples: ["jobs", "jobs logs 20260105093012345-3f2a --follow", "jobs cancel 20260105093012345-3f2a"],
  run: ({ words: [action = "list", id, ...extra], follow, json, ...filter }) =>
    Effect.gen(function* () {
      const service = yield* Jobs
      if (action === "list" && id === undefined)
        return yield* Effect.as(report(json, yield* service.list(filter), renderList), 0)
      if (id !== undefined && extra.length === 0) {
        if (action === "show") return yield* show(id, json)
        if (action === "logs") return yield* logs(id, follow, json)
        if (action === "cancel")
          return yield* Effect.as(report(json, yield* service.cancel(id), renderJob), 0)
      }
      return yield* new UsageError({
        message: "Give list, show ID, logs ID or cancel ID. See `eval-guard jobs --help`.",
      })
    }).pipe(Effect.provide(readingServices)),
})
