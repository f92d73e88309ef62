/** Which limits the kernel enforces, and which the supervisor polls. */
import type { Limits } from "@eval-guard/core/Sandbox"
import * as Struct from "effect/Struct"
import { existsSync } from "node:fs"

/** Polling needs a kernel that lists each process's children. */
export const canPoll = (): boolean => existsSync("/proc/thread-self/children")

const asOptions = (option: string, values: Readonly<Record<string, number | boolean | undefined>>) =>
  Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [option, `${name}=${Math.ceil(Number(value))}`],
  )

export const limitOptions = (limits: Limits) => {
  const { residentBytes: each, totalMemoryBytes, memoryBytes, processes: tasks } = limits
  const all = canPoll() ? totalMemoryBytes : undefined
  // The total covers each process too, and unlike the kernel's limit it leaves sanitizers their reservations.
  const isCovered = all !== undefined && memoryBytes !== undefined && all <= memoryBytes
  return {
    forSupervisor: asOptions("--usage", { each, all, tasks }),
    forCommands: asOptions("--limit", {
      ...Struct.omit(limits, "temporaryBytes", "totalMemoryBytes", "residentBytes"),
      memoryBytes: isCovered ? undefined : memoryBytes,
    }),
  }
}
