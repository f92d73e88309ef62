/** Interpolates between the two nearest values. Gives NaN for an empty list. */
const quantile = (values: ReadonlyArray<number>, share: number): number => {
  const sorted = values.toSorted((a, b) => a - b)
  const place = (sorted.length - 1) * share
  const [below = NaN, above = NaN] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]]
  return below + (above - below) * (place % 1)
}

export const median = (values: ReadonlyArray<number>): number => quantile(values, 0.5)

/** The range of the middle half, as a percentage of the median. */
export const spread = (values: ReadonlyArray<number>): number =>
  (100 * (quantile(values, 0.75) - quantile(values, 0.25))) / median(values)

export const geometricMean = (values: ReadonlyArray<number>): number => Math.exp(mean(values.map(Math.log)))

export const sum = (values: ReadonlyArray<number>): number =>
  values.reduce((total, value) => total + value, 0)

export const mean = (values: ReadonlyArray<number>): number => sum(values) / values.length

export const squaredDeviations = (values: ReadonlyArray<number>): number => {
  const centre = mean(values)
  return sum(values.map((value) => (value - centre) ** 2))
}

export type Interval = readonly [low: number, high: number]

const Z_95 = 1.959964

/** Wilson's 95% interval for a share from 0 to 1. */
export const wilson = (share: number, trials: number): Interval => {
  const pull = Z_95 ** 2 / trials
  const reach = Math.sqrt(pull * (share * (1 - share) + pull / 4))
  return [
    Math.max(0, (share + pull / 2 - reach) / (1 + pull)),
    Math.min(1, (share + pull / 2 + reach) / (1 + pull)),
  ]
}

/** The chance that Student's |t| stays below sqrt(degrees) tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4. */
const coverage = (angle: number, degrees: number): number => {
  const [cosine, isOdd] = [Math.cos(angle), degrees % 2 === 1]
  let [series, term] = [0, isOdd ? cosine : 1]
  for (let power = degrees % 2; power <= degrees - 2; power += 2) {
    series += term
    term *= (cosine ** 2 * (power + 1)) / (power + 2)
  }
  return isOdd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series
}

/** The size that Student's t exceeds, to either side, with the chance `alpha`. */
export const criticalT = (degrees: number, alpha = 0.05): number => {
  let [low, high] = [0, Math.PI / 2]
  while (high - low > 1e-13) {
    const middle = (low + high) / 2
    if (coverage(middle, degrees) < 1 - alpha) low = middle
    else high = middle
  }
  return Math.sqrt(degrees) * Math.tan(low)
}

/** The chance that Student's t is at least this large, to either side. */
export const tailOfT = (t: number, degrees: number): number =>
  Math.max(0, 1 - coverage(Math.atan(Math.abs(t) / Math.sqrt(degrees)), degrees))

/** Student's 95% interval for the mean of two or more values. */
export const student = (values: ReadonlyArray<number>): Interval => {
  const [centre, degrees] = [mean(values), values.length - 1]
  const reach = criticalT(degrees) * Math.sqrt(squaredDeviations(values) / degrees / values.length)
  return [centre - reach, centre + reach]
}

/** The chance that `k` of the attempts, drawn without replacement, hold a pass: Chen et al. 2021, equation 1. */
export const passAt = (k: number, attempts: number, passes: number): number => {
  let allFail = 1
  for (let drawn = 0; drawn < k; drawn++)
    allFail *= Math.max(0, attempts - passes - drawn) / (attempts - drawn)
  return 1 - allFail
}
