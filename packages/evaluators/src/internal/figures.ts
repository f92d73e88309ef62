/** Numbers and lists, as summaries show them. */
import type { Text } from "@eval-guard/base/Phrase"
import { say } from "./phrases.ts"

const MAX_LISTED = 6

/** Formats a percentage rounded down, so that only a perfect score shows as 100%. */
export const percent = (value: number): string => `${(Math.floor(value * 100 + 1e-9) / 100).toFixed(2)}%`

export const figure = (value: number | null): string => {
  if (value === null) return "-"
  if (value === 0) return "0"
  if (value < 0.001 || value >= 1e6) return value.toExponential(1)
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3)
}

export const abridged = (sentences: ReadonlyArray<Text>, things: Text): ReadonlyArray<Text> =>
  sentences.length <= MAX_LISTED
    ? sentences
    : [...sentences.slice(0, MAX_LISTED), say.moreInJson({ count: sentences.length - MAX_LISTED, things })]
