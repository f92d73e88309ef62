/** The mean and spread of each element over many samples, and the rule that compares two sets of them. */
import type { Agreement } from "./formats.ts"

/** Below this, a standard deviation is rounding error, and a ratio to it means nothing. */
const CONSTANT = 1e-12
const CONSTANT_TOLERANCE = 1e-6

/** For each element, its sum and then the sum of its squares. MXFP4 values are so short that both are exact. */
export type Moments = Float64Array

export const empty = (elements: number): Moments => new Float64Array(2 * elements)

export const toBytes = (moments: Moments): Uint8Array => new Uint8Array(moments.buffer)

export const fromBytes = (bytes: Uint8Array): Moments => new Float64Array(new Uint8Array(bytes).buffer)

/** Adds samples to the moments. `samples` holds any number of whole samples, one after another. */
export const add = (moments: Moments, samples: Float32Array): void => {
  const elements = moments.length / 2
  for (let i = 0; i < elements; i++) {
    let sum = moments[2 * i] ?? NaN
    let squares = moments[2 * i + 1] ?? NaN
    for (let at = i; at < samples.length; at += elements) {
      const value = samples[at] ?? NaN
      sum += value
      squares += value * value
    }
    moments[2 * i] = sum
    moments[2 * i + 1] = squares
  }
}

const describe = (moments: Moments, element: number, samples: number) => {
  const sum = moments[2 * element] ?? NaN
  const squares = moments[2 * element + 1] ?? NaN
  return { mean: sum / samples, deviation: Math.sqrt(Math.max(samples * squares - sum * sum, 0)) / samples }
}

/** An element is right if its mean is within 3 expected deviations, and its deviation 0.1 to 10 times that. */
export const compare = (expected: Moments, actual: Moments, samples: number): Agreement => {
  const elements = expected.length / 2
  let right = 0
  let errors = 0
  for (let i = 0; i < elements; i++) {
    const [wanted, got] = [describe(expected, i, samples), describe(actual, i, samples)]
    const gap = Math.abs(got.mean - wanted.mean)
    const ratio = got.deviation / wanted.deviation
    const isRight =
      wanted.deviation <= CONSTANT
        ? gap <= CONSTANT_TOLERANCE && got.deviation <= CONSTANT_TOLERANCE
        : gap <= 3 * wanted.deviation && ratio >= 0.1 && ratio <= 10
    if (isRight) right++
    errors += gap
  }
  return { share: right / elements, meanAbsError: errors / elements }
}
