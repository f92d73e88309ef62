import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Batch from "eval-guard/Batch"
import * as BatchReport from "eval-guard/BatchReport"
import type { BatchSummary } from "eval-guard/BatchSummary"
import * as BatchTable from "eval-guard/BatchTable"
import * as Plan from "eval-guard/Plan"
import * as Ranking from "eval-guard/Ranking"
import * as RunReport from "eval-guard/RunReport"
import { Runs } from "eval-guard/Runs"
import { basename, join } from "node:path"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import { writeOutput } from "../output.ts"
import { concurrency, queue } from "../queueFlags.ts"
import { define } from "../subcommand.ts"
import { columns, printExactly, report, tell } from "../terminal.ts"
import { HARNESSES } from "../workers.ts"

const onQueue = (address: string) =>
  Layer.unwrapEffect(Effect.promise(async () => (await import("eval-guard/QueueExecutor")).layer(address)))

const render = (summary: BatchSummary): string =>
  [
    ...BatchTable.tables(summary).map(
      (table) => `${table.task}\n${columns([table.columns, ...table.cells], "  ")}`,
    ),
    [...summary.notes, BatchTable.LEGEND].join("\n"),
    ...(summary.overall.length === 0 ? [] : [`Over all tasks\n${columns(Ranking.table(summary), "  ")}`]),
    ...(summary.comparisons.length === 0 ? [] : [summary.comparisons.map(Ranking.sentence).join("\n")]),
  ].join("\n\n")

/** Writes the report's files into `folder`, and returns the path of its index page. */
const writeReport = (summary: BatchSummary, folder: string) =>
  Effect.gen(function* () {
    const runs = yield* Runs
    const back = { title: basename(summary.plan), href: "../index.html" }
    for (const { agent, outcomes } of summary.rows) {
      for (const { run: id, number: attempt, marks } of outcomes) {
        if (id === null) continue
        const run = yield* runs.get(id)
        const result = run.result && { ...run.result, stale: marks?.includes("stale") === true }
        const page = RunReport.html({ ...run, result }, yield* runs.details(id), { agent, attempt, back })
        yield* writeOutput(join(folder, BatchReport.linkTo(id)), page)
      }
    }
    yield* writeOutput(join(folder, "summary.json"), `${JSON.stringify(summary, null, 2)}\n`)
    const sheets = {
      summary: BatchTable.csv,
      overall: Ranking.overallCsv,
      comparisons: Ranking.comparisonsCsv,
    }
    // Without the byte order mark, Excel misreads all that is not ASCII.
    for (const [name, csv] of Object.entries(sheets))
      yield* writeOutput(join(folder, `${name}.csv`), `\uFEFF${csv(summary)}`)
    return yield* writeOutput(join(folder, "index.html"), BatchReport.html(summary))
  })

export const batch = define({
  name: "batch",
  inputs: {
    file: Flags.nonEmpty("PLAN"),
    concurrency,
    queue,
    retryErrors: Flags.toggle("retry-errors", "Give attempts that ended in an error their retries again."),
    onlySummary: Flags.toggle("summary", "Run nothing, and show what is stored."),
    output: Flags.valued(
      "output",
      "DIR",
      "For the HTML report, the JSON and the CSV. By default in the state folder.",
      Flags.Text,
    ),
    backend: Flags.backend,
    csv: Flags.toggle("csv", "Print the summary as CSV."),
    json: Flags.json,
  },
  synopsis: "PLAN",
  summary: "Run tasks x agents x attempts from a TOML plan, and summarise them.",
  details: "Running it again goes on where it stopped. Exits 1 if an attempt ended in an error.",
  examples: [
    "batch plan.toml --output report",
    "batch plan.toml --queue redis://localhost:6379",
    "batch plan.toml --summary --csv",
  ],
  run: ({ file, retryErrors, onlySummary, output, backend, csv, json, ...place }) =>
    Effect.gen(function* () {
      if (csv && json)
        return yield* new UsageError({ message: "Give --csv or --json. --output writes both." })
      if (place.queue !== undefined && place.concurrency !== undefined)
        return yield* new UsageError({ message: "With a queue, each worker sets its own --concurrency." })
      const plan = yield* Plan.read(file, HARNESSES)
      if (!onlySummary) {
        const running = Batch.run(
          { ...plan, concurrency: place.concurrency ?? plan.concurrency },
          { retryErrors },
        )
        yield* place.queue === undefined ? running : Effect.provide(running, onQueue(place.queue))
      }
      const summary = yield* Batch.summary(plan)
      yield* csv ? printExactly(BatchTable.csv(summary)) : report(json, summary, render)
      yield* tell(
        `Report: ${yield* writeReport(summary, output ?? join(yield* Batch.folderOf(plan), "report"))}`,
      )
      return summary.rows.some(({ errors }) => errors > 0) ? 1 : 0
    }).pipe(Effect.provide(services(backend))),
})
