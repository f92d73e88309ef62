/** Time limits that stand still while this process is suspended, since a program may be waiting for us meanwhile. */
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"

const STEP_MILLIS = 250

/** Sleeps in short steps, so that a suspension of any length uses up only one of them. */
const sleep = (seconds: number): Effect.Effect<void> => {
  const steps = Math.max(2, Math.ceil((1000 * seconds) / STEP_MILLIS))
  return Effect.repeatN(Effect.sleep((1000 * seconds) / steps), steps - 1)
}

export const within =
  <Late>(seconds: number, onTimeout: () => Late) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Late, R> =>
    Effect.raceFirst(
      effect,
      Effect.interruptible(Effect.zipRight(sleep(seconds), Effect.failSync(onTimeout))),
    )

/** Waits for a process like `Process.collect`. One that ended by itself never counts as having timed out. */
export const collect = (
  process: Process.Process,
  { seconds, maxOutputBytes }: { readonly seconds: number; readonly maxOutputBytes: number },
): Effect.Effect<Process.Outcome> =>
  Effect.gen(function* () {
    let isLate = false
    const kill = Effect.suspend(() => {
      isLate = true
      return process.kill("SIGKILL")
    })
    yield* Effect.forkScoped(Effect.zipRight(sleep(seconds), kill))
    const outcome = yield* Process.collect(process, { maxOutputBytes })
    return { ...outcome, timedOut: isLate && outcome.signal === "SIGKILL" }
  }).pipe(Effect.scoped)
