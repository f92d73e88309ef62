/** The `pytest` kind: upstream's tests, in a fresh tree and our own environment, on the agent's package. */
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { basename } from "node:path"
import { CannotGrade, type Definition, type Grading, NoVerdict, percentage } from "../../Kind.ts"
import type { Metric } from "../../Result.ts"
import { say as common } from "../phrases.ts"
import { keep, outcomes } from "./evidence.ts"
import { filesOf, IDS, readExtendedIds, readIds } from "./ids.ts"
import { Options } from "./options.ts"
import { review } from "./review.ts"
import { runSuite } from "./run.ts"
import { extend, Score, score } from "./score.ts"
import { doubt, summarize } from "./summary.ts"
import { checkGradedFolder, recipeFor } from "./tree.ts"

/** Reads all that grading needs of the task. The submission has no part in this, nor in its failures. */
const prepare = ({ task, options, materials: { repository, python } }: Grading<Options>) =>
  Effect.gen(function* () {
    if (repository === undefined || python === undefined)
      return yield* new CannotGrade({ reason: common.needsTable({ tables: ["[repository]", "[python]"] }) })
    const ids = yield* readIds(task)
    const listed = [...ids.failToPass, ...ids.passToPass]
    const recipe = yield* recipeFor(task, repository, options, { files: filesOf(listed), isExtended: false })
    const given = { ids, repository, python, benchmark: { name: "benchmark", ids: listed, recipe } }
    if (!options.extended) return { ...given, extended: undefined }

    const { ids: further } = yield* readExtendedIds(task)
    const suite = { files: filesOf([...listed, ...further]), isExtended: true }
    const extended = {
      name: "extended",
      ids: further,
      recipe: yield* recipeFor(task, repository, options, suite),
    }
    return { ...given, extended }
  })

const grade = (grading: Grading<Options>) =>
  Effect.flatMap(prepare(grading), ({ ids, repository: { start }, python, benchmark, extended }) =>
    Effect.gen(function* () {
      const { task, submission, keepIn } = grading
      yield* checkGradedFolder(submission, benchmark.recipe)
      const run = yield* runSuite(grading, python.environment, benchmark)
      let result = score(ids, run, yield* review(task, { submission, start }, benchmark.recipe))
      let tests = (["failToPass", "passToPass"] as const).flatMap((group) =>
        outcomes(group, ids[group], run, result.tampered),
      )
      // A process and a tree of their own keep these tests from changing the benchmark's verdict.
      if (extended !== undefined) {
        const further = yield* runSuite(grading, python.environment, extended)
        result = extend(result, extended.ids, further)
        tests = [...tests, ...outcomes("extended", extended.ids, further, result.extended?.tampered === true)]
      }
      if (keepIn !== undefined) yield* keep(keepIn, tests)
      return result
    }).pipe(
      // A submission can be too deep to copy, fill the disk or spoil its report, and so can the machine.
      Effect.catchTag("StorageError", (error) => new NoVerdict({ reason: error.phrase })),
    ),
  )

const metrics = (passRate: number, extendedPassRate: number | undefined): ReadonlyArray<Metric> => [
  percentage("passRate", passRate),
  ...(extendedPassRate === undefined ? [] : [percentage("extendedPassRate", extendedPassRate)]),
]

export const pytest: Definition<Options, typeof Options.Encoded, Score, typeof Score.Encoded> = {
  name: "pytest",
  Options,
  Score,
  files: [IDS],
  skip: (path) =>
    path === ".venv" || [".git", ".pytest_cache"].includes(basename(path)) || Tree.isBytecode(path),
  hiddenUpstreamFiles: (options) => options.hidden_files,
  grade,
  passes: ({ passRate }, options) => passRate >= options.pass_rate,
  unfitBecause: ({ skipped }) =>
    skipped.length === 0 ? undefined : `it skips required tests here, such as ${skipped[0]}`,
  threshold: (options) => options.pass_rate,
  metrics: ({ passRate, extended }) => metrics(passRate, extended?.passRate),
  brokenMetrics: ({ extended }) => metrics(0, extended ? 0 : undefined),
  doubt,
  summarize,
}
