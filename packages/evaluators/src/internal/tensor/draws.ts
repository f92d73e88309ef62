/**
 * The exact test of stochastic rounding to MXFP4. For every element both neighbours and the probability of
 * each are known, so it needs no second random sample to compare with, and a fair coin fails it.
 */
import type { Phrase, Text } from "@eval-guard/base/Phrase"
import { say } from "./phrases.ts"
import * as Significance from "./significance.ts"

const BLOCK = 32
const LARGEST = 6

/** The gap from an MXFP4 magnitude to the next. */
const gapAt = (magnitude: number): number => (magnitude < 2 ? 0.5 : magnitude < 4 ? 1 : 2)

const scaleOf = (block: Float32Array): number => {
  const largest = block.reduce((most, value) => Math.max(most, Math.abs(value)), 0)
  // The nudge covers an inexact logarithm of a power of two, and is too small to lift the float below one.
  return 2 ** Math.max(Math.floor(Math.log2(largest) + 1e-12) - 2, -127)
}

/** How often each element of one matrix was rounded away from zero. */
export class Draws {
  readonly inner: Float32Array
  readonly outer: Float32Array
  /** The probability of rounding to `outer`. It is 0 where the value is representable or saturates. */
  readonly probability: Float64Array
  readonly outward: Uint32Array
  samples = 0
  /** How many results were neither `inner` nor `outer`. */
  strays = 0

  constructor(exact: Float32Array) {
    this.inner = new Float32Array(exact.length)
    this.outer = new Float32Array(exact.length)
    this.probability = new Float64Array(exact.length)
    this.outward = new Uint32Array(exact.length)
    for (let first = 0; first < exact.length; first += BLOCK) {
      const block = exact.subarray(first, first + BLOCK)
      const scale = scaleOf(block)
      block.forEach((value, i) => {
        const magnitude = Math.min(Math.abs(value) / scale, LARGEST)
        const gap = gapAt(magnitude)
        const [unit, steps] = [Math.sign(value) * gap * scale, magnitude / gap]
        this.inner[first + i] = Math.floor(steps) * unit
        this.outer[first + i] = Math.ceil(steps) * unit
        this.probability[first + i] = steps - Math.floor(steps)
      })
    }
  }

  observe(rounded: Float32Array): this {
    const { inner, outer, outward } = this
    let strays = 0
    // The loop has no branches, since random data would make every other one a misprediction.
    for (let i = 0; i < inner.length; i++) {
      const value = rounded[i] ?? NaN
      const moved = +(value !== inner[i])
      const isOuter = +(value === outer[i])
      outward[i] = (outward[i] ?? 0) + (moved & isOuter)
      strays += moved & (isOuter ^ 1)
    }
    this.strays += strays
    this.samples += 1
    return this
  }
}

const BANDS = 10

/** Elements of one sign and a like probability. Pooling them shows a bias too small for any one to show. */
interface Band {
  trials: number
  expected: number
  observed: number
  variance: number
}

const percent = (share: number): string => `${(100 * share).toFixed(2)}%`

/** Gathers the draws of many matrices, keeping only their totals. */
export class Tally {
  readonly #bands = Array.from({ length: 2 * BANDS }, (): Band => ({
    trials: 0,
    expected: 0,
    observed: 0,
    variance: 0,
  }))
  #strays = 0
  #biasedElements = 0
  draws = 0

  add({ outer, probability, outward, samples, strays }: Draws): void {
    const isBiased = Significance.binomial(samples)
    this.draws += samples * outer.length
    this.#strays += strays
    probability.forEach((p, i) => {
      const band = this.#bands[Math.floor(p * BANDS) + ((outer[i] ?? 0) < 0 ? BANDS : 0)]
      if (p === 0 || band === undefined) return
      const observed = outward[i] ?? 0
      if (samples > 1 && isBiased(observed, p)) this.#biasedElements++
      band.trials += samples
      band.expected += samples * p
      band.observed += observed
      band.variance += samples * p * (1 - p)
    })
  }

  /** A sentence for each way in which the draws break the rule. `subject` is a plural, such as "casts". */
  problems(subject: Text): ReadonlyArray<Phrase> {
    const bias = (band: Band): number => Math.abs(band.observed - band.expected) / band.trials
    const [worst] = this.#bands
      .filter((band) => Significance.pooled(band.observed - band.expected, band.variance))
      .toSorted((a, b) => bias(b) - bias(a))
    return [
      this.#strays > 0 && say.strays({ count: this.#strays, subject }),
      this.#biasedElements > 0 && say.biasedElements({ count: this.#biasedElements, subject }),
      worst !== undefined &&
        say.biasedBand({
          subject,
          expected: percent(worst.expected / worst.trials),
          observed: percent(worst.observed / worst.trials),
        }),
    ].filter((sentence) => sentence !== false)
  }
}
