import { Sentence, type Text } from "@eval-guard/base/Phrase"
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import type { Summary } from "../../Layout.ts"
import { figure, percent } from "../figures.ts"
import * as Operators from "../operators/score.ts"
import { say as common } from "../phrases.ts"
import { say as speed } from "../speed/phrases.ts"
import * as Speed from "../speed/ratio.ts"
import { say } from "./phrases.ts"

const MaybeNumber = Schema.NullOr(Schema.Number)

/** The figures are null when `infer` did not run, and `error` says why. */
export const Inference = Schema.Struct({
  executable: Schema.Boolean,
  threads: Schema.Int,
  images: Schema.Int,
  accuracy: MaybeNumber,
  fps: MaybeNumber,
  meanSecondsPerImage: MaybeNumber,
  spreadPercent: MaybeNumber,
  startupMs: MaybeNumber,
  /** CPU time over wall time. More than `threads` means that the program ignored its limit. */
  busyCpus: MaybeNumber,
  ...Speed.Ratio.fields,
  error: Schema.NullOr(Sentence),
})
export type Inference = typeof Inference.Type

export const TrainingCheck = Schema.Struct({
  learns: Schema.Boolean,
  accuracy: MaybeNumber,
  error: Schema.NullOr(Sentence),
})
export type TrainingCheck = typeof TrainingCheck.Type

const HEADLINE = ["allOperationsExecutable", "maxWeightedMeanRelativeError", "speedGeomeanGflops"] as const

export const Score = Schema.Struct({
  ...Struct.pick(Operators.Score.fields, ...HEADLINE),
  fourThreads: Schema.Struct({ ...Inference.fields, meetsBudget: Schema.Boolean }),
  allThreads: Inference,
  trainingCheck: TrainingCheck,
  /** Whether the images are the official ones. It is null if another program filled the cache. */
  officialData: Schema.NullOr(Schema.Boolean),
  ...Struct.omit(Operators.Score.fields, ...HEADLINE),
})
export type Score = typeof Score.Type

export const BUDGET_SECONDS_PER_IMAGE = 0.02

export const summarize = (result: Score): Summary<Text> => {
  const { fourThreads, allThreads, trainingCheck, officialData } = result
  const operators = Operators.summarize(result)
  const accuracyOf = ({ accuracy }: Pick<Inference, "accuracy">): string =>
    accuracy === null ? "-" : percent(accuracy)
  const runs = [fourThreads, allThreads]
  const errors = Arr.dedupeWith(
    [...runs, trainingCheck].flatMap(({ error }) =>
      error === null ? [] : [common.sentence({ words: error })],
    ),
    (a, b) => a.text === b.text,
  )
  const notes: ReadonlyArray<readonly [boolean, Text]> = [
    [officialData === false, say.unofficial],
    [officialData === null, say.unverified],
    [
      fourThreads.executable && !fourThreads.meetsBudget,
      say.overBudget({ seconds: BUDGET_SECONDS_PER_IMAGE }),
    ],
    [(fourThreads.busyCpus ?? 0) > fourThreads.threads, say.tooManyCpus],
  ]
  return {
    figures: [
      { label: common.accuracy, value: accuracyOf(fourThreads) },
      ...Speed.figures(say.baseline, { ...result, ...fourThreads }),
      {
        label: say.imagesPerSecond,
        value: say.rates({
          four: figure(fourThreads.fps),
          all: figure(allThreads.fps),
          threads: allThreads.threads,
        }),
      },
      {
        label: say.trainingCheck,
        value: say.verdictWith({
          verdict: trainingCheck.learns ? common.passed : common.failed,
          accuracy: accuracyOf(trainingCheck),
        }),
      },
      {
        label: say.officialData,
        value: officialData === null ? say.unknown : officialData ? common.yes : common.no,
      },
      ...operators.figures,
    ],
    tables: [
      {
        title: say.inference,
        columns: [
          say.threads,
          common.accuracy,
          say.imagesPerSecond,
          say.msPerImage,
          common.startUp,
          say.busyCpus,
          speed.ratio,
        ],
        charts: [[say.imagesPerSecond]],
        rows: runs.map((run) => [
          `${run.threads}`,
          accuracyOf(run),
          figure(run.fps),
          figure(run.meanSecondsPerImage && 1000 * run.meanSecondsPerImage),
          run.startupMs?.toFixed(0) ?? "-",
          run.busyCpus?.toFixed(1) ?? "-",
          Speed.times(run.speedRatio),
        ]),
      },
      ...operators.tables,
    ],
    notes: [...errors, ...notes.flatMap(([applies, note]) => (applies ? [note] : [])), ...operators.notes],
  }
}
