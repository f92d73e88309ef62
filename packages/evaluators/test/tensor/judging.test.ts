import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe, expect } from "vitest"
import * as Digest from "../../src/internal/tensor/digest.ts"
import * as Formats from "../../src/internal/tensor/formats.ts"
import * as Inputs from "../../src/internal/tensor/inputs.ts"
import type { Multiplier, Pass } from "../../src/internal/tensor/multiplier.ts"
import type { Options } from "../../src/internal/tensor/options.ts"
import * as Score from "../../src/internal/tensor/score.ts"
import * as Timing from "../../src/internal/tensor/timing.ts"
import * as Transcript from "../../src/internal/tensor/transcript.ts"

const options: Options = {
  size: [32, 32, 32],
  inputs: 1,
  stochastic_inputs: 1,
  stochastic_samples: 2,
  timed_rounds: 3,
  round_ms: 20,
  test_timeout_sec: 1,
  request_timeout_sec: 1,
  row_timeout_sec: 1,
  min_matrix_accuracy: 95,
}

const bytesOf = (...values: ReadonlyArray<number>): Buffer => Buffer.from(Float32Array.from(values).buffer)

describe("a line of a core test", () => {
  it.each([
    ["f32[2] 1 2", "f32[2] 1 2", true],
    ["f32[2] 1 2", "f32[2] 1 2 3", false],
    ["f32[1] 0", "f32[1] -0", false],
    ["f32[] 5..10", "f32[] 7.5", true],
    ["5..10", "11", false],
    ["0..4", "nan", false],
    ["0..4", "", false],
  ])("that expects %j and shows %j matches: %s", (expected, shown, matches) => {
    expect(Transcript.matches(expected, shown)).toBe(matches)
  })
})

describe("inputs", () => {
  it("repeat for a seed, and never for timing", () => {
    const seeded = (): Buffer => Inputs.pool(Formats.f32, options.size, 1, "7").bytes
    const fresh = (): Buffer => Inputs.freshPool(Formats.f32, options.size).bytes
    expect(seeded().equals(seeded())).toBe(true)
    expect(fresh().equals(fresh())).toBe(false)
  })
})

describe("comparing outputs", () => {
  it("allows f32 its tolerance, and never a NaN", () => {
    const { share, meanAbsError } = Formats.f32.compare(
      bytesOf(0, 100, 100, 1),
      bytesOf(0.0009, 100.01, 100.02, NaN),
    )
    expect({ share, meanAbsError }).toEqual({ share: 0.5, meanAbsError: NaN })
  })

  it("sees a difference in the upper half of an int128", () => {
    const actual = Buffer.alloc(32)
    actual[8] = 1
    expect(Formats.i128.compare(Buffer.alloc(32), actual)).toEqual({ share: 0.5, meanAbsError: 2 ** 63 })
  })
})

describe("timing", () => {
  const outputs = Buffer.from(new Float32Array(32).fill(1).buffer)

  /** Answers rightly, taking 2 ms for each call. */
  const answering =
    (digest: Buffer): Multiplier<never> =>
    (pool, calls) => {
      const pass: Pass = { outputs, digest, millis: 2 * calls.length }
      return Effect.succeed({ pool, calls, forward: pass, backward: pass, operands: Buffer.alloc(0) })
    }

  it.live("refuses right outputs that are not the ones committed to when the clock stopped", () =>
    Effect.gen(function* () {
      const oracle = answering(Digest.of(outputs))
      const timed = (candidate: Multiplier<never>) =>
        Timing.measure(
          { oracle, baseline: Effect.succeed(oracle), candidate: Effect.succeed(candidate) },
          Formats.f32,
          options,
        )
      const [honest, late] = [yield* timed(oracle), yield* timed(answering(Buffer.alloc(Digest.BYTES)))]
      expect(honest.forward.rounds.map(({ millis }) => millis)).toEqual([2, 2, 2])
      expect([honest.forward.verified, late.forward.verified]).toEqual([true, false])
    }),
  )
})

describe("the score", () => {
  const row = (millis: number, { verified = true, meanAbsError = 0 } = {}): Score.Metric => {
    const [agreement, timing] = [
      { share: 1, meanAbsError },
      { rounds: [{ millis, baselineMillis: 1, otherCpus: 0 }], verified },
    ]
    return Score.metric(Formats.f32, [100, 100, 50], [{ forward: agreement, backward: agreement }], {
      forward: timing,
      backward: timing,
    })
  }

  const scoreOf = (...metrics: ReadonlyArray<Score.Metric>): Score.Score =>
    Score.make(
      {
        metrics,
        series: [],
        coreTests: { total: 1, passed: 1, failures: [] },
        roundingTest: { passed: true, draws: 1, problems: [] },
        missingFunctions: [],
        violations: [],
      },
      options,
    )

  it("counts a backward pass as two products, and takes the geometric mean of all speeds", () => {
    const score = scoreOf(row(1), row(0.125))
    expect(score).toMatchObject({ resolved: true, speedGflops: 1 })
    expect(score.speedGeomeanGflops).toBeCloseTo((1 * 2 * 8 * 16) ** (1 / 4))
  })

  it("keeps a failed row in every mean", () => {
    expect(scoreOf(row(1), Score.failedMetric(Formats.i128, "it crashed"))).toMatchObject({
      resolved: false,
      matrixAccuracy: 50,
      speedGeomeanGflops: 0,
    })
  })

  it("gives no credit for the speed of a wrong result", () => {
    expect(scoreOf(row(0.001, { verified: false }))).toMatchObject({
      resolved: false,
      speedGflops: 0,
      speedGeomeanGflops: 0,
    })
  })

  it("survives JSON when outputs were not finite", () => {
    const score = scoreOf(row(1, { meanAbsError: NaN }), row(1, { meanAbsError: Infinity }))
    expect(Schema.decodeSync(Schema.parseJson(Score.Score))(JSON.stringify(score))).toEqual(score)
  })
})
