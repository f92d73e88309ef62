/** One run of pytest, in a tree of its own. */
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { CannotGrade, type GradeError, type Grading, NoVerdict } from "../../Kind.ts"
import { SCRIPTS } from "../scripts.ts"
import { filesOf } from "./ids.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"
import { readReport, type Report } from "./report.ts"
import { assemble, type Recipe } from "./tree.ts"

const [ENTRY, PACKAGE] = ["run_pytest.py", "eval_guard_pytest"]
const MAX_OUTPUT_BYTES = 256 * 1024
const MAX_SHOWN_CHARACTERS = 16 * 1024

export interface Suite {
  readonly name: string
  readonly ids: ReadonlyArray<string>
  readonly recipe: Recipe
}

export interface Run extends Report {
  /** The ids of the canaries that run before and after all others. */
  readonly canaries: readonly [string, string]
  readonly timedOut: boolean
  readonly signal: string | null
  readonly output: string
}

/** Adds a test that must fail, under a random name. */
const addCanary = (tree: string): Effect.Effect<string, Storage.StorageError> => {
  const name = `test_${randomBytes(6).toString("hex")}.py`
  return Effect.as(
    Storage.attempt("write", tree, () => fs.copyFile(join(SCRIPTS, PACKAGE, "canary.py"), join(tree, name))),
    `${name}::test_package`,
  )
}

const shorten = (output: string): string =>
  output.length <= MAX_SHOWN_CHARACTERS
    ? output
    : `${output.slice(0, MAX_SHOWN_CHARACTERS / 2)}\n[…]\n${output.slice(-MAX_SHOWN_CHARACTERS / 2)}`

export const runSuite = (
  { task, options, submission, scratch, isolation }: Grading<Options>,
  environment: string,
  { name, ids, recipe }: Suite,
): Effect.Effect<Run, GradeError> =>
  Effect.gen(function* () {
    const folder = join(scratch, name)
    const [tree, reports, runner] = [join(folder, "tree"), join(folder, "reports"), join(folder, "runner")]
    const lastResort = join(folder, "pytest.ini")

    yield* Progress.step(say.assembling)
    yield* assemble(tree, submission, recipe)
    const canaries = [yield* addCanary(tree), yield* addCanary(tree)] as const
    // pytest searches upward for its configuration. In a project that has none, this ends the search.
    yield* Storage.show(lastResort, "[pytest]\n")
    yield* Storage.makeFolder(reports)
    yield* Tree.copy(SCRIPTS, runner, {
      skip: (path) => Tree.isBytecode(path) || !(path === ENTRY || path.startsWith(PACKAGE)),
    })

    // -I keeps the tree, the user's site folder and PYTHON* variables off the path that pytest starts with.
    const python = [join(environment, "bin", "python"), "-I", "-B"]
    const plan = {
      ids,
      canaries,
      files: filesOf(ids),
      testFiles: recipe.testFiles,
      package: task.python?.package,
      importPath: task.python?.import_path ?? ".",
      gradedFolder: options.graded_folder,
      checksIntegrity: options.check_integrity,
      report: join(reports, "report"),
      key: randomBytes(32).toString("hex"),
    }
    yield* Progress.step(say.running({ count: ids.length }))
    const outcome = yield* isolation.run(
      {
        argv: [...python, join(runner, ENTRY)],
        cwd: tree,
        readOnly: [runner, lastResort],
        writable: [tree, reports],
      },
      { stdin: JSON.stringify(plan), maxOutputBytes: MAX_OUTPUT_BYTES },
    )
    const output = shorten((outcome.stdout.text + outcome.stderr.text).replaceAll(`${tree}/`, ""))
    yield* Effect.forEach(output.split("\n"), Progress.log, { discard: true })
    // What the submission wrote must not take the room of the next run, or of the result.
    yield* Effect.ignore(Storage.remove(tree))

    const report = yield* readReport(plan.report, plan.key)
    if (report.hasStarted)
      return { ...report, canaries, timedOut: outcome.timedOut, signal: outcome.signal, output }
    // This trial has nothing of the submission within reach.
    const trial = yield* isolation.run({
      argv: [...python, "-c", "import pytest"],
      cwd: runner,
      readOnly: [runner],
    })
    return yield* trial.code === 1
      ? new CannotGrade({ reason: say.doesNotStart({ folder: environment }), output: trial.stderr.text })
      : new NoVerdict({ reason: say.noReport({ ending: Process.ending(outcome) }), output })
  })
