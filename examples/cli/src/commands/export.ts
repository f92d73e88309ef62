import * as Effect from "effect/Effect"
import * as Export from "eval-guard/Export"
import * as HarborJob from "eval-guard/HarborJob"
import * as Paths from "eval-guard/Paths"
import * as Plan from "eval-guard/Plan"
import { plural } from "eval-guard/Text"
import { existsSync } from "node:fs"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import { define } from "../subcommand.ts"
import { report } from "../terminal.ts"
import { HARNESSES } from "../workers.ts"

const render = ({ path, digest, runs, tasks, pending }: Export.Exported): string =>
  `Wrote ${plural(runs, "run")} and ${plural(tasks, "task")} to ${path}.${pending > 0 ? ` It lacks ${plural(pending, "attempt")} that the batch has not finished.` : ""}\nIts digest is ${digest}.`

export const exportCommand = define({
  name: "export",
  inputs: {
    reference: Flags.nonEmpty("RUN|PLAN"),
    output: Flags.valued(
      "output",
      "FILE",
      "The tar.gz to write. With --harbor, a folder of jobs.",
      Flags.Text,
    ),
    withoutTasks: Flags.toggle("no-tasks", "Leave out the tasks, with their hidden tests and solutions."),
    harbor: Flags.toggle("harbor", "Write a plan's batch as a job that `harbor view` opens."),
    json: Flags.json,
  },
  synopsis: "(RUN | PLAN) --output FILE",
  summary: "Write a run or a batch as one file, which others can verify.",
  details: "It holds each run's folder as it is stored, with the transcript and the paths of this machine.",
  examples: [
    "export plan.toml --output results.tar.gz",
    "export last --no-tasks --output run.tar.gz",
    "export plan.toml --harbor --output jobs",
  ],
  run: ({ reference, output, withoutTasks, harbor, json }) =>
    Effect.gen(function* () {
      const isPlan =
        /\.toml$/i.test(reference) || (reference !== "last" && existsSync(Paths.absolute(reference)))
      if (output === undefined)
        return yield* new UsageError({ message: "Say where to write it, with --output." })
      if (harbor && !isPlan) return yield* new UsageError({ message: "--harbor takes a plan." })
      const [plan, options] = [
        isPlan && (yield* Plan.read(reference, HARNESSES)),
        { output, withTasks: !withoutTasks },
      ]
      if (plan && harbor) {
        const job = yield* HarborJob.write(plan, output)
        yield* report(json, job, ({ path, trials }) => `Wrote ${plural(trials, "trial")} to ${path}.`)
      } else
        yield* report(
          json,
          yield* plan ? Export.batch(plan, options) : Export.run(reference, options),
          render,
        )
      return 0
    }).pipe(Effect.provide(services())),
})
