/** The `pytest` kind: upstream's tests, in a fresh tree and our own environment, on the agent's package. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { randomBytes } from "node:crypto"
import { existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, join } from "node:path"
import { CannotGrade, type Definition, percentage } from "../../Kind.ts"
import { say as common } from "../phrases.ts"
import { SCRIPTS } from "../scripts.ts"
import { Options, TestIds } from "./options.ts"
import { say } from "./phrases.ts"
import { outcomesIn } from "./report.ts"
import { review } from "./review.ts"
import { Score, score, summarize } from "./score.ts"
import { assemble } from "./tree.ts"

const MAX_LIST_BYTES = 64 * 1024 * 1024
const MAX_OUTPUT_BYTES = 16 * 1024

const readIds = (task: Task): Effect.Effect<TestIds, CannotGrade | Storage.StorageError> =>
  Effect.flatMap(
    Storage.readText(TaskFiles.locate(task, "tests/ids.json"), { maxBytes: MAX_LIST_BYTES }),
    (text) =>
      Effect.mapError(
        Decoding.check(TestIds, text),
        (problem) => new CannotGrade({ reason: say.invalidIds({ problem }) }),
      ),
  )

/** Adds a test that must fail, under a random name that the submission cannot know. */
const addCanary = (tree: string): Effect.Effect<string, Storage.StorageError> => {
  const name = `test_${randomBytes(6).toString("hex")}.py`
  return Effect.as(
    Storage.attempt("write", tree, () => fs.copyFile(join(SCRIPTS, "canary.py"), join(tree, name))),
    name,
  )
}

export const pytest: Definition<Options, typeof Options.Encoded, Score, typeof Score.Encoded> = {
  name: "pytest",
  Options,
  Score,
  files: ["tests/ids.json"],
  skip: (path) =>
    path === ".venv" || [".git", ".pytest_cache"].includes(basename(path)) || Tree.isBytecode(path),
  hiddenUpstreamFiles: (options) => options.hidden_files,

  grade: ({ task, materials: { repository, python }, options, submission, scratch, isolation }) =>
    Effect.gen(function* () {
      if (repository === undefined || python === undefined || task.python === undefined) {
        return yield* new CannotGrade({
          reason: common.needsTable({ tables: ["[repository]", "[python]"] }),
        })
      }
      const ids = yield* readIds(task)
      const [tree, reports] = [join(scratch, "tree"), join(scratch, "reports")]
      const [runner, config, report] = [
        join(scratch, "run_pytest.py"),
        join(tree, "eval-guard.ini"),
        join(reports, "report.jsonl"),
      ]

      yield* Progress.step(say.assembling)
      yield* assemble(tree, { submission, ...repository }, options)
      const testFiles = new Set(
        [...ids.failToPass, ...ids.passToPass].map((id) => id.slice(0, id.indexOf("::"))),
      )
      const absent = [...testFiles].find((file) => !existsSync(join(tree, file)))
      if (absent !== undefined)
        return yield* new CannotGrade({ reason: say.testFileMissing({ path: absent }) })
      const [firstCanary, lastCanary] = [yield* addCanary(tree), yield* addCanary(tree)]
      yield* Storage.replace(config, `[pytest]\npythonpath = "${task.python.import_path ?? "."}"\n`)
      yield* Storage.makeFolder(reports)
      yield* Storage.attempt("write", runner, () => fs.copyFile(join(SCRIPTS, "run_pytest.py"), runner))

      // -I keeps the tree, the user's site folder and PYTHON* variables off the path that pytest starts with.
      const runPython = (...args: ReadonlyArray<string>) =>
        isolation.run(
          {
            argv: [join(python.environment, "bin", "python"), "-I", "-B", ...args],
            cwd: tree,
            readOnly: [runner],
            writable: [tree, reports],
            env: { PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1", EVAL_PACKAGE: task.python?.package ?? "" },
          },
          { maxOutputBytes: MAX_OUTPUT_BYTES },
        )

      // A missing report is blamed on the submission, so first check that pytest itself starts.
      const trial = yield* runPython("-c", "import pytest")
      if (trial.code !== 0) {
        const reason = say.doesNotStart({ folder: python.environment })
        return yield* new CannotGrade({ reason, output: trial.stderr.text })
      }

      yield* Progress.step(say.running({ count: ids.failToPass.length + ids.passToPass.length }))
      const flags = [
        "-c",
        config,
        "--rootdir=.",
        "--confcutdir=.",
        "-p",
        "no:cacheprovider",
        "--continue-on-collection-errors",
        "-q",
        "--tb=short",
      ]
      const outcome = yield* runPython(runner, report, ...flags, firstCanary, ...testFiles, lastCanary)
      const output = (outcome.stdout.text + outcome.stderr.text).replaceAll(`${tree}/`, "")
      yield* Effect.forEach(output.split("\n"), Progress.log, { discard: true })
      const reported = yield* Effect.orElseSucceed(
        Storage.readBytes(report, { maxBytes: MAX_LIST_BYTES, followLink: false }),
        () => "",
      )

      return score(ids, {
        outcomes: outcomesIn(reported.toString()),
        canaries: [`${firstCanary}::test_package`, `${lastCanary}::test_package`],
        timedOut: outcome.timedOut,
        output,
        ...(yield* review(task, { submission, start: repository.start }, options.graded_folder)),
      })
    }),

  passes: ({ passRate }, options) => passRate >= options.pass_rate,
  unfitBecause: ({ skipped }) =>
    skipped.length === 0 ? undefined : `it skips required tests here, such as ${skipped[0]}`,
  threshold: (options) => options.pass_rate,
  metrics: ({ passRate }) => [percentage("passRate", passRate)],
  summarize,
}
