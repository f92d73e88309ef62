import * as Effect from "effect/Effect"
import { inEnglish } from "eval-guard/Phrase"
import { nameOf } from "eval-guard/Run"
import * as RunFacts from "eval-guard/RunFacts"
import { Runner } from "eval-guard/Runner"
import { type Listed, Runs } from "eval-guard/Runs"
import * as Staleness from "eval-guard/Staleness"
import * as Summary from "eval-guard/Summary"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { readingServices, services } from "../layers.ts"
import { exitStatusOf, factsOf, renderResult, renderRun } from "../results.ts"
import { define } from "../subcommand.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, report, tell } from "../terminal.ts"

const clip = (text: string, width: number): string =>
  text.length > width ? `${text.slice(0, width - 1)}…` : text

const rowOf = (
  { id, startedAt, task, agent, model, work, usage, result, state }: Listed,
  withCost: boolean,
): ReadonlyArray<string> => {
  const marks = work === null ? undefined : Summary.marks(work)
  return [
    id,
    startedAt.slice(0, 16).replace("T", " "),
    task,
    agent.kind === "installed" ? clip(`${agent.name}, ${model}`, 40) : clip(model ?? nameOf(agent), 24),
    ...[marks?.guard, marks?.time, marks?.refusals].map((mark) => inEnglish(mark?.value ?? "")),
    ...(withCost ? [`${RunFacts.cost(usage)}${work?.budgetReached ? ", at its budget" : ""}`] : []),
    result === null ? state : clip(Summary.line(result), 70),
  ]
}

const renderList = (runs: ReadonlyArray<Listed>): string => {
  const withCost = runs.some(({ usage }) => usage?.costUsd !== undefined)
  return runs.length === 0
    ? "There are no runs."
    : columns([
        [
          "ID",
          "STARTED (UTC)",
          "TASK",
          "AGENT",
          "GUARD",
          "TIME",
          "REFUSALS",
          ...(withCost ? ["COST"] : []),
          "RESULT",
        ],
        ...runs.map((run) => rowOf(run, withCost)),
      ])
}

const show = (reference: string, json: boolean) =>
  Effect.gen(function* () {
    const runs = yield* Runs
    const run = yield* Effect.flatMap(runs.find(reference), Staleness.markRun)
    const folder = runs.folder(run.id)
    const facts = [...factsOf(run), ["Stored in", folder] as const]
    yield* report(json, { ...run, folder, ...(json && (yield* runs.details(run.id))) }, () =>
      run.result === null
        ? `${run.task}: ${run.state}\n\n${columns([["Run", run.id], ...facts])}`
        : renderResult(run.result, facts),
    )
    return 0
  })

export const runs = define({
  name: "runs",
  inputs: {
    words: Flags.words,
    task: Flags.valued(
      "task",
      "TASK",
      "With list: only this task's runs. With regrade: where the task is now.",
      Flags.Text,
    ),
    limit: Flags.limit,
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "[list | show RUN | regrade RUN]",
  summary: "List stored runs, show one, or grade its snapshot again.",
  details: "RUN is an id, the end of one, or `last`. Regrading keeps the earlier result beside the new one.",
  examples: ["runs", "runs show last --json", "runs regrade 20260105093012345-3f2a9c"],
  run: ({ words: [action = "list", reference, ...extra], task, limit, sources, backend, json }) =>
    Effect.gen(function* () {
      const stored = yield* Runs
      if (action === "list" && reference === undefined)
        return yield* Effect.as(
          report(json, yield* Effect.flatMap(stored.list({ task, limit }), Staleness.markRuns), renderList),
          0,
        )
      if (reference === undefined || extra.length > 0 || (action !== "show" && action !== "regrade"))
        return yield* new UsageError({
          message: "Give list, show RUN or regrade RUN. See `eval-guard runs --help`.",
        })
      if (action === "show") return yield* show(reference, json)

      const { id, result: earlier } = yield* Effect.flatMap(stored.find(reference), Staleness.markRun)
      const { run, result } = yield* (yield* Runner).grade(id, { task, sources })
      if (earlier !== null)
        yield* tell(
          `${earlier.stale ? "The task has changed. " : ""}The result before: ${Summary.line({ ...earlier, stale: false })}`,
        )
      yield* report(json, result, () => `\n${renderRun(run, result)}`)
      return exitStatusOf(result)
    }).pipe(Effect.provide(action === "regrade" ? services(backend) : readingServices)),
})
