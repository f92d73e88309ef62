/** The four matrix rows. Each has a process of its own, so that a crash or a hang costs only that row. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { NoVerdict } from "../../Kind.ts"
import * as AwakeTime from "../awakeTime.ts"
import type * as Speed from "../speed/ratio.ts"
import type { Bench } from "./bench.ts"
import { NoReply } from "./dialogue.ts"
import * as Formats from "./formats.ts"
import * as Inputs from "./inputs.ts"
import {
  type Contest,
  type Directions,
  both,
  startBaseline,
  startCandidate,
  startOracle,
} from "./multiplier.ts"
import { say } from "./phrases.ts"
import * as Score from "./score.ts"
import * as Stochastic from "./stochastic.ts"
import * as Timing from "./timing.ts"

interface Accuracy {
  readonly agreements: ReadonlyArray<Directions<Formats.Agreement>>
}

export interface Rows {
  readonly metrics: ReadonlyArray<Score.Metric>
  readonly roundingTest: Score.RoundingTest
  /** The timed rounds of each pass of the rows that finished. */
  readonly series: ReadonlyArray<Speed.Series>
  readonly doubts: ReadonlyArray<Phrase>
}

interface Row<A> extends Pick<Rows, "series" | "doubts"> {
  readonly metric: Score.Metric
  /** What `judge` found. It is absent if the library failed. */
  readonly verdict?: A
}

const deterministic = (
  { oracle, candidate }: Contest,
  format: Formats.Format,
  { seed, options }: Bench["grading"],
): Effect.Effect<Accuracy, NoReply | NoVerdict> =>
  Effect.gen(function* () {
    const pool = Inputs.pool(format, options.size, options.inputs, String(seed))
    const calls = Arr.makeBy(options.inputs, (i) => Inputs.set(options.size, i))
    const expected = yield* oracle(pool, calls)
    const actual = yield* candidate(pool, calls)
    return { agreements: [both((way) => format.compare(expected[way].outputs, actual[way].outputs))] }
  })

const row = <A extends Accuracy>(
  bench: Bench,
  format: Formats.Format,
  judge: (contest: Contest) => Effect.Effect<A, NoReply | NoVerdict>,
): Effect.Effect<Row<A>, NoVerdict | SandboxUnavailable> => {
  const { options } = bench.grading
  const [name, seconds] = [Formats.wordsFor(format.label), options.row_timeout_sec]
  return Effect.gen(function* () {
    yield* Progress.step(say.checking({ format: name }))
    const [oracle, candidate] = [yield* startOracle(bench), startCandidate(bench)]
    const verdict = yield* Effect.scoped(
      Effect.flatMap(candidate, (started) => judge({ oracle, candidate: started })),
    )
    yield* Progress.step(say.timing({ format: name }))
    const timings = yield* Timing.measure(
      { oracle, candidate, baseline: startBaseline(bench) },
      format,
      options,
    )
    return {
      metric: Score.metric(format, options.size, verdict.agreements, timings),
      verdict,
      series: [timings.forward.rounds, timings.backward.rounds],
      doubts: [],
    }
  }).pipe(
    Effect.scoped,
    AwakeTime.within(seconds, () => new NoReply({ what: say.rowHangs({ seconds }), mayBeMachine: true })),
    Effect.catchTag("NoReply", ({ what, mayBeMachine }) => {
      const error = say.libraryFailed({ what })
      const doubts = mayBeMachine ? [say.rowFailed({ name, error })] : []
      return Effect.succeed({ metric: Score.failedMetric(format, error), series: [], doubts })
    }),
  )
}

export const run = (
  bench: Bench,
  expected: ReadonlyArray<Stochastic.Expected>,
): Effect.Effect<Rows, NoVerdict | SandboxUnavailable> =>
  Effect.gen(function* () {
    const exact = yield* Effect.forEach([Formats.f32, Formats.i128, Formats.mxfp4Nearest], (format) =>
      row(bench, format, (contest) => deterministic(contest, format, bench.grading)),
    )
    const sampled = yield* row(bench, Formats.mxfp4Stochastic, (contest) =>
      Stochastic.judge(contest, expected),
    )
    const rows = [...exact, sampled]
    return {
      metrics: rows.map(({ metric }) => metric),
      series: rows.flatMap(({ series }) => series),
      doubts: rows.flatMap(({ doubts }) => doubts),
      roundingTest: sampled.verdict?.roundingTest ?? {
        passed: false,
        draws: 0,
        problems: [say.stochasticUnfinished],
      },
    }
  })
