/** Sets of times. An agent decides how many spans there are, so nothing here compares each with each. */
import type { Span } from "@eval-guard/core/Activity"

/** Gives the same times as spans that are in order and do not overlap. */
export const union = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const joined: Array<Span> = []
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    const last = joined.at(-1)
    if (last === undefined || span.from > last.to) joined.push(span)
    else joined[joined.length - 1] = { from: last.from, to: Math.max(last.to, span.to) }
  }
  return joined
}

/** Finds the first span of a union that ends at this time or later. */
const indexAt = (spans: ReadonlyArray<Span>, time: number): number => {
  let [low, high] = [0, spans.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((spans[middle]?.to ?? Infinity) < time) low = middle + 1
    else high = middle
  }
  return low
}

/** The spans of a union that share a time with `window`. */
export const touching = (spans: ReadonlyArray<Span>, window: Span): ReadonlyArray<Span> =>
  spans
    .slice(indexAt(spans, window.from), indexAt(spans, window.to) + 1)
    .filter(({ from }) => from <= window.to)

/** The times of a union that lie within `window`. */
export const within = (spans: ReadonlyArray<Span>, window: Span): ReadonlyArray<Span> =>
  touching(spans, window).map(({ from, to }) => ({
    from: Math.max(from, window.from),
    to: Math.min(to, window.to),
  }))
