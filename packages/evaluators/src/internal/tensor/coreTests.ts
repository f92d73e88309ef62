/** Runs each core test in a process of its own, and judges what it shows. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import type * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { CannotGrade } from "../../Kind.ts"
import * as AwakeTime from "../awakeTime.ts"
import { mayBeMachine } from "../blame.ts"
import { obituary, quote } from "../quote.ts"
import type { Bench } from "./bench.ts"
import { say } from "./phrases.ts"
import * as Programs from "./programs.ts"
import type { CoreResult } from "./score.ts"
import * as Transcript from "./transcript.ts"

export const load = (
  task: Task,
): Effect.Effect<ReadonlyArray<Transcript.CoreTest>, CannotGrade | Storage.StorageError> =>
  Effect.gen(function* () {
    const listed = yield* Effect.forEach(TaskFiles.versions(task, "tests/core"), Storage.list)
    const names = [...new Set(listed.flat())].filter((name) => name.endsWith(".test.cpp"))
    const sources = yield* Effect.forEach(names, (name) =>
      Storage.readText(TaskFiles.locate(task, join("tests/core", name)), { maxBytes: 1024 * 1024 }),
    )
    const tests = sources.flatMap(Transcript.parse)
    if (tests.length === 0) return yield* new CannotGrade({ reason: say.noCoreTests })
    const idle = tests.find((test) => test.checks.length === 0)
    return idle === undefined ? tests : yield* new CannotGrade({ reason: say.idleTest({ name: idle.name }) })
  })

/** Why the test failed, if it did. */
const judge = (test: Transcript.CoreTest, outcome: Process.Outcome, seconds: number): Phrase | undefined => {
  const shown = outcome.stdout.text.split("\n").slice(0, -1)
  const ending = outcome.timedOut ? say.testHangs({ seconds }) : obituary(outcome, outcome.stderr)
  for (const [i, { expression, expected }] of test.checks.entries()) {
    const line = shown[i]
    if (line === undefined) return say.endedEarly({ ending, expression })
    if (!Transcript.matches(expected, line))
      return say.wrongValue({ expression, shown: quote(line), expected })
  }
  if (shown.length > test.checks.length) return say.extraOutput({ shown: quote(shown.at(-1) ?? "") })
  return outcome.code === 0 ? undefined : say.badEnding({ ending })
}

export const run = (
  { grading, programs, timeouts }: Bench,
  tests: ReadonlyArray<Transcript.CoreTest>,
): Effect.Effect<
  { readonly coreTests: CoreResult; readonly doubts: ReadonlyArray<Phrase> },
  SandboxUnavailable
> =>
  Effect.gen(function* () {
    const doubts: Array<Phrase> = []
    const failuresOf = (
      test: Transcript.CoreTest,
    ): Effect.Effect<CoreResult["failures"], SandboxUnavailable> =>
      Effect.gen(function* () {
        const seconds = timeouts.limit(grading.options.test_timeout_sec)
        const process = yield* grading.isolation.spawn(Programs.command(programs.core, test.name))
        const outcome = yield* AwakeTime.collect(process, { seconds, maxOutputBytes: 16 * 1024 })
        if (outcome.timedOut) timeouts.noteHang()
        const reason = judge(test, outcome, seconds)
        if (reason === undefined) return []
        if (mayBeMachine(outcome)) doubts.push(say.testFailed({ test: test.name, reason }))
        return [{ test: test.name, reason }]
      }).pipe(Effect.scoped)

    yield* Progress.step(say.runningCoreTests({ count: tests.length }))
    const concurrency = Math.min(availableParallelism(), 4)
    const failures = (yield* Effect.forEach(tests, failuresOf, { concurrency })).flat()
    return { coreTests: { total: tests.length, passed: tests.length - failures.length, failures }, doubts }
  })
