/** A batch's answer in words and as CSV: who did best, and whether the data can tell. */
import type { Interval } from "@eval-guard/base/Statistics"
import { count, dollars, plural } from "@eval-guard/base/Text"
import { ALPHA, type BatchSummary, type Comparison, type Overall } from "@eval-guard/batches/BatchSummary"
import { csvOf } from "./internal/csv.ts"

const rounded = (points: number): string => `${Number(points.toFixed(1))}`
const range = ([low, high]: Interval): string => `${rounded(low)} to ${rounded(high)}`

export const spell = ({ percent, interval, percentWithErrors, errors }: Overall): string =>
  (percent === null || interval === null ? "no score" : `${rounded(percent)}% (${range(interval)})`) +
  (errors === 0 ? "" : `; ${rounded(percentWithErrors ?? 0)}% with ${plural(errors, "error")} as 0`)

/** The first row is the header. Columns that would say nothing are left out. */
export const table = ({ overall }: BatchSummary): ReadonlyArray<ReadonlyArray<string>> => {
  const all: ReadonlyArray<readonly [string, (standing: Overall) => string | null]> = [
    ["Agent", ({ agent }) => agent],
    ["Model", ({ model }) => model],
    ["Passed", spell],
    ["Tasks", ({ tasks }) => count(tasks)],
    ["Errors", ({ errors }) => count(errors)],
    ["Stale", ({ stale }) => (stale === 0 ? null : count(stale))],
    ["Total cost", ({ costUsd }) => (costUsd === null ? null : dollars(costUsd))],
  ]
  const shown = all.filter(([, cell]) => overall.some((standing) => cell(standing) !== null))
  return [
    shown.map(([title]) => title),
    ...overall.map((standing) => shown.map(([, cell]) => cell(standing) ?? "-")),
  ]
}

export const sentence = ({
  agents,
  difference,
  interval: [low, high],
  p,
  tasks,
  tasksNeeded,
}: Comparison): string => {
  const [ahead, behind] = difference < 0 ? agents.toReversed() : agents
  const chance = p < 0.001 ? "p < 0.001" : `p = ${Number(p.toPrecision(2))}`
  const lead = `${rounded(Math.abs(difference))} points on ${plural(tasks, "task")} (${range(difference < 0 ? [-high, -low] : [low, high])}; ${chance})`
  if (p <= ALPHA) return `${ahead} is better than ${behind}, by ${lead}.`
  return tasksNeeded === null
    ? `The data do not tell ${ahead} and ${behind} apart: they differ by ${lead}.`
    : `The data do not tell ${ahead} and ${behind} apart: ${ahead} leads by ${lead}. It would take about ${count(tasksNeeded)} tasks to confirm such a lead.`
}

export const overallCsv = ({ overall }: BatchSummary): string =>
  csvOf(overall.map(({ interval, ...rest }) => ({ ...rest, low: interval?.[0], high: interval?.[1] })))

export const comparisonsCsv = ({ comparisons }: BatchSummary): string =>
  csvOf(
    comparisons.map(({ agents: [first, second], interval: [low, high], ...rest }) => ({
      first,
      second,
      ...rest,
      low,
      high,
    })),
  )
