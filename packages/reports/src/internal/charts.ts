/** Charts as plain elements, which follow the page's width and colours. */
import { type Content, type Html, markup } from "./html.ts"
import type { Tone } from "./parts.ts"

export interface Range {
  readonly from: number
  readonly to: number
}

/** The smallest range that holds 0 and all the values. */
export const scaleOf = (values: ReadonlyArray<number>): Range => ({
  from: values.reduce((least, value) => Math.min(least, value), 0),
  to: values.reduce((most, value) => Math.max(most, value), 0),
})

const placement = ({ from, to }: Range, scale: Range): string => {
  const percent = (value: number): number =>
    Math.min(100, Math.max(0, (100 * (value - scale.from)) / (scale.to - scale.from || 1)))
  const [left, right] = [percent(Math.min(from, to)), percent(Math.max(from, to))]
  return `left:${left.toFixed(2)}%;width:${(right - left).toFixed(2)}%`
}

export interface Mark extends Range {
  readonly style: Tone | "interval"
  /** A mark with a title is an event, which shows however short it was. */
  readonly title?: string
}

export const track = (marks: ReadonlyArray<Mark>, scale: Range): Html =>
  markup`<span class="track" aria-hidden="true">${marks.map(
    (mark) => markup`<i class="${mark.style}" style="${placement(mark, scale)}" title="${mark.title}"></i>`,
  )}</span>`

/** A number and its bar, for a table's cell. */
export const bar = (text: string, value: number, scale: Range): Html =>
  markup`<span class="measure"><span>${text}</span>${track([{ from: 0, to: value, style: "plain" }], scale)}</span>`

export interface Lane {
  readonly label: Content
  readonly marks: ReadonlyArray<Mark>
  readonly value?: string
}

/** Draws a chart of lanes that share one scale. */
export const chart = (lanes: ReadonlyArray<Lane>, scale: Range, spell: (tick: number) => string): Html => {
  const ticks = [scale.from, (scale.from + scale.to) / 2, scale.to]
  return markup`<div class="chart">${lanes.map(
    ({ label, marks, value }) => markup`<span>${label}</span>${track(marks, scale)}<span>${value}</span>`,
  )}<span></span><span class="axis">${ticks.map((tick) => markup`<span>${spell(tick)}</span>`)}</span></div>`
}

export interface Point {
  readonly label: Content
  readonly x: number
  /** This and `interval` are in percent. */
  readonly y: number
  readonly interval: Range
}

/** The points carry numbers that a list explains, since names would cover each other. */
export const scatter = (points: ReadonlyArray<Point>, spell: (tick: number) => string): Html => {
  const most = 1.1 * scaleOf(points.map(({ x }) => x)).to || 1
  const dots = points.map(({ x, y, interval: { from, to } }, index) => {
    const left = `left:${((100 * x) / most).toFixed(2)}%`
    return markup`<i style="${left};bottom:${from.toFixed(2)}%;height:${(to - from).toFixed(2)}%"></i><b style="${left};bottom:${y.toFixed(2)}%">${index + 1}</b>`
  })
  const axis = (ticks: ReadonlyArray<string>): Html =>
    markup`<span class="axis">${ticks.map((tick) => markup`<span>${tick}</span>`)}</span>`
  return markup`<div class="scatter" aria-hidden="true">${axis(["100%", "50%", "0%"])}<div>${dots}</div><span></span>${axis([0, most / 2, most].map(spell))}</div><ol>${points.map(({ label }) => markup`<li>${label}</li>`)}</ol>`
}
