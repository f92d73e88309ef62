/** `tests.json`: each listed test's outcome, for whoever wants to know why a score is low. */
import * as Storage from "@eval-guard/base/Storage"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import { fileOf } from "./ids.ts"
import { TestOutcome } from "./report.ts"
import type { Run } from "./run.ts"

const MAX_TESTS = 10_000

const Test = Schema.Struct({
  id: Schema.String,
  group: Schema.Literal("failToPass", "passToPass", "extended"),
  outcome: Schema.Literal(...TestOutcome.literals, "missing"),
  /** Whether it counts as a pass, which none does after tampering. */
  counted: Schema.Boolean,
  message: Schema.optionalWith(Schema.String, { exact: true }),
})
type Test = typeof Test.Type

const Tests = Storage.document(Schema.Struct({ omitted: Schema.Int, tests: Schema.Array(Test) }))

export const outcomes = (
  group: Test["group"],
  ids: ReadonlyArray<string>,
  run: Run,
  tampered: boolean,
): ReadonlyArray<Test> =>
  ids.map((id) => {
    const test = run.tests.get(id)
    const message = test?.message ?? run.uncollected.get(fileOf(id)) ?? ""
    const outcome = test?.outcome ?? "missing"
    return {
      id,
      group,
      outcome,
      counted: outcome === "passed" && !tampered,
      ...(message !== "" && { message }),
    }
  })

/** The tests that did not pass come first, so the limit takes passes before it takes them. */
export const keep = (folder: string, tests: ReadonlyArray<Test>): Effect.Effect<void, Storage.StorageError> =>
  Tests.write(join(folder, "tests.json"), {
    omitted: Math.max(0, tests.length - MAX_TESTS),
    tests: tests
      .toSorted((a, b) => Number(a.outcome === "passed") - Number(b.outcome === "passed"))
      .slice(0, MAX_TESTS),
  })
