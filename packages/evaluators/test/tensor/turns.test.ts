import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { expect } from "vitest"
import * as Speed from "../../src/internal/speed/ratio.ts"
import * as Digest from "../../src/internal/tensor/digest.ts"
import * as Formats from "../../src/internal/tensor/formats.ts"
import type { Multiplier } from "../../src/internal/tensor/multiplier.ts"
import * as Timing from "../../src/internal/tensor/timing.ts"

const outputs = Buffer.from(new Float32Array(32).fill(1).buffer)

const taking =
  (millis: number): Multiplier<never> =>
  (pool, calls) => {
    const pass = { outputs, digest: Digest.of(outputs), millis: millis * calls.length }
    return Effect.succeed({ pool, calls, forward: pass, backward: pass, operands: Buffer.alloc(0) })
  }

it.live("the baseline has a turn in every round, and the candidate is never alive during it", () =>
  Effect.gen(function* () {
    const events: Array<string> = []
    const start = (name: string, millis: number) =>
      Effect.acquireRelease(
        Effect.sync(() => events.push(`${name} starts`)),
        () => Effect.sync(() => events.push(`${name} ends`)),
      ).pipe(Effect.as(taking(millis)))

    const { forward } = yield* Timing.measure(
      { oracle: taking(1), baseline: start("baseline", 8), candidate: start("candidate", 2) },
      Formats.f32,
      { size: [32, 32, 32], timed_rounds: 2, round_ms: 20 },
    )
    const round = ["baseline starts", "baseline ends", "candidate starts", "candidate ends"]
    expect(events).toEqual([...round, ...round])
    expect(Speed.of(forward.rounds).speedRatio).toBeCloseTo(4)
  }),
)
