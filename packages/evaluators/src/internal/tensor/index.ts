/**
 * The `tensor` kind grades a C++ tensor library. Programs that are linked with it only report values:
 * expected values, the clock and every verdict stay in this process.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as CMake from "../cmake.ts"
import { type Kind, percentage, speed } from "../kind.ts"
import * as StandardLibrary from "../standardLibrary.ts"
import * as CoreTests from "./coreTests.ts"
import { Options } from "./options.ts"
import { Patience } from "../patience.ts"
import { say } from "./phrases.ts"
import * as Programs from "./programs.ts"
import * as Rows from "./rows.ts"
import * as Score from "./score.ts"
import * as Stochastic from "./stochastic.ts"
import { summarize } from "./summary.ts"

const HEADER = "include/nn/nn.hpp"

export const tensor: Kind<Options, typeof Options.Encoded, Score.Score, typeof Score.Score.Encoded> = {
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

      const bench = { grading, programs, patience: new Patience() }
      const expected = yield* Stochastic.expected(bench)
      const coreTests = yield* CoreTests.run(bench, tests)
      const rows = yield* Rows.run(bench, expected)

      const [foreignSymbols, missingFunctions] = Arr.partition(programs.undefinedSymbols, (name) =>
        name.startsWith("nn::"),
      )
      const violations = [...foreignHeaders, ...foreignSymbols.map((name) => say.foreignSymbol({ name }))]
      return Score.make({ ...rows, coreTests, missingFunctions, violations }, grading.options)
    }),
  passes: (score) => score.resolved,
  isTimed: () => true,
  metrics: (score) => [
    percentage("coreAccuracy", score.coreAccuracy),
    percentage("matrixAccuracy", score.matrixAccuracy),
    speed("speedGeomeanGflops", score.speedGeomeanGflops),
  ],
  summarize,
}
