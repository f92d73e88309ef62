/** Checks stochastic products step by step: each rounding, given the results of the roundings before it. */
import * as Effect from "effect/Effect"
import { Draws, type Tally } from "./draws.ts"
import * as Formats from "./formats.ts"
import * as Inputs from "./inputs.ts"
import type { Batch, Multiplier } from "./multiplier.ts"

interface Operands {
  readonly call: Inputs.Call
  readonly a: Buffer
  readonly b: Buffer
}

/** Each call of a stochastic batch, with its A and B as they were rounded. */
export const operandsOf = ({ pool, calls, operands }: Batch): ReadonlyArray<Operands> => {
  const { a, b } = Inputs.counts(pool.size)
  return calls.map((call, i) => {
    const at = (element: number): number => (i * (a + b) + element) * pool.format.elementBytes
    return { call, a: operands.subarray(at(0), at(a)), b: operands.subarray(at(a), at(a + b)) }
  })
}

const tallyOnce = (tally: Tally, exact: Buffer, rounded: Buffer): void =>
  tally.add(new Draws(Formats.floats(exact)).observe(Formats.floats(rounded)))

/** Has the oracle multiply the operands as the candidate rounded them. */
const replay = <E>(oracle: Multiplier<E>, batch: Batch, format: Formats.Format): Effect.Effect<Batch, E> => {
  const { pool, calls } = batch
  const sets = operandsOf(batch).flatMap(({ call, a, b }) => [a, b, Inputs.matrix(pool, call, "g")])
  return oracle(
    { format, size: pool.size, bytes: Buffer.concat(sets) },
    calls.map((_, i) => Inputs.set(pool.size, i)),
  )
}

export const casts = (batch: Batch, tally: Tally): void => {
  for (const { call, a, b } of operandsOf(batch)) {
    tallyOnce(tally, Inputs.matrix(batch.pool, call, "a"), a)
    tallyOnce(tally, Inputs.matrix(batch.pool, call, "b"), b)
  }
}

export const products = <E>(oracle: Multiplier<E>, batch: Batch, tally: Tally): Effect.Effect<void, E> =>
  Effect.map(replay(oracle, batch, Formats.f32), (exact) =>
    tallyOnce(tally, exact.forward.outputs, batch.forward.outputs),
  )

/** Rounding an MXFP4 matrix again changes nothing, so the oracle's nearest-even gradients are the right ones. */
export const gradients = <E>(oracle: Multiplier<E>, batch: Batch): Effect.Effect<Formats.Agreement, E> =>
  Effect.map(replay(oracle, batch, Formats.mxfp4Nearest), (expected) =>
    Formats.mxfp4Nearest.compare(expected.backward.outputs, batch.backward.outputs),
  )
