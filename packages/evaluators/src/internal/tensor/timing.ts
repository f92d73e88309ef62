/** Measures speed by our own clock, on unpredictable inputs, and checks every output. */
import { median } from "@eval-guard/base/Statistics"
import * as Effect from "effect/Effect"
import type { CannotGrade } from "../../Kind.ts"
import * as Audit from "./audit.ts"
import type { NoReply } from "./dialogue.ts"
import * as Digest from "./digest.ts"
import { Tally } from "./draws.ts"
import type { Format } from "./formats.ts"
import * as Inputs from "./inputs.ts"
import { type Batch, type Contest, type Directions, both } from "./multiplier.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"

export interface Timing {
  /** The time of one call. */
  readonly millis: number
  /** Whether every timed output was right, and ready when the clock stopped. */
  readonly verified: boolean
}

/** Bounds the memory of a round, and the oracle's work in checking it. */
const MAX_CALLS = 64

const isRight = (oracle: Contest["oracle"], batch: Batch): Effect.Effect<Directions<boolean>, CannotGrade> =>
  Effect.gen(function* () {
    const { pool, calls } = batch
    if (!pool.format.stochastic) {
      const expected = yield* oracle(pool, calls)
      return both((way) => pool.format.compare(expected[way].outputs, batch[way].outputs).share === 1)
    }
    const [casts, products] = [new Tally(), new Tally()]
    Audit.casts(batch, casts)
    yield* Audit.products(oracle, batch, products)
    return {
      forward: casts.problems(say.casts).length === 0 && products.problems(say.products).length === 0,
      backward: (yield* Audit.gradients(oracle, batch)).share === 1,
    }
  })

export const measure = (
  { oracle, candidate }: Contest,
  format: Format,
  options: Options,
): Effect.Effect<Directions<Timing>, NoReply | CannotGrade> =>
  Effect.gen(function* () {
    const pool = Inputs.freshPool(format, options.size)
    const run = (count: number) =>
      candidate(
        pool,
        Array.from({ length: count }, () => Inputs.freshCall(pool)),
      )
    // A round gets enough calls to last `round_ms`, so that the trip through the pipes is a small part of it.
    const callsAfter = ({ calls, forward }: Batch): number =>
      Math.min(Math.ceil((options.round_ms * calls.length) / forward.millis), MAX_CALLS)

    let batch = yield* run(callsAfter(yield* run(1)))
    const rounds: Array<Directions<Timing>> = []
    while (rounds.length < options.timed_rounds) {
      batch = yield* run(callsAfter(batch))
      const right = yield* isRight(oracle, batch)
      rounds.push(
        both((way) => ({
          millis: batch[way].millis / batch.calls.length,
          verified: right[way] && Digest.of(batch[way].outputs).equals(batch[way].digest),
        })),
      )
    }
    return both((way) => ({
      millis: median(rounds.map((round) => round[way].millis)),
      verified: rounds.every((round) => round[way].verified),
    }))
  })
