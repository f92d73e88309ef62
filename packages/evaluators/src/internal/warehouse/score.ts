import { Sentence, type Text } from "@eval-guard/base/Phrase"
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"
import { availableParallelism } from "node:os"
import type { Summary } from "../../Layout.ts"
import { Doubts } from "../blame.ts"
import { notesOn, Particulars, scheduleOf } from "../contest/entry.ts"
import { figure } from "../figures.ts"
import { say as common } from "../phrases.ts"
import * as Speed from "../speed/ratio.ts"
import { say } from "./phrases.ts"

export const Options = Schema.Struct({
  /** The submission and the baseline are folders of the kit. */
  submission: InnerPath,
  baseline: InnerPath,
  /** This folder of the repository holds `manifest.json` and each workload's `.in`. */
  hidden: InnerPath,
  /** The default schedule runs these workloads. The full one runs all that the manifest lists. */
  workloads: Schema.NonEmptyArray(Schema.String),
  memory_mb: Schema.Positive,
  /** Short runs are repeated until they have used this much CPU time in all. */
  min_cpu_sec: Schema.NonNegative,
  /** In validation, the untouched program may measure faster or slower than the baseline by this factor. */
  tolerance: Schema.Number.pipe(Schema.greaterThan(1)),
})
export type Options = typeof Options.Type

const Measured = Schema.Struct({
  status: Schema.Literal("ok", "timeout", "memory", "crash", "wrongOutput"),
  cpuSeconds: Schema.NullOr(Schema.Number),
  peakMemoryMb: Schema.Number,
  runs: Schema.Int,
  /** These words complete a sentence that begins with "the program". */
  error: Schema.NullOr(Sentence),
})
export type Measured = typeof Measured.Type

export const Score = Schema.Struct({
  allCorrect: Schema.Boolean,
  /** The mean is null unless every workload is correct. */
  speedupGeomean: Schema.NullOr(Schema.Number),
  /** `speedRatio` is `speedupGeomean`, under the name that every timed kind uses. */
  ...Speed.Ratio.fields,
  ...Speed.Warning.fields,
  workloads: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      speedup: Schema.NullOr(Schema.Number),
      baselineCpuSeconds: Schema.Number,
      ...Measured.fields,
      ...Speed.Ratio.fields,
    }),
  ),
  ...Particulars.fields,
  ...Doubts.fields,
})
export type Score = typeof Score.Type

export interface Trial {
  readonly name: string
  readonly baselineCpuSeconds: number
  readonly measured: Measured
  /** A workload that failed has no rounds. */
  readonly rounds: Speed.Series
  /** Whether it failed in a way that the machine may have caused. */
  readonly isDoubtful: boolean
}

export const score = (trials: ReadonlyArray<Trial>, particulars: Particulars): Score => {
  const series = trials.map(({ rounds }) => rounds)
  const overall = Speed.of(...series)
  return {
    allCorrect: trials.every(({ measured }) => measured.status === "ok"),
    speedupGeomean: overall.speedRatio,
    ...overall,
    // The baseline has one thread, and its CPU time hardly changes while it has a CPU to itself.
    ...Speed.warning(series, availableParallelism() - 1),
    workloads: trials.map(({ name, baselineCpuSeconds, measured, rounds }) => {
      const ratio = Speed.of(rounds)
      return { name, speedup: ratio.speedRatio, baselineCpuSeconds, ...measured, ...ratio }
    }),
    ...particulars,
    doubts: trials.flatMap(({ name, measured: { error }, isDoubtful }) =>
      isDoubtful && error !== null ? [say.workloadFailed({ name, error })] : [],
    ),
  }
}

export const summarize = (result: Score): Summary<Text> => {
  const { workloads } = result
  const correct = workloads.filter(({ status }) => status === "ok")
  return {
    figures: [
      {
        label: say.meanSpeedUp,
        value: Speed.inWords({ ...result, speedRatio: result.speedupGeomean }, result),
      },
      { label: say.correct, value: common.countOf({ count: correct.length, total: workloads.length }) },
      scheduleOf(result),
    ],
    tables: [
      {
        title: say.workloads,
        columns: [say.workload, common.verdict, say.cpu, say.baselineCpu, say.speedUp, say.memory],
        charts: [[say.speedUp]],
        rows: workloads.map((row) => [
          row.name,
          row.status === "ok" ? common.passed : common.failed,
          figure(row.cpuSeconds),
          figure(row.baselineCpuSeconds),
          Speed.times(row.speedup),
          row.peakMemoryMb.toFixed(0),
        ]),
      },
    ],
    notes: [
      ...workloads.flatMap(({ name, error }) =>
        error === null ? [] : [say.workloadFailed({ name, error })],
      ),
      ...notesOn(result),
      ...Speed.notes(result),
    ],
  }
}
