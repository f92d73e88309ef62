/** The `operators` kind: a program for the operations of a neural network, judged by PyTorch and timed from outside. */
import * as Effect from "effect/Effect"
import { type Grading, type Definition, speed } from "../../Kind.ts"
import type { Metric } from "../../Result.ts"
import { doubt, leaveToControl } from "../blame.ts"
import * as CMake from "../cmake.ts"
import * as Speed from "../speed/ratio.ts"
import * as StandardLibrary from "../standardLibrary.ts"
import { Options, PROGRAM, tryOperations } from "./calls.ts"
import { type Oracle, startOracle } from "./oracle.ts"
import { passes, Score, score, seriesOf, summarize } from "./score.ts"

/** Grades the operations. `otherPrograms` must also link with nothing but the standard library. */
export const gradeOperators = (
  grading: Grading<Options>,
  project: CMake.Project,
  oracle: Oracle,
  otherPrograms: ReadonlyArray<string> = [],
) =>
  Effect.gen(function* () {
    const libraries = yield* Effect.forEach([PROGRAM, ...otherPrograms], (program) =>
      StandardLibrary.foreignLibraries(grading.isolation, project, program),
    )
    const violations = [...(yield* StandardLibrary.foreignHeaders(project)), ...libraries.flat()]
    const found = yield* tryOperations(grading, project, oracle)
    return {
      operations: score(found, grading.options, { pytorch: oracle.version, violations }),
      series: found.trials.map(seriesOf),
    }
  })

export const operators = {
  name: "operators",
  Options,
  Score,
  tools: [...CMake.tools, "readelf"],
  files: ["tests/operations.py"],
  skip: (path) => ["build", ".git"].includes(path),
  grade: (grading) =>
    Effect.gen(function* () {
      const project = yield* CMake.build(grading, { restore: [] })
      yield* CMake.requireBuilt(project, PROGRAM)
      return (yield* gradeOperators(grading, project, yield* startOracle(grading))).operations
    }).pipe(leaveToControl),
  doubt,
  passes,
  isTimed: () => true,
  metrics: ({ passedOperations, operations: all, speedRatio, speedGeomeanGflops }) => [
    { name: "passedOperations", value: passedOperations, max: all.length, isSpeed: false },
    ...Speed.metrics("speedRatio", speedRatio),
    speed("speedGeomeanGflops", speedGeomeanGflops),
  ],
  // Only the oracle can count the operations, so the first metric names no maximum here.
  brokenMetrics: (): ReadonlyArray<Metric> => [
    { name: "passedOperations", value: 0, max: null, isSpeed: false },
    speed("speedRatio", 0),
    speed("speedGeomeanGflops", 0),
  ],
  summarize,
} satisfies Definition<Options, Options, Score, typeof Score.Encoded>
