import type { EvaluateError } from "@eval-guard/evaluators/Evaluator"
import type { Result } from "@eval-guard/evaluators/Result"
import type * as Effect from "effect/Effect"

export interface Check {
  readonly name: "nothingHiddenInWorkspace" | "untouchedFails" | "referencePasses"
  readonly passed: boolean
  readonly detail: string
  readonly result?: Result
}

/** Grades a workspace, and checks whether it passes. */
export type Expect = (
  name: Check["name"],
  workspace: string,
  shouldPass: boolean,
) => Effect.Effect<Check, EvaluateError>
