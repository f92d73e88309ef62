/** The opening of a batch's page: the ranking, each pair, and a grid that leads to every attempt. */
import { sum } from "@eval-guard/base/Statistics"
import { dollars } from "@eval-guard/base/Text"
import type { BatchSummary, Outcome, Row } from "@eval-guard/batches/BatchSummary"
import * as Arr from "effect/Array"
import * as Ranking from "../Ranking.ts"
import { chart, type Lane, type Point, scaleOf, scatter } from "./charts.ts"
import { type Content, markup } from "./html.ts"
import { remark, section, table, verdictOf } from "./parts.ts"

export const showRanking = (summary: BatchSummary): Content => {
  const [[columns = [], ...cells], { overall, comparisons }] = [Ranking.table(summary), summary]
  const lanes = overall.map((standing): Lane => {
    const { agent, percent, interval } = standing
    const marks: Lane["marks"] =
      interval === null
        ? []
        : [
            { from: 0, to: percent ?? 0, style: "plain" },
            { from: interval[0], to: interval[1], style: "interval" },
          ]
    return { label: agent, marks, value: Ranking.spell(standing) }
  })
  return section(
    "Ranking",
    chart(lanes, scaleOf([100]), (tick) => `${tick}%`),
    markup`<ul>${comparisons.map((each) => markup`<li>${Ranking.sentence(each)}</li>`)}</ul>`,
    table(columns, cells),
    remark(
      "Each figure is the mean over tasks of the share of attempts that passed, with its 95% interval. Pairs are compared on the tasks that both have.",
    ),
  )
}

/** Costs are for each attempt, since errors leave agents with different numbers of them. */
export const showCosts = ({ overall, rows }: BatchSummary): Content => {
  const points = overall.flatMap((standing): ReadonlyArray<Point> => {
    const { agent, percent, interval, costUsd } = standing
    const own = rows.filter((row) => row.agent === agent && row.passAtK.length > 0)
    if (percent === null || interval === null || costUsd === null) return []
    const x = sum(own.map((row) => row.costUsd ?? 0)) / sum(own.map(({ attempts }) => attempts))
    const label = `${agent}: ${Ranking.spell(standing)}, at ${dollars(x)} for each attempt`
    return [{ label, x, y: percent, interval: { from: interval[0], to: interval[1] } }]
  })
  const unpriced = overall.filter(({ costUsd }) => costUsd === null).map(({ agent }) => agent)
  return (
    points.length > 0 &&
    section(
      "Score against cost",
      scatter(points, dollars),
      unpriced.length > 0 && remark(`No cost is known for ${unpriced.join(", ")}.`),
    )
  )
}

export const showGrid = ({ rows, overall }: BatchSummary, linkTo: (run: string) => string): Content => {
  const agents = Arr.dedupe([...overall, ...rows].map(({ agent }) => agent))
  const showAttempt = (outcome: Outcome): Content => {
    const [[word, tone], { run, summary, marks = [] }] = [verdictOf(outcome), outcome]
    const text = [word, ...marks].join(", ")
    return run === null
      ? markup`<span class="badge ${tone}">${text}</span> `
      : markup`<a class="badge ${tone}" href="${linkTo(run)}" title="${summary}">${text}</a> `
  }
  const cellOf = (own: ReadonlyArray<Row>, agent: string): Content =>
    markup`<span class="attempts">${own.filter((row) => row.agent === agent).flatMap(({ outcomes }) => outcomes.map(showAttempt))}</span>`
  const tasks = Arr.isNonEmptyReadonlyArray(rows) ? Arr.groupWith(rows, (a, b) => a.task === b.task) : []
  return section(
    "Every attempt",
    table(
      ["Task", ...agents],
      tasks.map((own) => [own[0].task, ...agents.map((agent) => cellOf(own, agent))]),
    ),
  )
}
