/** A result's figures and tables. */
import { figure } from "@eval-guard/base/Text"
import type { Table } from "@eval-guard/evaluators/Layout"
import { fullMarks, type Marks, type Result } from "@eval-guard/evaluators/Result"
import * as Summary from "@eval-guard/evaluators/Summary"
import { bar, chart, scaleOf } from "./charts.ts"
import { type Content, markup } from "./html.ts"
import { cards, printed, table, warning } from "./parts.ts"

const numberIn = (cell: string | undefined): number => Number.parseFloat(cell?.replaceAll(",", "") ?? "")

const withBars = ({ title, columns, charts = [], rows }: Table): Content => {
  const scales = columns.map((name) => {
    const cells = charts
      .find((group) => group.includes(name))
      ?.flatMap((other) => rows.map((row) => row[columns.indexOf(other)]))
    if (cells === undefined) return undefined
    return scaleOf(
      cells.some((cell) => cell?.endsWith("%")) ? [100] : cells.map(numberIn).filter(Number.isFinite),
    )
  })
  const charted = (cell: string, column: number): Content => {
    const [scale, value] = [scales[column], numberIn(cell)]
    return scale === undefined || !Number.isFinite(value) ? cell : bar(cell, value, scale)
  }
  return [
    markup`<h3>${title}</h3>`,
    table(
      columns,
      rows.map((row) => row.map(charted)),
    ),
  ]
}

const shares = ({ metrics }: Marks, { threshold }: Result): Content => {
  const lanes = metrics.flatMap((metric) => {
    const [{ name, value }, max] = [metric, fullMarks([metric], threshold)]
    if (max === null) return []
    const marks = [{ from: 0, to: (100 * value) / max, style: "plain" } as const]
    return [{ label: name, marks, value: `${figure(value)} of ${max}` }]
  })
  return lanes.length > 0 && chart(lanes, scaleOf([100]), (tick) => `${tick}%`)
}

export const showResult = (result: Result, marks: Marks | null): Content => {
  const [{ figures, tables, notes }, output] = [Summary.of(result), Summary.output(result)]
  return [
    figures.length > 0 && cards(figures.map(({ label, value }) => [label, value])),
    notes.map(warning),
    output !== undefined && [markup`<h3>The last lines of grading</h3>`, printed(output)],
    marks && shares(marks, result),
    tables.map(withBars),
  ]
}
