/** A batch's summary as cells: worded for people, and as CSV. */
import { count, dollars, duration, figure, plural } from "@eval-guard/base/Text"
import { differIn, type Estimate, type Row, type BatchSummary } from "@eval-guard/batches/BatchSummary"
import * as Arr from "effect/Array"
import * as Struct from "effect/Struct"
import { csvOf } from "./internal/csv.ts"

export const spell = ({ mean, interval }: Estimate): string =>
  interval === null ? figure(mean) : `${figure(mean)} (${figure(interval[0])} to ${figure(interval[1])})`

const withErrors = ({ errors }: Row, value: string): string =>
  errors === 0 ? "" : `; ${value} with ${plural(errors, "error")} as 0`

/** Also gives the mean with the row's errors, where it has any. */
export const spellIn = (row: Row, estimate: Estimate): string =>
  spell(estimate) + withErrors(row, figure(estimate.meanWithErrors))

export interface Table {
  readonly task: string
  readonly rows: ReadonlyArray<Row>
  readonly metrics: ReadonlyArray<string>
  /** Labels a row with its agent, and with the task's version or the hardware where rows differ in those. */
  readonly nameOf: (row: Row) => string
  readonly columns: ReadonlyArray<string>
  readonly cells: ReadonlyArray<ReadonlyArray<string>>
}

const tableOf = (rows: Arr.NonEmptyReadonlyArray<Row>): Table => {
  const nameOf = ({ agent, taskHash, hardware }: Row): string =>
    [
      agent,
      differIn(rows, "taskHash") && taskHash && `task ${taskHash.slice(0, 8)}`,
      differIn(rows, "hardware") && hardware,
    ]
      .filter(Boolean)
      .join(", ")
  const metrics = Arr.dedupe(rows.flatMap((row) => row.metrics.map(({ name }) => name)))
  const ks = Arr.dedupe([1, Math.max(1, ...rows.flatMap(({ passAtK }) => passAtK.map(({ k }) => k)))])

  type Column = readonly [title: string, cell: (row: Row) => string | undefined]
  const always = (title: string, cell: (row: Row) => number): Column => [title, (row) => count(cell(row))]
  const ifAny = (title: string, cell: (row: Row) => number): ReadonlyArray<Column> =>
    rows.some(cell) ? [always(title, cell)] : []
  const all: ReadonlyArray<Column> = [
    ["Agent", nameOf],
    always("Attempts", ({ attempts }) => attempts),
    ...metrics.map((name): Column => [
      name,
      (row) => row.metrics.filter((each) => each.name === name).map((each) => spellIn(row, each))[0],
    ]),
    ...ks.map((k): Column => [
      `pass@${k}`,
      (row) =>
        row.passAtK
          .filter((each) => each.k === k)
          .map(
            ({ percent, percentWithErrors }) =>
              `${figure(percent)}%${withErrors(row, `${figure(percentWithErrors)}%`)}`,
          )[0],
    ]),
    ...ifAny("Broken", ({ broken }) => broken),
    ...ifAny("Stale", ({ stale }) => stale),
    always("Expired", ({ expired }) => expired),
    ...ifAny("At a limit", ({ limited }) => limited),
    ...ifAny("At a budget", ({ atBudget }) => atBudget),
    always("Refusals", ({ refusals }) => refusals),
    ["Time", ({ meanSeconds }) => (meanSeconds === null ? undefined : duration(meanSeconds))],
    [
      "Tokens in/out",
      ({ meanInputTokens: input, meanOutputTokens: output }) =>
        input === null || output === null ? undefined : `${count(input)}/${count(output)}`,
    ],
    ["Cost", ({ meanCostUsd }) => (meanCostUsd === null ? undefined : dollars(meanCostUsd))],
    [
      "Lost to rate limits",
      ({ rateLimitSeconds }) => (rateLimitSeconds > 0 ? duration(rateLimitSeconds) : undefined),
    ],
    always("Errors", ({ errors }) => errors),
    ...ifAny("Failed tries", ({ failedTries }) => failedTries),
    ...ifAny("Pending", ({ pending }) => pending),
  ]
  const shown = all.filter(([, cell]) => rows.some((row) => cell(row) !== undefined))
  return {
    task: rows[0].task,
    rows,
    metrics,
    nameOf,
    columns: shown.map(([title]) => title),
    cells: rows.map((row) => shown.map(([, cell]) => cell(row) ?? "-")),
  }
}

export const LEGEND =
  "Scores are means with their 95% interval. Time, tokens and cost are means. A broken submission or a missing metric counts as 0. An error is left out, and then also shown counted as 0."

/** Makes one table for each task. Columns that would say nothing are left out. */
export const tables = ({ rows }: BatchSummary): ReadonlyArray<Table> =>
  Arr.isNonEmptyReadonlyArray(rows) ? Arr.groupWith(rows, (a, b) => a.task === b.task).map(tableOf) : []

/** These come last, so that the others keep their positions. */
const LATER_COLUMNS = ["stale", "limited", "atBudget", "costUsd", "meanCostUsd", "rateLimitSeconds"] as const

/** Writes one CSV line for each metric of each row. pass@k counts as a metric here. */
export const csv = ({ rows }: BatchSummary): string => {
  const lines = rows.flatMap(({ task, agent, taskHash, hardware, attempts, metrics, passAtK, ...counts }) => {
    const scores = [
      ...metrics.map(
        ({ name, mean, meanWithErrors, interval }) =>
          [name, mean, meanWithErrors, interval?.[0], interval?.[1]] as const,
      ),
      ...passAtK.map(
        ({ k, percent, percentWithErrors }) => [`pass@${k}`, percent, percentWithErrors] as const,
      ),
    ]
    return (scores.length > 0 ? scores : [[] as const]).map(([metric, mean, meanWithErrors, low, high]) => ({
      task,
      agent,
      metric,
      mean,
      low,
      high,
      attempts,
      ...Struct.omit(counts, "outcomes", ...LATER_COLUMNS),
      taskHash,
      hardware,
      meanWithErrors,
      ...Struct.pick(counts, ...LATER_COLUMNS),
    }))
  })
  return csvOf(lines)
}
