/** Times the candidate and the baseline in turns, by our own clock, on unpredictable inputs, and checks every output. */
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import type { NoVerdict } from "../../Kind.ts"
import * as Load from "../speed/load.ts"
import type * as Speed from "../speed/ratio.ts"
import * as Audit from "./audit.ts"
import type { NoReply } from "./dialogue.ts"
import * as Digest from "./digest.ts"
import { Tally } from "./draws.ts"
import type { Format } from "./formats.ts"
import * as Inputs from "./inputs.ts"
import { type Batch, type Contest, type Directions, type Start, both } from "./multiplier.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"

export interface Timing {
  /** Each round's times are those of one call. */
  readonly rounds: Speed.Series
  /** Whether every timed output was right, and ready when the clock stopped. */
  readonly verified: boolean
}

/** Bounds the memory of a round, and the oracle's work in checking it. */
const MAX_CALLS = 64
const PAUSE_MILLIS = 30

const isRight = (oracle: Contest["oracle"], batch: Batch): Effect.Effect<Directions<boolean>, NoVerdict> =>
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

/**
 * Gives an effect that takes one turn. Each turn has a new process, which has ended when the turn has, so that no thread
 * of the candidate's can run beside the baseline. Stopping it would not do, since a timer can send it SIGCONT.
 */
const turnsOf = <E>(
  start: Start<E>,
  pool: Inputs.Pool,
  roundMillis: number,
): Effect.Effect<Batch, E | SandboxUnavailable> => {
  let last: Batch | undefined
  // A round gets enough calls to last `round_ms`, so that the trip through the pipes is a small part of it.
  const callsAfter = ({ calls, forward }: Batch): number =>
    Math.min(Math.ceil((roundMillis * calls.length) / forward.millis), MAX_CALLS)
  return Effect.gen(function* () {
    const multiply = yield* start
    const freshCalls = (length: number) => Array.from({ length }, () => Inputs.freshCall(pool))
    const count = callsAfter(last ?? (yield* multiply(pool, freshCalls(1))))
    // The first batch starts the library's threads, and touches the memory that the second will use.
    yield* multiply(pool, freshCalls(count))
    last = yield* multiply(pool, freshCalls(count), Load.ownRest)
    return last
  }).pipe(Effect.scoped)
}

export interface Programs {
  readonly oracle: Contest["oracle"]
  readonly candidate: Start<NoReply>
  readonly baseline: Start<NoVerdict>
}

export const measure = (
  { oracle, candidate, baseline }: Programs,
  format: Format,
  options: Options,
): Effect.Effect<Directions<Timing>, NoReply | NoVerdict | SandboxUnavailable> =>
  Effect.gen(function* () {
    const pool = Inputs.freshPool(format, options.size)
    const baselineTurn = turnsOf(baseline, pool, options.round_ms)
    const candidateTurn = turnsOf(candidate, pool, options.round_ms)

    const rounds: Array<Directions<Speed.Round & { readonly verified: boolean }>> = []
    while (rounds.length < options.timed_rounds) {
      const otherCpus = yield* Load.otherCpus(PAUSE_MILLIS)
      const [standard, batch] = [yield* baselineTurn, yield* candidateTurn]
      const right = yield* isRight(oracle, batch)
      rounds.push(
        both((way) => ({
          millis: batch[way].millis / batch.calls.length,
          baselineMillis: standard[way].millis / standard.calls.length,
          otherCpus,
          verified: right[way] && Digest.of(batch[way].outputs).equals(batch[way].digest),
        })),
      )
    }
    return both((way) => ({
      rounds: rounds.map((round) => round[way]),
      verified: rounds.every((round) => round[way].verified),
    }))
  })
