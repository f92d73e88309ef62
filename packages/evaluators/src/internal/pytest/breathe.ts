import * as Effect from "effect/Effect"
import { setImmediate } from "node:timers/promises"

/** Gives timers and other work their turn, in a loop whose length the submission decides. */
export const breathe: Effect.Effect<void> = Effect.promise(() => setImmediate())
