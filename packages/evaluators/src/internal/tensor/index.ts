/**
 * The `tensor` kind grades a C++ tensor library. Programs that are linked with it only report values:
 * expected values, the clock and every verdict stay in this process.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { type Definition, percentage, speed } from "../../Kind.ts"
import { doubt, leaveToControl } from "../blame.ts"
import * as CMake from "../cmake.ts"
import { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import * as Speed from "../speed/ratio.ts"
import * as StandardLibrary from "../standardLibrary.ts"
import * as CoreTests from "./coreTests.ts"
import { Options } from "./options.ts"
import { say } from "./phrases.ts"
import * as Programs from "./programs.ts"
import * as Rows from "./rows.ts"
import * as Score from "./score.ts"
import * as Stochastic from "./stochastic.ts"
import { summarize } from "./summary.ts"

const HEADER = "include/nn/nn.hpp"

const metrics = (
  score: Pick<Score.Score, "coreAccuracy" | "matrixAccuracy" | "speedRatio" | "speedGeomeanGflops">,
) => [
  percentage("coreAccuracy", score.coreAccuracy),
  percentage("matrixAccuracy", score.matrixAccuracy),
  ...Speed.metrics("speedRatio", score.speedRatio),
  speed("speedGeomeanGflops", score.speedGeomeanGflops),
]

export const tensor: Definition<Options, typeof Options.Encoded, Score.Score, typeof Score.Score.Encoded> = {
  name: "tensor",
  Options,
  Score: Score.Score,
  tools: CMake.tools,
  files: [
    `workspace/${HEADER}`,
    "tests/channel.cpp",
    "tests/core/harness.cpp",
    "tests/matrix/serve.cpp",
    "tests/matrix/driver.cpp",
    "tests/matrix/oracle.cpp",
  ],
  grade: (grading) =>
    Effect.gen(function* () {
      const tests = yield* CoreTests.load(grading.task)
      const project = yield* CMake.build(grading, { restore: [HEADER], target: "nn" })
      const foreignHeaders = yield* StandardLibrary.foreignHeaders(project)
      const programs = yield* Programs.prepare(grading, yield* CMake.artifact(project, "build/libnn.a"))

      const bench = { grading, programs, timeouts: new ShrinkingTimeout() }
      const expected = yield* Stochastic.expected(bench)
      const core = yield* CoreTests.run(bench, tests)
      const rows = yield* Rows.run(bench, expected)

      const [foreignSymbols, missingFunctions] = Arr.partition(programs.undefinedSymbols, (name) =>
        name.startsWith("nn::"),
      )
      const violations = [...foreignHeaders, ...foreignSymbols.map((name) => say.foreignSymbol({ name }))]
      const doubts = [...core.doubts, ...rows.doubts]
      return Score.make({ ...rows, ...core, missingFunctions, violations, doubts }, grading.options)
    }).pipe(leaveToControl),
  doubt,
  passes: (score) => score.resolved,
  isTimed: () => true,
  threshold: (options) => options.min_matrix_accuracy,
  metrics,
  brokenMetrics: () => metrics({ coreAccuracy: 0, matrixAccuracy: 0, speedRatio: 0, speedGeomeanGflops: 0 }),
  summarize,
}
