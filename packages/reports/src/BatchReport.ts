/** A batch's summary as one HTML page, with a link to each run. */
import { figure, plural } from "@eval-guard/base/Text"
import type { Outcome, BatchSummary } from "@eval-guard/batches/BatchSummary"
import { basename } from "node:path"
import * as BatchTable from "./BatchTable.ts"
import { showGrid, showRanking } from "./internal/answer.ts"
import { chart, type Lane, scaleOf } from "./internal/charts.ts"
import { type Content, markup } from "./internal/html.ts"
import { badge, page, remark, section, table, verdictOf, warning } from "./internal/parts.ts"

const OPEN_UP_TO = 40

/** The path of a run's page, relative to the batch's page. */
export const linkTo = (run: string): string => `runs/${encodeURIComponent(run)}.html`

const showMetric = ({ rows, nameOf }: BatchTable.Table, name: string): Content => {
  const estimates = rows.flatMap((row) =>
    row.metrics.filter((each) => each.name === name).map((each) => [row, each] as const),
  )
  const lanes = estimates.map(([row, estimate]): Lane => ({
    label: nameOf(row),
    value: BatchTable.spellIn(row, estimate),
    marks: [
      { from: 0, to: estimate.mean, style: "plain" },
      ...(estimate.interval
        ? [{ from: estimate.interval[0], to: estimate.interval[1], style: "interval" } as const]
        : []),
    ],
  }))
  const scale = scaleOf(
    estimates.flatMap(([, { mean, max, interval }]) => [mean, max ?? 0].concat(interval ?? [])),
  )
  return [markup`<h3>${name}</h3>`, chart(lanes, scale, figure)]
}

const showOutcome = (
  agent: string,
  { number, run, summary, ...outcome }: Outcome,
): ReadonlyArray<Content> => [
  agent,
  number,
  badge(...verdictOf(outcome)),
  markup`<span class="prose">${summary}</span>`,
  run !== null && markup`<a href="${linkTo(run)}">${run}</a>`,
]

const showTask = (laidOut: BatchTable.Table): Content => {
  const outcomes = laidOut.rows.flatMap((row) =>
    row.outcomes.map((outcome) => showOutcome(laidOut.nameOf(row), outcome)),
  )
  return section(
    laidOut.task,
    table(laidOut.columns, laidOut.cells),
    laidOut.metrics.map((name) => showMetric(laidOut, name)),
    markup`<details ${outcomes.length <= OPEN_UP_TO && "open"}><summary>${plural(outcomes.length, "attempt")}</summary>${table(["Agent", "Attempt", "Status", "Result", "Run"], outcomes)}</details>`,
  )
}

/** A summary that an earlier release stored has no ranking. */
export const html = ({ overall = [], comparisons = [], ...rest }: BatchSummary): string => {
  const summary = { overall, comparisons, ...rest }
  return page(basename(summary.plan), [
    markup`<h1>${basename(summary.plan)}</h1>`,
    summary.notes.map(warning),
    overall.length > 0 && showRanking(summary),
    showGrid(summary, linkTo),
    remark(BatchTable.LEGEND),
    BatchTable.tables(summary).map(showTask),
  ])
}
