/** A speed as a ratio to a baseline that was timed in the same rounds, with its spread and a warning of a busy machine. */
import type { Text } from "@eval-guard/base/Phrase"
import { geometricMean, mean, median, spread } from "@eval-guard/base/Statistics"
import * as Schema from "effect/Schema"
import { speed } from "../../Kind.ts"
import type { Figure } from "../../Layout.ts"
import type { Metric } from "../../Result.ts"
import { figure } from "../figures.ts"
import { say } from "./phrases.ts"

/** Other work may take this many of the CPUs that the timed programs need. */
const MAX_OTHER_CPUS = 0.25
/** Load that the kernel cannot see, such as that of a neighbouring virtual machine, shows in the baseline's times. */
const MAX_BASELINE_SPREAD_PERCENT = 15

/** One round, in which the submission and the baseline did the same work. */
export interface Round {
  readonly millis: number
  readonly baselineMillis: number
  /** The CPUs that other work kept busy in a pause of this round. */
  readonly otherCpus: number
}

/** The rounds of one thing that is timed, such as an operation or a workload. */
export type Series = ReadonlyArray<Round>

// Every key is optional, because stored results may lack it.
const optional = <A>(schema: Schema.Schema<A>) => Schema.optionalWith(schema, { exact: true })
const MaybeNumber = Schema.NullOr(Schema.Finite)

export const Ratio = Schema.Struct({
  /** The baseline's time over the submission's, so that more is faster. */
  speedRatio: optional(MaybeNumber),
  /** The range of the middle half of the rounds' ratios. It is null with fewer than three rounds. */
  speedRatioSpreadPercent: optional(MaybeNumber),
})
export type Ratio = typeof Ratio.Type

export const Warning = Schema.Struct({
  /** Whether the machine was too busy to trust the speeds. No time of the submission's goes into it. */
  machineBusy: optional(Schema.Boolean),
  machineLoad: optional(Schema.Struct({ otherCpus: MaybeNumber, baselineSpreadPercent: MaybeNumber })),
})
export type Warning = typeof Warning.Type

export const NONE = { speedRatio: null, speedRatioSpreadPercent: null }

const finite = (value: number): number | null => (Number.isFinite(value) ? value : null)

const spreadOf = (values: ReadonlyArray<number>): number => (values.length < 3 ? NaN : spread(values))

/** Leaves out the highest and the lowest quarter, so that a round that was held up counts for nothing. */
const middleMean = (ratios: ReadonlyArray<number>): number => {
  const cut = Math.floor((ratios.length + 1) / 4)
  return geometricMean(ratios.toSorted((a, b) => a - b).slice(cut, ratios.length - cut))
}

/** Gives the geometric mean of the ratios of all series. It is null if any of them has no round. */
export const of = (...all: ReadonlyArray<Series>): Required<Ratio> => {
  const ratios = all.map((series) => series.map(({ millis, baselineMillis }) => baselineMillis / millis))
  const byRound = Array.from({ length: Math.max(0, ...all.map(({ length }) => length)) }, (_, round) =>
    geometricMean(ratios.map((series) => series[round % series.length] ?? NaN)),
  )
  return {
    speedRatio: finite(geometricMean(ratios.map(middleMean))),
    speedRatioSpreadPercent: finite(spreadOf(byRound)),
  }
}

/** Judges the machine by the pauses and the baseline alone. `spareCpus` are those that the timed programs leave idle. */
export const warning = (all: ReadonlyArray<Series>, spareCpus = 0): Required<Warning> => {
  const otherCpus = Math.max(0, mean(all.flatMap((series) => series.map((round) => round.otherCpus))))
  const spreads = all.map((series) => spreadOf(series.map(({ baselineMillis }) => baselineMillis)))
  const baselineSpread = median(spreads.filter(Number.isFinite))
  return {
    machineBusy: otherCpus > spareCpus + MAX_OTHER_CPUS || baselineSpread > MAX_BASELINE_SPREAD_PERCENT,
    machineLoad: { otherCpus: finite(otherCpus), baselineSpreadPercent: finite(baselineSpread) },
  }
}

/** A stored result with no ratio gives no metric, since a zero would drag a mean down. */
export const metrics = (name: string, ratio: number | null | undefined): ReadonlyArray<Metric> =>
  ratio === undefined ? [] : [speed(name, ratio)]

export const times = (ratio: number | null = null): string => (ratio === null ? "-" : `${figure(ratio)}x`)

const share = (percent: number): string => `${percent.toFixed(percent < 10 ? 1 : 0)}%`

export const inWords = (
  { speedRatio, speedRatioSpreadPercent: percent = null }: Ratio,
  { machineBusy }: Warning = {},
): Text => {
  const ratio =
    percent === null
      ? times(speedRatio)
      : say.withSpread({ ratio: times(speedRatio), spread: share(percent) })
  return machineBusy === true && speedRatio !== null ? say.whileBusy({ ratio }) : ratio
}

export const figures = (baseline: Text, score: Ratio & Warning): ReadonlyArray<Figure<Text>> =>
  score.speedRatio === undefined ? [] : [{ label: say.against({ baseline }), value: inWords(score, score) }]

export const notes = ({ machineBusy, machineLoad }: Warning): ReadonlyArray<Text> => {
  if (machineBusy !== true) return []
  const cpus = machineLoad?.otherCpus ?? 0
  return cpus > MAX_OTHER_CPUS
    ? [say.busy({ cpus: cpus.toFixed(1) })]
    : [say.unsteady({ spread: share(machineLoad?.baselineSpreadPercent ?? 0) })]
}
