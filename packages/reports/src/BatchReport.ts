/** A batch's summary as one HTML page, with a link to each run. */
import { figure } from "@eval-guard/base/Text"
import type { BatchSummary } from "@eval-guard/batches/BatchSummary"
import { basename } from "node:path"
import * as BatchTable from "./BatchTable.ts"
import { showCosts, showGrid, showRanking } from "./internal/answer.ts"
import { chart, type Lane, scaleOf } from "./internal/charts.ts"
import { type Content, markup } from "./internal/html.ts"
import { folded, page, remark, section, table, warning } from "./internal/parts.ts"

const OPEN_UP_TO_TASKS = 12
/** With a table and a chart for each of more tasks, the page would take seconds to open. */
const MAX_TASKS_IN_DETAIL = 200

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
  return [markup`<h4>${name}</h4>`, chart(lanes, scale, figure)]
}

/** The grid leads to each attempt, so only those that it cannot explain are listed here. */
const showTask = (laidOut: BatchTable.Table, isOpen: boolean): Content =>
  folded(
    markup`<h3>${laidOut.task}</h3>`,
    isOpen,
    table(laidOut.columns, laidOut.cells),
    laidOut.metrics.map((name) => showMetric(laidOut, name)),
    laidOut.rows.flatMap((row) =>
      row.outcomes
        .filter(({ status, summary }) => (status === "error" || status === "pending") && summary !== "")
        .map(({ number, summary }) => warning(`${laidOut.nameOf(row)}, attempt ${number}: ${summary}`)),
    ),
  )

/** A summary that an earlier release stored has no ranking. */
export const html = ({ overall = [], comparisons = [], ...rest }: BatchSummary): string => {
  const summary = { overall, comparisons, ...rest }
  const tasks = BatchTable.tables(summary)
  return page(basename(summary.plan), [
    markup`<h1>${basename(summary.plan)}</h1>`,
    summary.notes.map(warning),
    overall.length > 0 && showRanking(summary),
    showCosts(summary),
    showGrid(summary, linkTo),
    section(
      "Task by task",
      tasks.length > MAX_TASKS_IN_DETAIL
        ? remark("For so many tasks, these figures are only in summary.csv and summary.json.")
        : [remark(BatchTable.LEGEND), tasks.map((task) => showTask(task, tasks.length <= OPEN_UP_TO_TASKS))],
    ),
  ])
}
