/** What every stage of grading works with, once the library is built and linked. */
import type { Grading } from "../../Kind.ts"
import type { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import type { Options } from "./options.ts"
import type { Programs } from "./programs.ts"

export interface Bench {
  readonly grading: Grading<Options>
  readonly programs: Programs
  readonly timeouts: ShrinkingTimeout
}
