/** How much of the machine one run's agent may take. */
import { expecting } from "@eval-guard/base/Decoding"
import * as Schema from "effect/Schema"

const atLeast = (least: number) =>
  expecting(`a whole number from ${least}`, Schema.Int.pipe(Schema.greaterThanOrEqualTo(least)))

export const fields = {
  workspaceMegabytes: atLeast(1),
  memoryMegabytes: atLeast(16),
  maxProcesses: atLeast(8),
}

/** Each of these replaces the setting of the same name. */
export const WorkLimits = Schema.partial(Schema.Struct(fields))
export type WorkLimits = typeof WorkLimits.Type
