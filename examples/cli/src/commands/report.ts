import * as Effect from "effect/Effect"
import * as RunReport from "eval-guard/RunReport"
import * as Runs from "eval-guard/Runs"
import * as Staleness from "eval-guard/Staleness"
import * as Flags from "../flags.ts"
import { readingServices } from "../layers.ts"
import { writeOutput } from "../output.ts"
import { define } from "../subcommand.ts"
import * as Terminal from "../terminal.ts"

export const report = define({
  name: "report",
  inputs: {
    reference: Flags.nonEmpty("RUN"),
    output: Flags.valued("output", "FILE", "By default run-ID.html, in this folder.", Flags.Text),
    json: Flags.json,
  },
  synopsis: "RUN",
  summary: "Write one HTML page with a run's result, timeline, diff and provenance.",
  details: "RUN is an id, the end of one, or `last`. The page needs no network and runs no script.",
  examples: ["report last", "report 20260105093012345-3f2a9c --output ~/report.html"],
  run: ({ reference, output, json }) =>
    Effect.gen(function* () {
      const runs = yield* Runs.Runs
      const run = yield* Effect.flatMap(runs.find(reference), Staleness.markRun)
      const path = yield* writeOutput(
        output ?? `run-${run.id}.html`,
        RunReport.html(run, yield* runs.details(run.id)),
      )
      yield* Terminal.report(json, { run: run.id, path }, () => path)
      return 0
    }).pipe(Effect.provide(readingServices)),
})
