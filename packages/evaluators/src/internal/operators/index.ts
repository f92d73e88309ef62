/** The `operators` kind: a program for the operations of a neural network, judged by PyTorch and timed from outside. */
import * as Effect from "effect/Effect"
import { type GradeError, type Grading, type Definition, speed } from "../../Kind.ts"
import * as CMake from "../cmake.ts"
import * as StandardLibrary from "../standardLibrary.ts"
import { Options, PROGRAM, tryOperations } from "./calls.ts"
import { passes, Score, score, summarize } from "./score.ts"

/** Grades the operations. `otherPrograms` must also link with nothing but the standard library. */
export const gradeOperators = (
  grading: Grading<Options>,
  project: CMake.Project,
  otherPrograms: ReadonlyArray<string> = [],
): Effect.Effect<Score, GradeError> =>
  Effect.gen(function* () {
    const libraries = yield* Effect.forEach([PROGRAM, ...otherPrograms], (program) =>
      StandardLibrary.foreignLibraries(grading.isolation, project, program),
    )
    const violations = [...(yield* StandardLibrary.foreignHeaders(project)), ...libraries.flat()]
    const { trials, pytorchVersion } = yield* tryOperations(grading, project)
    return score(trials, grading.options, { pytorch: pytorchVersion, violations })
  })

export const operators = {
  name: "operators",
  Options,
  Score,
  tools: [...CMake.tools, "readelf"],
  files: ["tests/operations.py"],
  skip: (path) => ["build", ".git"].includes(path),
  grade: (grading) =>
    CMake.build(grading, { restore: [] }).pipe(
      Effect.tap((project) => CMake.requireBuilt(project, PROGRAM)),
      Effect.flatMap((project) => gradeOperators(grading, project)),
    ),
  passes,
  isTimed: () => true,
  metrics: ({ passedOperations, operations: all, speedGeomeanGflops }) => [
    { name: "passedOperations", value: passedOperations, max: all.length, isSpeed: false },
    speed("speedGeomeanGflops", speedGeomeanGflops),
  ],
  summarize,
} satisfies Definition<Options, Options, Score, typeof Score.Encoded>
