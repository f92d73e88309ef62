import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Catalog } from "eval-guard/Catalog"
import * as Paths from "eval-guard/Paths"
import * as Ranking from "eval-guard/Ranking"
import * as Suite from "eval-guard/Suite"
import { plural } from "eval-guard/Text"
import * as Verification from "eval-guard/Verification"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import { gradingsAtOnce } from "../queueFlags.ts"
import { define } from "../subcommand.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, report } from "../terminal.ts"

const OUTCOMES = { different: "DIFFERENT", unchecked: "NOT CHECKED", notGradedAgain: "not graded again" }

const render = ({ passed, digest, runs, differences, summary }: Verification.Verification): string => {
  const rows = runs.flatMap(({ run, task, outcome, detail }) =>
    outcome === "same" ? [] : [[OUTCOMES[outcome], run, task, detail]],
  )
  const same = `${runs.length - rows.length} of ${plural(runs.length, "run")} got the same score again.`
  return [
    passed && summary && summary.overall.length > 0 ? columns(Ranking.table(summary)) : "",
    passed && summary ? [...summary.comparisons.map(Ranking.sentence), ...summary.notes].join("\n") : "",
    columns(rows),
    differences.join("\n"),
    passed
      ? `Verified. ${same}${rows.length > 0 ? " The others were checked by hash alone." : ""}\nThe digest is ${digest}.`
      : `Not verified.${runs.length > 0 ? ` ${same}` : ""}`,
  ]
    .filter((part) => part !== "")
    .join("\n\n")
}

export const verify = define({
  name: "verify",
  inputs: {
    file: Flags.nonEmpty("FILE"),
    tasks: Flags.repeated(
      "tasks",
      "SUITE",
      "A suite or a task here, where the export leaves its tasks out.",
      Flags.Text,
    ),
    allowPackages: Flags.toggle(
      "allow-packages",
      "Let the export's tasks install Python packages on this machine.",
    ),
    concurrency: gradingsAtOnce,
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "FILE",
  summary: "Check an export: its hashes, each score, and the summary.",
  details:
    "Exits 1 on any difference, and where a run could not be graded here. It does not show who wrote the work.",
  examples: ["verify results.tar.gz", "verify results.tar.gz --tasks polyglot-python"],
  run: ({ file, tasks, backend, json, ...options }) =>
    Effect.gen(function* () {
      const folders = yield* Effect.forEach(tasks, (reference) =>
        Effect.flatMap(Suite.find(reference, options), (found) =>
          Option.isSome(found)
            ? Effect.succeed(found.value)
            : Effect.as(
                Effect.flatMap(Catalog, ({ find }) => find(reference)),
                [Paths.absolute(reference)],
              ),
        ),
      )
      const verification = yield* Verification.verify(file, { ...options, tasks: folders.flat() })
      yield* report(json, verification, render)
      return verification.passed ? 0 : 1
    }).pipe(Effect.scoped, Effect.provide(services(backend))),
})
