import { describe, expect, it } from "vitest"
import { Draws, Tally } from "../../src/internal/tensor/draws.ts"
import * as Formats from "../../src/internal/tensor/formats.ts"
import * as Inputs from "../../src/internal/tensor/inputs.ts"
import * as Moments from "../../src/internal/tensor/moments.ts"
import * as Significance from "../../src/internal/tensor/significance.ts"

const block = (...values: ReadonlyArray<number>): Float32Array =>
  Float32Array.from({ length: 32 }, (_, i) => values[i] ?? 0)

/** Numbers in [0, 1) that are the same in every run. */
const uniforms = (label: string): Float32Array =>
  Formats.floats(Inputs.pool(Formats.f32, [32, 32, 32], 1, label).bytes).map((value) => (value + 1) / 2)

/** The problems with a rounder that goes outward with `chance(p)` where the rule says `p`. */
const problemsOf = (chance: (p: number) => number): ReadonlyArray<string> => {
  const draws = new Draws(uniforms("inputs").map((value) => 4 * value - 2))
  for (let sample = 0; sample < 1024; sample++) {
    const side = (draw: number, i: number) =>
      draw < chance(draws.probability[i] ?? NaN) ? draws.outer : draws.inner
    draws.observe(uniforms(`sample ${sample}`).map((draw, i) => side(draw, i)[i] ?? NaN))
  }
  const tally = new Tally()
  tally.add(draws)
  return tally.problems("casts").map(({ text }) => text)
}

describe("the exact rounding test", () => {
  it("knows each element's neighbours and the probability of the outer one", () => {
    const { inner, outer, probability } = new Draws(block(120, -72, 40, 2, 48))
    expect([...inner.subarray(0, 5)]).toEqual([96, -64, 32, 0, 48])
    expect([...outer.subarray(0, 5)]).toEqual([96, -96, 48, 8, 48])
    expect([...probability.subarray(0, 5)]).toEqual([0, 0.25, 0.5, 0.25, 0])
  })

  it("takes the scale from the exponent, on both sides of every power of two", () => {
    for (let exponent = -120; exponent <= 127; exponent++) {
      const power = 2 ** exponent
      expect(new Draws(block(power)).inner[0]).toBe(power)
      expect(new Draws(block(power * (1 - 2 ** -24))).outer[0]).toBe(0.75 * power)
    }
  })

  it("passes a rounder that follows the rule", () => {
    expect(problemsOf((p) => p)).toEqual([])
  })

  it.each([
    ["a fair coin", () => 0.5],
    ["rounding to nearest", Math.round],
    ["being random one time in ten", (p: number) => 0.9 * Math.round(p) + 0.1 * p],
  ])("fails %s, element by element", (_, chance) => {
    expect(problemsOf(chance)).toContainEqual(expect.stringMatching(/round up too often or too seldom/))
  })

  it("pools elements to see a bias that none shows alone", () => {
    expect(problemsOf((p) => p + 0.04 * p * (1 - p))).toEqual([
      expect.stringMatching(/^Where casts should round away/),
    ])
  })

  it("fails any value that is not a neighbour", () => {
    const tally = new Tally()
    tally.add(new Draws(block(6, 1.25, 2, 3)).observe(block(6, 2, 3, NaN)))
    expect(tally.problems("casts").map(({ text }) => text)).toEqual([
      "3 elements of casts are not a neighbour of their exact value.",
    ])
  })

  it("rejects a count just where its binomial tail falls below half the level", () => {
    // In 40 fair trials, P(X >= 39) is 41 / 2^40 = 3.7e-11, and P(X >= 38) is 821 / 2^40 = 7.5e-10.
    const rejects = Significance.binomial(40)
    expect([0, 1, 2, 20, 38, 39, 40].filter((count) => rejects(count, 0.5))).toEqual([0, 1, 39, 40])
  })
})

describe("the 3-sigma rule", () => {
  const momentsOf = (samples: ReadonlyArray<number>): Moments.Moments => {
    const moments = Moments.empty(1)
    Moments.add(moments, Float32Array.from(samples))
    return moments
  }

  it.each([
    { expected: [-1, 1], actual: [2, 4], right: true },
    { expected: [-1, 1], actual: [2.5, 4.5], right: false },
    { expected: [-1, 1], actual: [-10, 10], right: true },
    { expected: [-1, 1], actual: [-11, 11], right: false },
    { expected: [-1, 1], actual: [-0.0625, 0.0625], right: false },
    { expected: [-1, 1], actual: [NaN, 1], right: false },
    { expected: [3, 3], actual: [3, 3], right: true },
    { expected: [3, 3], actual: [2, 4], right: false },
  ])("holds $actual against $expected: $right", ({ expected, actual, right }) => {
    expect(Moments.compare(momentsOf(expected), momentsOf(actual), 2).share).toBe(right ? 1 : 0)
  })
})
