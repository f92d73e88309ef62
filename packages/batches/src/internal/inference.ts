/** What a sample of tasks says about all such tasks. Each value is one task's. */
import {
  criticalT,
  type Interval,
  mean,
  squaredDeviations,
  sum,
  tailOfT,
  wilson,
} from "@eval-guard/base/Statistics"

/** So many imagined values of the widest spread keep a few that agree from seeming certain. */
const IMAGINED = 2

/**
 * A 95% interval for the mean of values from 0 to 1. It is Wilson's where each is 0 or 1, and narrower by as much as
 * they spread less than those would.
 */
export const shareInterval = (shares: ReadonlyArray<number>): Interval => {
  const centre = mean(shares)
  const widest = centre * (1 - centre)
  const spread =
    widest < 1e-12 ? 1 : (squaredDeviations(shares) / widest + IMAGINED) / (shares.length + IMAGINED)
  return wilson(centre, shares.length / spread)
}

const MAX_COUNTED = 200
/** Shares of up to six attempts are whole numbers of these steps. Rounding the others leaves the test exact. */
const STEPS = 60

/** The chance of a sum this far from 0 if each difference could as well have had the other sign. */
export const signFlipTest = (differences: ReadonlyArray<number>): number => {
  const steps = differences
    .map((each) => Math.sign(each) * Math.ceil(Math.abs(each) * STEPS - 1e-9))
    .filter(Boolean)
  const [observed, total] = [Math.abs(sum(steps)), sum(steps.map(Math.abs))]
  if (steps.length > MAX_COUNTED)
    return tailOfT(observed / Math.sqrt(sum(steps.map((each) => each ** 2))), steps.length)
  // The chance of each sum of the positive ones.
  let chances = new Float64Array(total + 1).fill(1, 0, 1)
  for (const size of steps.map(Math.abs))
    chances = chances.map((chance, at, all) => (chance + (all[at - size] ?? 0)) / 2)
  return Math.min(
    1,
    chances.reduce((found, chance, at) => found + (Math.abs(2 * at - total) >= observed ? chance : 0), 0),
  )
}

/** Holm's correction for making all of these tests. */
export const corrected = (chances: ReadonlyArray<number>): ReadonlyArray<number> => {
  const sorted = chances.toSorted((a, b) => a - b)
  return chances.map((own) =>
    Math.min(1, Math.max(...sorted.map((each, rank) => (each <= own ? each * (sorted.length - rank) : 0)))),
  )
}

/** Student's interval for the mean of differences from -1 to 1, with an imagined full win and a full loss. */
export const differenceInterval = (differences: ReadonlyArray<number>, alpha: number): Interval => {
  const [padded, centre] = [[...differences, 1, -1], mean(differences)]
  const reach =
    criticalT(padded.length - 1, alpha) *
    Math.sqrt(squaredDeviations(padded) / (padded.length - 1) / padded.length)
  return [
    Math.max(-1, Math.min(centre, mean(padded) - reach)),
    Math.min(1, Math.max(centre, mean(padded) + reach)),
  ]
}

const Z_FOR_FOUR_IN_FIVE = 0.8416
const MANY = 1000

/** About how many tasks would show a difference like this one four times in five. It is null if there is none. */
export const tasksToTell = (differences: ReadonlyArray<number>, alpha: number): number | null => {
  const [centre, meanSquare] = [mean(differences), mean(differences.map((each) => each ** 2))]
  if (Math.abs(centre) < 1e-9) return null
  const needed =
    ((criticalT(MANY, alpha) * Math.sqrt(meanSquare) +
      Z_FOR_FOUR_IN_FIVE * Math.sqrt(Math.max(0, meanSquare - centre ** 2))) /
      centre) **
    2
  // Even wins alone must be this many.
  return Math.max(Math.ceil(needed), Math.ceil(Math.log2(2 / alpha)), differences.length + 1)
}
