/** The result, laid out for people. */
import type { Text } from "@eval-guard/base/Phrase"
import type { Summary } from "../../Layout.ts"
import { abridged, figure, percent } from "../figures.ts"
import { say as common } from "../phrases.ts"
import { say as speed } from "../speed/phrases.ts"
import * as Speed from "../speed/ratio.ts"
import { wordsFor } from "./formats.ts"
import { say } from "./phrases.ts"
import { type Metric, type Pass, type Score, passesOf } from "./score.ts"

const cells = ({ accuracy, meanAbsError, ms, gflops, verified, speedRatio }: Pass): ReadonlyArray<string> => [
  percent(accuracy),
  figure(meanAbsError),
  figure(ms),
  gflops === null || verified ? figure(gflops) : `(${figure(gflops)})`,
  verified ? Speed.times(speedRatio) : "-",
]

const rowNotes = (metric: Metric): ReadonlyArray<Text> => {
  if (metric.error !== null) return [say.rowFailed({ name: wordsFor(metric.name), error: metric.error })]
  const wrong = (["forward", "backward"] as const).filter((way) => !metric[way].verified)
  return wrong.length === 0
    ? []
    : [say.timedWrong({ name: wordsFor(metric.name), ways: wrong.map((way) => say[way]) })]
}

export const summarize = (score: Score): Summary<Text> => {
  const { coreTests, roundingTest, metrics } = score
  const passes = passesOf(metrics)
  const verified = passes.filter((pass) => pass.verified).length
  return {
    figures: [
      { label: common.resolved, value: score.resolved ? common.yes : common.no },
      {
        label: say.coreTests,
        value: say.testsPassed({
          passed: coreTests.passed,
          total: coreTests.total,
          share: percent(score.coreAccuracy),
        }),
      },
      { label: say.matrixAccuracy, value: percent(score.matrixAccuracy) },
      { label: say.roundingTest, value: roundingTest.passed ? common.passed : common.failed },
      ...Speed.figures(say.baseline, score),
      { label: say.forwardSpeed, value: `${figure(score.speedGflops)} GFLOP/s` },
      {
        label: common.meanSpeed,
        value: say.verifiedSpeed({ speed: figure(score.speedGeomeanGflops), verified, total: passes.length }),
      },
    ],
    tables: [
      {
        title: say.matrixProducts({ size: score.matrixSizes.f32.join(" x ") }),
        columns: [say.format, say.pass, common.accuracy, say.meanError, "ms", "GFLOP/s", speed.ratio],
        charts: [[common.accuracy], ["GFLOP/s"]],
        rows: metrics.flatMap(({ name, forward, backward }) => [
          [wordsFor(name), say.forward, ...cells(forward)],
          ["", say.backward, ...cells(backward)],
        ]),
      },
    ],
    notes: [
      ...abridged(score.violations, common.violations),
      ...abridged(
        score.missingFunctions.map((name) => say.undefinedFunction({ name: name.replace(/\(.*/, "") })),
        say.missingFunctions,
      ),
      ...abridged(
        coreTests.failures.map(({ test, reason }) => say.testFailed({ test, reason })),
        say.failedTests,
      ),
      ...metrics.flatMap(rowNotes),
      ...roundingTest.problems,
      ...Speed.notes(score),
    ],
  }
}
