import { InnerPath } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"

export const Options = Schema.Struct({
  /** The only part of the workspace that is graded. */
  graded_folder: InnerPath,
  /** Files that grading takes from the reference commit. */
  hidden_files: Schema.optionalWith(Schema.Array(InnerPath), { default: () => [], exact: true }),
  /** Helpers and data of the tests that lie in the graded folder, and stay as the task gave them. */
  support_files: Schema.optionalWith(Schema.Array(InnerPath), { exact: true }),
  /** Whether the task has further tests, in `tests/extended/`, which are reported apart. */
  extended: Schema.optionalWith(Schema.Boolean, { default: () => false, exact: true }),
  /** A task whose package is meant to steer pytest or unittest turns this off. */
  check_integrity: Schema.optionalWith(Schema.Boolean, { default: () => true, exact: true }),
  /** The least `passRate` that counts as passing. */
  pass_rate: Schema.optionalWith(Schema.Number.pipe(Schema.between(0, 100)), {
    default: () => 100,
    exact: true,
  }),
})
export type Options = typeof Options.Type
