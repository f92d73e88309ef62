import { Sentence, type Text } from "@eval-guard/base/Phrase"
import { geometricMean } from "@eval-guard/base/Statistics"
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"
import type { Summary } from "../../Layout.ts"
import { notesOn, Particulars, scheduleOf } from "../contest/entry.ts"
import { figure } from "../figures.ts"
import { say as common } from "../phrases.ts"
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
  workloads: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      speedup: Schema.NullOr(Schema.Number),
      baselineCpuSeconds: Schema.Number,
      ...Measured.fields,
    }),
  ),
  ...Particulars.fields,
})
export type Score = typeof Score.Type

/** A shorter time measures only the start of a process, so it is rounded up to this. */
const MIN_SECONDS = 0.001

export type Trial = Omit<Score["workloads"][number], "speedup">

export const score = (trials: ReadonlyArray<Trial>, particulars: Particulars): Score => {
  const workloads = trials.map((trial) => ({
    ...trial,
    speedup:
      trial.cpuSeconds === null ? null : trial.baselineCpuSeconds / Math.max(trial.cpuSeconds, MIN_SECONDS),
  }))
  const speedups = workloads.flatMap(({ speedup }) => speedup ?? [])
  const allCorrect = speedups.length === workloads.length
  return {
    allCorrect,
    speedupGeomean: allCorrect ? geometricMean(speedups) : null,
    workloads,
    ...particulars,
  }
}

const times = (speedup: number | null): string => (speedup === null ? "-" : `${figure(speedup)}x`)

export const summarize = (result: Score): Summary<Text> => {
  const { workloads } = result
  const correct = workloads.filter(({ status }) => status === "ok")
  return {
    figures: [
      { label: say.meanSpeedUp, value: times(result.speedupGeomean) },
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
          times(row.speedup),
          row.peakMemoryMb.toFixed(0),
        ]),
      },
    ],
    notes: [
      ...workloads.flatMap(({ name, error }) =>
        error === null ? [] : [say.workloadFailed({ name, error })],
      ),
      ...notesOn(result),
    ],
  }
}
