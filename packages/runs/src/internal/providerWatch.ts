/** Keeps `$EVAL_FAULT_FILE` for a harness. It names the provider's fault that the agent has not got past. */
import type { Status } from "@eval-guard/core/Deadlines"
import { LONGEST_SILENCE_MILLIS } from "@eval-guard/gateway/Verdicts"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { rmSync, writeFileSync } from "node:fs"

export const FAULT_VARIABLE = "EVAL_FAULT_FILE"

const CHECKS_PER_SILENCE = 20

/** One request to the model. */
export interface ModelCall {
  /** Reports that a part of the reply has come. */
  readonly heard: () => void
  /** Reports the provider's verdict. Give no `fault` for an answer, or for a refusal that the agent caused. */
  readonly ended: (fault?: string) => void
  /** Reports that the harness hung up, which blames nobody. */
  readonly dropped: () => void
}

export interface ProviderWatch {
  readonly begin: () => ModelCall
  /** The provider's fault that the agent has not got past, if there is one. */
  readonly fault: () => string | undefined
}

const store = Option.liftThrowable((file: string, text: string | undefined) =>
  text === undefined ? rmSync(file, { force: true }) : writeFileSync(file, text),
)

export const watchProvider = (
  deadline: Status,
  file: string | undefined = process.env[FAULT_VARIABLE],
): Effect.Effect<ProviderWatch, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Effect.clock
    const now = (): number => clock.unsafeCurrentTimeMillis()
    const { startedAt, endsAt } =
      deadline.state === "unlimited" ? { startedAt: 0, endsAt: Infinity } : deadline
    // The harness's own start is no time of the agent's, though at most half of the limit is put down to it.
    const halfTheTime = Math.max((endsAt - now()) / 2, (endsAt - startedAt) / 4)
    const longestSilence = Math.min(LONGEST_SILENCE_MILLIS, halfTheTime)

    const calls = new Set<{ heardAt: number }>()
    let outage: { readonly fault: string; readonly since: number } | undefined
    let [lostMillis, isClosed] = [0, false]
    let stored: string | undefined

    const fault = (): string | undefined =>
      outage?.fault ??
      ([...calls].some(({ heardAt }) => now() - heardAt >= longestSilence)
        ? `the model's provider sent nothing for ${Math.round(longestSilence / 1000)} s.`
        : undefined)

    // What stands at the deadline stays, since the harness then cuts its own calls.
    const update = (): void => {
      const isStarved = !isClosed && lostMillis >= halfTheTime
      const text =
        fault() ?? (isStarved ? "the model's provider was failing for half of the time." : undefined)
      if (file !== undefined && text !== stored && now() < endsAt) store(file, (stored = text))
    }
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isClosed = true
        update()
      }),
    )
    yield* Effect.forkScoped(
      Effect.interruptible(
        Effect.forever(Effect.delay(Effect.sync(update), longestSilence / CHECKS_PER_SILENCE)),
      ),
    )

    const recover = (): void => {
      if (outage !== undefined) lostMillis += now() - outage.since
      outage = undefined
    }
    return {
      fault,
      begin: () => {
        const call = { heardAt: now() }
        calls.add(call)
        const settle = (found: string | undefined): void => {
          calls.delete(call)
          if (found !== undefined) outage = { fault: found, since: outage?.since ?? call.heardAt }
          update()
        }
        return {
          heard: () => {
            call.heardAt = now()
            if (calls.has(call)) recover()
            update()
          },
          ended: (found) => {
            if (found === undefined) recover()
            settle(found)
          },
          dropped: () => settle(calls.has(call) ? fault() : undefined),
        }
      },
    }
  })
