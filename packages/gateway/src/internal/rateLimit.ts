/** Waits out a provider's short rate limits, for all calls together, so that an agent gains nothing by flooding it. */
import type { Clock } from "effect/Clock"
import * as Effect from "effect/Effect"

/** Limits by the minute pass within this time. One that lasts longer is the provider's fault. */
const LONGEST_MILLIS = 65_000
const SHORTEST_PAUSE_MILLIS = 250
const LONGEST_GUESS_MILLIS = 8000

export interface RateLimit {
  /** Waits until calls may be sent again. */
  readonly pause: Effect.Effect<void>
  /**
   * Reports that a call was turned away, and says whether to send it again. While the provider is busy with another
   * of the agent's calls, the limit is the agent's own doing, however long it lasts.
   */
  readonly hit: (askedMillis: number | undefined, isServingOthers: boolean) => boolean
  /** Reports that the provider has taken a call. */
  readonly lifted: () => void
  /** For how long the provider has now been turning every call away, if it is. */
  readonly standingMillis: () => number | undefined
  /** The time during which no call could be sent. */
  readonly lostMillis: () => number
}

/** Reads how long a reply asks its caller to wait. Gemini says that in the body. */
export const askedPause = (header: (name: string) => string, body: string, now: number): number | undefined =>
  [
    Number.parseFloat(header("retry-after-ms")),
    1000 * Number(header("retry-after") || Number.NaN),
    Date.parse(header("retry-after")) - now,
    1000 * Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]),
  ].find(Number.isFinite)

export const makeRateLimit = (clock: Clock): RateLimit => {
  const now = (): number => clock.unsafeCurrentTimeMillis()
  let since: number | undefined
  let [until, lastHitAt, paused] = [0, 0, 0]
  const pause: Effect.Effect<void> = Effect.suspend(() =>
    until > now() ? Effect.zipRight(Effect.sleep(until - now()), pause) : Effect.void,
  )
  return {
    pause,
    hit: (askedMillis, isServingOthers) => {
      const at = now()
      if (since === undefined || at - lastHitAt > LONGEST_MILLIS) since = at
      lastHitAt = at
      const wait = Math.max(SHORTEST_PAUSE_MILLIS, askedMillis ?? Math.min(at - since, LONGEST_GUESS_MILLIS))
      if (wait + (isServingOthers ? 0 : at - since) > LONGEST_MILLIS) return false
      paused += Math.max(0, at + wait - Math.max(at, until))
      until = Math.max(until, at + wait)
      return true
    },
    lifted: () => void (since = undefined),
    standingMillis: () =>
      since === undefined ? undefined : Math.min(now(), Math.max(until, lastHitAt)) - since,
    lostMillis: () => paused - Math.max(0, until - now()),
  }
}
