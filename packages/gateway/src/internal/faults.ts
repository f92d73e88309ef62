/** Follows how the provider fares, to say at the end whether it has failed the agent. */
import type { Clock } from "effect/Clock"
import { LONGEST_SILENCE_MILLIS } from "../Verdicts.ts"
import type { RateLimit } from "./rateLimit.ts"

export interface Faults {
  /** Reports that a call was sent, and gives the function that reports its end. */
  readonly sent: () => () => void
  /** Reports that a part of a reply has come. */
  readonly heard: () => void
  /** Reports the verdict on a call that the agent still waited for. Without a fault, the agent is past the last one. */
  readonly judged: (fault: string | undefined) => void
  /** Whether the model has answered any call. From then on, the endpoint and the key are known to be right. */
  readonly hasAnswered: () => boolean
  readonly callsInFlight: () => number
  /** The provider's fault that the agent did not get past, if there is one. */
  readonly standing: (isExpired: boolean) => string | undefined
}

export const makeFaults = (clock: Clock, rateLimit: RateLimit, limitMillis: number): Faults => {
  const now = (): number => clock.unsafeCurrentTimeMillis()
  const calls = new Set<{ readonly sentAt: number }>()
  let outage: { readonly fault: string; readonly since: number } | undefined
  let [heardAt, lostMillis] = [-Infinity, 0]
  const hasAnswered = (): boolean => heardAt > -Infinity

  const silence = (): string | undefined => {
    const [oldest] = calls
    const millis = oldest === undefined ? 0 : now() - Math.max(oldest.sentAt, heardAt)
    return millis >= Math.min(LONGEST_SILENCE_MILLIS, limitMillis / 2)
      ? `the model's provider sent nothing for ${Math.round(millis / 1000)} s.`
      : undefined
  }

  // An agent that the provider has served could have brought a short limit about, and then left.
  const rateLimited = (): string | undefined => {
    const millis = rateLimit.standingMillis()
    return millis !== undefined && (!hasAnswered() || millis >= limitMillis / 2)
      ? "the model's provider kept to its rate limit (status 429) until the work ended."
      : undefined
  }

  return {
    sent: () => {
      const call = { sentAt: now() }
      calls.add(call)
      return () => void calls.delete(call)
    },
    heard: () => void (heardAt = now()),
    judged: (fault) => {
      if (fault === undefined && outage !== undefined) lostMillis += now() - outage.since
      outage = fault === undefined ? undefined : { fault, since: outage?.since ?? now() }
    },
    hasAnswered,
    callsInFlight: () => calls.size,
    standing: (isExpired) =>
      outage?.fault ??
      silence() ??
      rateLimited() ??
      (isExpired && lostMillis >= limitMillis / 2
        ? "the model's provider was failing for half of the time."
        : undefined),
  }
}
