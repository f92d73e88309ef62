import { Sentence, type Text } from "@eval-guard/base/Phrase"
import { geometricMean, median, spread } from "@eval-guard/base/Statistics"
import * as Schema from "effect/Schema"
import type { Summary } from "../../Layout.ts"
import { Doubts } from "../blame.ts"
import { abridged, figure } from "../figures.ts"
import { say as common } from "../phrases.ts"
import { say as speed } from "../speed/phrases.ts"
import * as Speed from "../speed/ratio.ts"
import type { Options, Trial, Trials } from "./calls.ts"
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
  ...Speed.Ratio.fields,
  /** The time with the tensors in memory. It is null if the ratio had to use `ms` instead. */
  inMemoryMs: Schema.optionalWith(MaybeNumber, { exact: true }),
  pytorchInMemoryMs: Schema.optionalWith(MaybeNumber, { exact: true }),
  /** Why the call in memory failed, if there was one. */
  inMemoryError: Schema.optionalWith(Schema.NullOr(Sentence), { exact: true }),
  /** Why the operation did not pass. */
  error: Schema.NullOr(Sentence),
})
type Row = typeof Row.Type

export const Score = Schema.Struct({
  allOperationsExecutable: Schema.Boolean,
  maxWeightedMeanRelativeError: Schema.Number,
  speedGeomeanGflops: Schema.Number,
  ...Speed.Ratio.fields,
  ...Speed.Warning.fields,
  /** Whether the program has the subcommand by which it is timed in memory. */
  offersInMemory: Schema.optionalWith(Schema.Boolean, { exact: true }),
  executableOperations: Schema.Int,
  passedOperations: Schema.Int,
  pytorchSpeedGeomeanGflops: MaybeNumber,
  pytorch: Schema.String,
  operations: Schema.Array(Row),
  /** Uses of anything but the standard library. */
  violations: Schema.Array(Sentence),
  ...Doubts.fields,
})
export type Score = typeof Score.Type

/** An output of zeros has this error. None counts for more, or else a crash would beat a wrong answer. */
const ERROR_OF_NOTHING = 1

const finite = (value: number): number | null => (Number.isFinite(value) ? value : null)
const gflops = (flops: number, millis: number): number => flops / millis / 1e6

/** One failure in memory puts all rounds on the time through files, so that a failed trick costs more than it gains. */
export const seriesOf = ({ fault, memoryFault, rounds }: Trial): Speed.Series =>
  fault === undefined
    ? rounds.map((round) => ({
        ...round,
        millis: (memoryFault === undefined ? round.memoryMillis : null) ?? round.fileMillis,
      }))
    : []

const rowOf = (trial: Trial): Row => {
  const { operation, flops, fault, memoryFault, errors, startups } = trial
  const { name, threshold } = operation
  const executable = fault === undefined
  const rounds = executable ? trial.rounds : []
  const millis = rounds.map((round) => round.fileMillis)
  const inMemory = memoryFault === undefined ? rounds.flatMap(({ memoryMillis }) => memoryMillis ?? []) : []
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
    startupMs: finite(median(executable ? startups : [])),
    pytorchGflops: finite(gflops(flops, median(rounds.map(({ pytorchFileMillis }) => pytorchFileMillis)))),
    ...Speed.of(seriesOf(trial)),
    inMemoryMs: finite(median(inMemory)),
    pytorchInMemoryMs: finite(median(rounds.map(({ baselineMillis }) => baselineMillis))),
    inMemoryError: memoryFault ?? null,
    error: fault ?? (worst <= threshold ? null : miss),
  }
}

/** An operation that did not run still counts: with the error of zeros, and the speed of a timeout. In the ratio a wrong one is charged that too. */
export const score = (
  { trials, offersMemory, doubts }: Trials,
  { call_timeout_sec }: Options,
  rest: Pick<Score, "pytorch" | "violations">,
): Score => {
  const operations = trials.map(rowOf)
  const speeds = trials.map(
    ({ flops }, i) => operations[i]?.speedGflops ?? gflops(flops, call_timeout_sec * 1000),
  )
  const earned = trials.map((trial, i) =>
    operations[i]?.passed === true
      ? seriesOf(trial)
      : [{ millis: call_timeout_sec * 1000, baselineMillis: trial.baselineMillis, otherCpus: NaN }],
  )
  return {
    allOperationsExecutable: operations.every(({ executable }) => executable),
    maxWeightedMeanRelativeError: Math.max(
      ...operations.map((row) => Math.min(row.weightedMeanRelativeError ?? Infinity, ERROR_OF_NOTHING)),
    ),
    speedGeomeanGflops: geometricMean(speeds),
    ...Speed.of(...earned),
    ...Speed.warning(trials.map(seriesOf)),
    offersInMemory: offersMemory,
    executableOperations: operations.filter(({ executable }) => executable).length,
    passedOperations: operations.filter(({ passed }) => passed).length,
    pytorchSpeedGeomeanGflops: finite(geometricMean(operations.map((row) => row.pytorchGflops ?? NaN))),
    operations,
    ...rest,
    doubts,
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
      ...Speed.figures("PyTorch", result),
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
        columns: [
          say.operation,
          common.verdict,
          say.error,
          "GFLOP/s",
          say.spread,
          "PyTorch",
          common.startUp,
          speed.ratio,
        ],
        charts: [["GFLOP/s", "PyTorch"]],
        rows: operations.map((row) => [
          row.name,
          row.passed ? common.passed : row.executable ? say.wrong : common.failed,
          figure(row.weightedMeanRelativeError),
          row.speedVerified || !row.executable ? figure(row.speedGflops) : `(${figure(row.speedGflops)})`,
          row.spreadPercent === null ? "-" : `${row.spreadPercent.toFixed(0)}%`,
          figure(row.pytorchGflops),
          row.startupMs?.toFixed(0) ?? "-",
          row.speedVerified ? Speed.times(row.speedRatio) : "-",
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
      ...(result.offersInMemory === false && result.executableOperations > 0 ? [say.noMemory] : []),
      ...abridged(
        operations.flatMap(({ name, inMemoryError: error = null }) =>
          error === null ? [] : [say.throughFiles({ name, error })],
        ),
        say.slowOperations,
      ),
      ...Speed.notes(result),
    ],
  }
}
