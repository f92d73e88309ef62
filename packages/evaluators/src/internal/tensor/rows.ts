/** The four matrix rows. Each has a process of its own, so that a crash or a hang costs only that row. */
import * as Progress from "@eval-guard/base/Progress"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Arr from "effect/Array"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { CannotGrade } from "../../Kind.ts"
import type { Bench } from "./bench.ts"
import { NoReply } from "./dialogue.ts"
import * as Formats from "./formats.ts"
import * as Inputs from "./inputs.ts"
import { type Contest, type Directions, both, startCandidate, startOracle } from "./multiplier.ts"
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
}

const deterministic = (
  { oracle, candidate }: Contest,
  format: Formats.Format,
  { seed, options }: Bench["grading"],
): Effect.Effect<Accuracy, NoReply | CannotGrade> =>
  Effect.gen(function* () {
    const pool = Inputs.pool(format, options.size, options.inputs, String(seed))
    const calls = Arr.makeBy(options.inputs, (i) => Inputs.set(options.size, i))
    const expected = yield* oracle(pool, calls)
    const actual = yield* candidate(pool, calls)
    return { agreements: [both((way) => format.compare(expected[way].outputs, actual[way].outputs))] }
  })

/** The row's metric, and what `judge` found unless the library failed first. */
const row = <A extends Accuracy>(
  bench: Bench,
  format: Formats.Format,
  judge: (contest: Contest) => Effect.Effect<A, NoReply | CannotGrade>,
): Effect.Effect<
  { readonly metric: Score.Metric; readonly verdict?: A },
  CannotGrade | SandboxUnavailable
> => {
  const { options } = bench.grading
  return Effect.gen(function* () {
    yield* Progress.step(say.checking({ format: Formats.wordsFor(format.label) }))
    const contest = { oracle: yield* startOracle(bench), candidate: yield* startCandidate(bench) }
    const verdict = yield* judge(contest)
    yield* Progress.step(say.timing({ format: Formats.wordsFor(format.label) }))
    const timings = yield* Timing.measure(contest, format, options)
    return { metric: Score.metric(format, options.size, verdict.agreements, timings), verdict }
  }).pipe(
    Effect.scoped,
    Effect.timeoutFail({
      duration: Duration.seconds(options.row_timeout_sec),
      onTimeout: () => new NoReply({ what: say.rowHangs({ seconds: options.row_timeout_sec }) }),
    }),
    Effect.catchTag("NoReply", ({ what }) =>
      Effect.succeed({ metric: Score.failedMetric(format, say.libraryFailed({ what })) }),
    ),
  )
}

export const run = (
  bench: Bench,
  expected: ReadonlyArray<Stochastic.Expected>,
): Effect.Effect<Rows, CannotGrade | SandboxUnavailable> =>
  Effect.gen(function* () {
    const exact = yield* Effect.forEach([Formats.f32, Formats.i128, Formats.mxfp4Nearest], (format) =>
      row(bench, format, (contest) => deterministic(contest, format, bench.grading)),
    )
    const sampled = yield* row(bench, Formats.mxfp4Stochastic, (contest) =>
      Stochastic.judge(contest, expected),
    )
    return {
      metrics: [...exact, sampled].map(({ metric }) => metric),
      roundingTest: sampled.verdict?.roundingTest ?? {
        passed: false,
        draws: 0,
        problems: [say.stochasticUnfinished],
      },
    }
  })
