/** Lets handlers take over the signals that would end this process. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { statusOf } from "eval-guard/Process"

type Handler = (signal: NodeJS.Signals) => void

export const ENDING = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const

const diverted = new Map<NodeJS.Signals, Handler>()

export const statusAfter = (signal: NodeJS.Signals): number => statusOf({ code: null, signal })

/** Sets the handler for the signals that are not diverted. */
export const listen = (fallback: Handler): void => {
  for (const signal of ENDING) process.on(signal, () => (diverted.get(signal) ?? fallback)(signal))
}

export const divert = (
  signals: ReadonlyArray<NodeJS.Signals>,
  handler: Handler,
): Effect.Effect<void, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => signals.forEach((signal) => diverted.set(signal, handler))),
    () => Effect.sync(() => signals.forEach((signal) => diverted.delete(signal))),
  )
