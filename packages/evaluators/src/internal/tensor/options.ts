/** The `[tensor]` table of `task.toml`. */
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"

const Count = Schema.Int.pipe(Schema.positive())

/** A matrix dimension: whole MXFP4 blocks, and small enough that a sum of MXFP4 products is exact in f32. */
const Extent = Schema.Int.pipe(Schema.between(32, 512), Schema.multipleOf(32))

/** `[m, k, n]`, for a product of an m x k and a k x n matrix. */
export const Size = Schema.Tuple(Extent, Extent, Extent)
export type Size = typeof Size.Type

export const Options = Schema.Struct({
  size: Size,
  inputs: Count,
  stochastic_inputs: Count,
  stochastic_samples: Schema.Int.pipe(Schema.greaterThanOrEqualTo(2)),
  /** The task's folder of `.cpp` files that make the baseline library. Without it, the oracle is the baseline. */
  baseline: Schema.optional(InnerPath),
  timed_rounds: Count,
  round_ms: Schema.Positive,
  test_timeout_sec: Schema.Positive,
  request_timeout_sec: Schema.Positive,
  row_timeout_sec: Schema.Positive,
  min_matrix_accuracy: Schema.Number.pipe(Schema.between(0, 100)),
})
export type Options = typeof Options.Type
