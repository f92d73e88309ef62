import { InnerPath } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"

export const Options = Schema.Struct({
  /** The only part of the workspace that is graded. */
  graded_folder: InnerPath,
  /** Files that grading takes from the reference commit. */
  hidden_files: Schema.optionalWith(Schema.Array(InnerPath), { default: () => [], exact: true }),
  /** The least `passRate` that counts as passing. */
  pass_rate: Schema.optionalWith(Schema.Number.pipe(Schema.between(0, 100)), {
    default: () => 100,
    exact: true,
  }),
})
export type Options = typeof Options.Type

const TestId = Schema.Trim.pipe(Schema.pattern(/^[^:]+\.py::./))

/** `tests/ids.json`: the tests that count. The denominator never comes from a run. */
export const TestIds = Schema.parseJson(
  Schema.Struct({
    /** Where the list came from. */
    source: Schema.optional(Schema.String),
    failToPass: Schema.NonEmptyArray(TestId),
    passToPass: Schema.Array(TestId),
  }).pipe(
    Schema.filter(({ failToPass, passToPass }) => {
      const repeated = [...failToPass, ...passToPass]
        .toSorted()
        .find((id, index, ids) => ids[index + 1] === id)
      return repeated === undefined || `${repeated} is listed twice`
    }),
  ),
)
export type TestIds = typeof TestIds.Type
