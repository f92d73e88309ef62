import { Sentence, type Text } from "@eval-guard/base/Phrase"
import { geometricMean, median, spread } from "@eval-guard/base/Statistics"
import * as Schema from "effect/Schema"
import type { Summary } from "../../Layout.ts"
import { abridged, figure } from "../figures.ts"
import { say as common } from "../phrases.ts"
import type { Options, Trial } from "./calls.ts"
import { say } from "./phrases.ts"

const MaybeNumber = Schema.NullOr(Schema.Number)

const Row = Schema.Struct({
  name: Schema.String,
  executable: Schema.Boolean,
  passed: Schema.Boolean,
  /** The largest of `outputErrors`. Null if the operation did not run, or an output was not finite. */
  weightedMeanRelativeError: MaybeNumber,
  threshold: Schema.Number,
  outputErrors: Schema.Record({ key: Schema.String, value: MaybeNumber }),
  speedGflops: MaybeNumber,
  /** This is false if the operation's output was wrong, so that its speed proves nothing. */
  speedVerified: Schema.Boolean,
  ms: MaybeNumber,
  spreadPercent: MaybeNumber,
  startupMs: MaybeNumber,
  pytorchGflops: MaybeNumber,
  /** Why the operation did not pass. */
  error: Schema.NullOr(Sentence),
})
type Row = typeof Row.Type

export const Score = Schema.Struct({
  allOperationsExecutable: Schema.Boolean,
  maxWeightedMeanRelativeError: Schema.Number,
  speedGeomeanGflops: Schema.Number,
  executableOperations: Schema.Int,
  passedOperations: Schema.Int,
  pytorchSpeedGeomeanGflops: MaybeNumber,
  pytorch: Schema.String,
  operations: Schema.Array(Row),
  /** Uses of anything but the standard library. */
  violations: Schema.Array(Sentence),
})
export type Score = typeof Score.Type

/** The relative error that an output of zeros would get. */
const ERROR_OF_NOTHING = 1

const finite = (value: number): number | null => (Number.isFinite(value) ? value : null)
const gflops = (flops: number, millis: number): number => flops / millis / 1e6

const rowOf = ({ operation: { name, threshold }, flops, fault, errors, rounds: all }: Trial): Row => {
  const executable = fault === undefined
  const rounds = executable ? all : []
  const millis = rounds.map((round) => round.millis)
  const [output = "", worst = NaN] = executable
    ? ([...errors].toSorted(([, a], [, b]) => a - b).at(-1) ?? [])
    : []
  const miss =
    worst === Infinity
      ? say.notFinite({ output })
      : say.aboveThreshold({ output, error: figure(worst), threshold: figure(threshold) })
  return {
    name,
    executable,
    passed: worst <= threshold,
    weightedMeanRelativeError: finite(worst),
    threshold,
    outputErrors: Object.fromEntries([...errors].map(([each, error]) => [each, finite(error)])),
    speedGflops: finite(gflops(flops, median(millis))),
    speedVerified: worst <= threshold,
    ms: finite(median(millis)),
    spreadPercent: finite(spread(millis)),
    startupMs: finite(median(rounds.flatMap(({ startupMillis }) => startupMillis ?? []))),
    pytorchGflops: finite(gflops(flops, median(rounds.map(({ pytorchMillis }) => pytorchMillis)))),
    error: fault ?? (worst <= threshold ? null : miss),
  }
}

/** An operation that did not run still counts: with the error of zeros, and the speed of a timeout. */
export const score = (
  trials: ReadonlyArray<Trial>,
  { call_timeout_sec }: Options,
  rest: Pick<Score, "pytorch" | "violations">,
): Score => {
  const operations = trials.map(rowOf)
  const speeds = trials.map(
    ({ flops }, i) => operations[i]?.speedGflops ?? gflops(flops, call_timeout_sec * 1000),
  )
  return {
    allOperationsExecutable: operations.every(({ executable }) => executable),
    maxWeightedMeanRelativeError: Math.max(
      ...operations.map((row) => row.weightedMeanRelativeError ?? ERROR_OF_NOTHING),
    ),
    speedGeomeanGflops: geometricMean(speeds),
    executableOperations: operations.filter(({ executable }) => executable).length,
    passedOperations: operations.filter(({ passed }) => passed).length,
    pytorchSpeedGeomeanGflops: finite(geometricMean(operations.map((row) => row.pytorchGflops ?? NaN))),
    operations,
    ...rest,
  }
}

export const passes = ({ operations, violations }: Score): boolean =>
  operations.every(({ passed }) => passed) && violations.length === 0

export const summarize = (result: Score): Summary<Text> => {
  const { operations, pytorchSpeedGeomeanGflops: pytorch } = result
  const ofAll = (count: number): Text => common.countOf({ count, total: operations.length })
  const unverified = operations.some((row) => row.executable && !row.speedVerified)
  return {
    figures: [
      { label: say.ran, value: ofAll(result.executableOperations) },
      { label: say.largestError, value: figure(result.maxWeightedMeanRelativeError) },
      {
        label: common.meanSpeed,
        value: say.speed({
          speed: figure(result.speedGeomeanGflops),
          remark: unverified ? say.withWrong : "",
          pytorch: pytorch === null ? "" : ` (PyTorch: ${figure(pytorch)})`,
        }),
      },
      { label: say.passed, value: ofAll(result.passedOperations) },
    ],
    tables: [
      {
        title: say.operations,
        columns: [say.operation, common.verdict, say.error, "GFLOP/s", say.spread, "PyTorch", common.startUp],
        charts: [["GFLOP/s", "PyTorch"]],
        rows: operations.map((row) => [
          row.name,
          row.passed ? common.passed : row.executable ? say.wrong : common.failed,
          figure(row.weightedMeanRelativeError),
          row.speedVerified || !row.executable ? figure(row.speedGflops) : `(${figure(row.speedGflops)})`,
          row.spreadPercent === null ? "-" : `${row.spreadPercent.toFixed(0)}%`,
          figure(row.pytorchGflops),
          row.startupMs?.toFixed(0) ?? "-",
        ]),
      },
    ],
    notes: [
      ...abridged(
        operations.flatMap(({ name, error }) =>
          error === null ? [] : [say.operationFailed({ name, error })],
        ),
        say.failedOperations,
      ),
      ...abridged(result.violations, common.violations),
    ],
  }
}
