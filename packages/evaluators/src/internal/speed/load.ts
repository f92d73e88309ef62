/** Measures the work that competes with a timed program: that of other processes, and our own. */
import * as Effect from "effect/Effect"
import { readFileSync } from "node:fs"

/** `/proc/stat` counts in hundredths of a second, whatever the kernel's own tick. */
const TICK_MILLIS = 10

/** This process is at rest when it takes less than a quarter of a CPU for this long. */
const REST_MILLIS = 6
/** A host with other work may never rest. */
const MAX_WAITS_FOR_REST = 25

/** Adds up the time that the CPUs in `allowed`, a list such as `0-3,8`, have worked or lost to a hypervisor. */
export const busyMillis = (stat: string, allowed: string): number => {
  const ranges = allowed.split(",").map((range) => range.split("-").map(Number))
  let ticks = 0
  for (const [, cpu = "", counters = ""] of stat.matchAll(/^cpu(\d+) (.*)/gm)) {
    if (!ranges.some(([first = 0, last = first]) => first <= Number(cpu) && Number(cpu) <= last)) continue
    const [user = 0, nice = 0, system = 0, , , irq = 0, softIrq = 0, steal = 0] = counters
      .split(" ")
      .map(Number)
    ticks += user + nice + system + irq + softIrq + steal
  }
  return ticks * TICK_MILLIS
}

const ownMillis = (): number => {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

const read = Effect.try(() => {
  const allowed = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync("/proc/self/status", "latin1"))?.[1]
  const busy = busyMillis(readFileSync("/proc/stat", "latin1"), allowed ?? "0-Infinity")
  return { at: performance.now(), others: busy - ownMillis() }
})

/**
 * Pauses, and gives the number of CPUs that other processes kept busy meanwhile, or NaN if the kernel does not say. The
 * caller must have ended the submission's processes, so that the submission has no say in the figure.
 */
export const otherCpus = (millis: number): Effect.Effect<number> =>
  Effect.gen(function* () {
    const before = yield* read
    yield* Effect.sleep(millis)
    const after = yield* read
    return (after.others - before.others) / (after.at - before.at)
  }).pipe(Effect.orElseSucceed(() => NaN))

/** Waits until this process is at rest. After large replies its garbage collector takes a CPU for tens of milliseconds. */
export const ownRest: Effect.Effect<void> = Effect.gen(function* () {
  for (let waits = 0; waits < MAX_WAITS_FOR_REST; waits++) {
    const before = ownMillis()
    yield* Effect.sleep(REST_MILLIS)
    if (ownMillis() - before < REST_MILLIS / 4) return
  }
})
