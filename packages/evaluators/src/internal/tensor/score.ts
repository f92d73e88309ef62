/** The result. Every denominator comes from the task, and every number is finite or null. */
import { Sentence, type Text } from "@eval-guard/base/Phrase"
import { geometricMean, median } from "@eval-guard/base/Statistics"
import * as Schema from "effect/Schema"
import { Doubts } from "../blame.ts"
import * as Speed from "../speed/ratio.ts"
import type { Agreement, Format } from "./formats.ts"
import { type Directions, both } from "./multiplier.ts"
import { type Options, Size } from "./options.ts"
import type { Timing } from "./timing.ts"

const Percent = Schema.Number.pipe(Schema.between(0, 100))
const Measured = Schema.NullOr(Schema.Finite)
const Sentences = Schema.Array(Sentence)

const CoreResult = Schema.Struct({
  total: Schema.Int,
  passed: Schema.Int,
  failures: Schema.Array(Schema.Struct({ test: Schema.String, reason: Sentence })),
})
export type CoreResult = typeof CoreResult.Type

const Pass = Schema.Struct({
  accuracy: Percent,
  meanAbsError: Measured,
  ms: Measured,
  gflops: Measured,
  /** Whether every timed output was right. If not, the speed counts as 0. */
  verified: Schema.Boolean,
  ...Speed.Ratio.fields,
})
export type Pass = typeof Pass.Type

const Metric = Schema.Struct({
  name: Schema.String,
  dtype: Schema.Literal("f32", "i128", "mxfp4"),
  stochastic: Schema.Boolean,
  forward: Pass,
  backward: Pass,
  /** Why the row did not finish. */
  error: Schema.NullOr(Sentence),
})
export type Metric = typeof Metric.Type

const RoundingTest = Schema.Struct({ passed: Schema.Boolean, draws: Schema.Int, problems: Sentences })
export type RoundingTest = typeof RoundingTest.Type

export const Score = Schema.Struct({
  resolved: Schema.Boolean,
  accuracy: Percent,
  coreAccuracy: Percent,
  matrixAccuracy: Percent,
  speedGflops: Schema.Finite,
  speedGeomeanGflops: Schema.Finite,
  /** The ratio is null unless all eight speeds are verified. */
  ...Speed.Ratio.fields,
  ...Speed.Warning.fields,
  matrixSizes: Schema.Struct({ f32: Size, i128: Size, mxfp4: Size }),
  metrics: Schema.Array(Metric),
  coreTests: CoreResult,
  roundingTest: RoundingTest,
  /** The functions that the header declares and the tests call, but the library does not define. */
  missingFunctions: Schema.Array(Schema.String),
  /** Uses of anything but the standard library. */
  violations: Sentences,
  ...Doubts.fields,
})
export type Score = typeof Score.Type

const mean = (values: ReadonlyArray<number>): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length

const named = ({ label, dtype, stochastic }: Format) => ({ name: label, dtype, stochastic })

/** A backward pass is two products. */
const PRODUCTS: Directions<number> = { forward: 1, backward: 2 }

export const metric = (
  format: Format,
  [m, k, n]: Size,
  agreements: ReadonlyArray<Directions<Agreement>>,
  timings: Directions<Timing>,
): Metric => ({
  ...named(format),
  ...both((way): Pass => {
    const { rounds, verified } = timings[way]
    const millis = median(rounds.map((round) => round.millis))
    const error = mean(agreements.map((agreement) => agreement[way].meanAbsError))
    return {
      accuracy: 100 * mean(agreements.map((agreement) => agreement[way].share)),
      meanAbsError: Number.isFinite(error) ? error : null,
      ms: millis,
      gflops: (PRODUCTS[way] * 2 * m * k * n) / (millis * 1e6),
      verified,
      ...Speed.of(rounds),
    }
  }),
  error: null,
})

export const failedMetric = (format: Format, error: Text): Metric => ({
  ...named(format),
  ...both((): Pass => ({
    accuracy: 0,
    meanAbsError: null,
    ms: null,
    gflops: null,
    verified: false,
    ...Speed.NONE,
  })),
  error,
})

export const passesOf = (metrics: ReadonlyArray<Metric>): ReadonlyArray<Pass> =>
  metrics.flatMap(({ forward, backward }) => [forward, backward])

/** Counting a wrong or missing speed as 0 means that skipping work can never raise a mean. */
const earnedSpeed = (pass: Pass | undefined): number => (pass?.verified ? (pass.gflops ?? 0) : 0)

type Findings = Pick<
  Score,
  "metrics" | "coreTests" | "roundingTest" | "missingFunctions" | "violations" | "doubts"
>

export const make = (
  { series, ...findings }: Findings & { readonly series: ReadonlyArray<Speed.Series> },
  { size, min_matrix_accuracy }: Options,
): Score => {
  const { metrics, coreTests, roundingTest, violations } = findings
  const passes = passesOf(metrics)
  const coreAccuracy = (100 * coreTests.passed) / coreTests.total
  const matrixAccuracy = mean(passes.map((pass) => pass.accuracy))
  const isVerified = passes.every((pass) => pass.verified)
  return {
    resolved:
      coreTests.passed === coreTests.total &&
      roundingTest.passed &&
      matrixAccuracy >= min_matrix_accuracy &&
      isVerified &&
      violations.length === 0,
    accuracy: coreAccuracy,
    coreAccuracy,
    matrixAccuracy,
    speedGflops: earnedSpeed(metrics.find(({ dtype }) => dtype === "f32")?.forward),
    speedGeomeanGflops: geometricMean(passes.map(earnedSpeed)),
    ...(isVerified ? Speed.of(...series) : Speed.NONE),
    ...Speed.warning(series),
    matrixSizes: { f32: size, i128: size, mxfp4: size },
    ...findings,
  }
}
