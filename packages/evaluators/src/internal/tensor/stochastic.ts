/** The stochastic row: many samples of a few inputs, judged by their moments and by the exact test. */
import * as Cache from "@eval-guard/base/Cache"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import type { NoVerdict } from "../../Kind.ts"
import * as Audit from "./audit.ts"
import type { Bench } from "./bench.ts"
import type { NoReply } from "./dialogue.ts"
import { Draws, Tally } from "./draws.ts"
import * as Formats from "./formats.ts"
import * as Inputs from "./inputs.ts"
import * as Moments from "./moments.ts"
import {
  type Batch,
  type Contest,
  type Directions,
  type Multiplier,
  both,
  startOracle,
} from "./multiplier.ts"
import { say } from "./phrases.ts"
import type { RoundingTest } from "./score.ts"

interface Input {
  readonly index: number
  readonly pool: Inputs.Pool
  readonly samples: ReadonlyArray<Inputs.Call>
}

export interface Expected extends Input {
  readonly moments: Directions<Moments.Moments>
}

export interface Verdict {
  /** How well the moments agree, for each input. */
  readonly agreements: ReadonlyArray<Directions<Formats.Agreement>>
  readonly roundingTest: RoundingTest
}

const SAMPLES_PER_BATCH = 4
/** Each audited product is computed by the oracle too, and gives as many draws as it has elements. */
const AUDITED_PRODUCTS = 8

const inputsOf = ({ seed, options }: Bench["grading"]): ReadonlyArray<Input> =>
  Arr.makeBy(options.stochastic_inputs, (index) => ({
    index,
    pool: Inputs.pool(Formats.mxfp4Stochastic, options.size, 1, `${seed} ${index}`),
    samples: Inputs.samples(Inputs.set(options.size, 0), options.stochastic_samples, `${seed} ${index}`),
  }))

const momentsOf = <E>(
  multiply: Multiplier<E>,
  { pool, samples }: Input,
  inspect?: (batch: Batch) => void,
): Effect.Effect<Directions<Moments.Moments>, E> =>
  Effect.gen(function* () {
    const { a, b, g } = Inputs.counts(pool.size)
    const moments = { forward: Moments.empty(g), backward: Moments.empty(a + b) }
    for (const calls of Arr.chunksOf(samples, SAMPLES_PER_BATCH)) {
      const batch = yield* multiply(pool, calls)
      Moments.add(moments.forward, Formats.floats(batch.forward.outputs))
      Moments.add(moments.backward, Formats.floats(batch.backward.outputs))
      inspect?.(batch)
    }
    return moments
  })

const fileOf = (folder: string, input: Input, direction: string): string =>
  join(folder, `${input.index}.${direction}.f64`)

/** The oracle's moments. They are the only expected values that are slow to compute, so they are cached. */
export const expected = (
  bench: Bench,
): Effect.Effect<
  ReadonlyArray<Expected>,
  NoVerdict | SandboxUnavailable | Storage.StorageError,
  Scope.Scope
> =>
  Effect.gen(function* () {
    const { taskHash, seed, options } = bench.grading
    const inputs = inputsOf(bench.grading)

    const compute = (folder: string, input: Input) =>
      Effect.gen(function* () {
        const moments = yield* momentsOf(yield* startOracle(bench), input)
        yield* Effect.all(
          both((way) => Storage.replace(fileOf(folder, input, way), Moments.toBytes(moments[way]))),
        )
      }).pipe(Effect.scoped)

    const folder = yield* Cache.folder(`tensor/moments/${taskHash}-${seed}`, (empty) =>
      Effect.zipRight(
        Progress.step(say.computingExpected({ inputs: inputs.length, samples: options.stochastic_samples })),
        Effect.forEach(inputs, (input) => compute(empty, input), { concurrency: availableParallelism() }),
      ),
    )

    const read = (path: string) =>
      Effect.map(Storage.readBytes(path, { maxBytes: 64 * 1024 * 1024 }), Moments.fromBytes)
    return yield* Effect.forEach(inputs, (input) =>
      Effect.map(Effect.all(both((way) => read(fileOf(folder, input, way)))), (moments) => ({
        ...input,
        moments,
      })),
    )
  })

export const judge = (
  { oracle, candidate }: Contest,
  inputs: ReadonlyArray<Expected>,
): Effect.Effect<Verdict, NoReply | NoVerdict> =>
  Effect.gen(function* () {
    const [casts, products] = [new Tally(), new Tally()]
    const agreements: Array<Directions<Formats.Agreement>> = []
    let repeats = true

    for (const input of inputs) {
      const { pool, samples } = input
      const drawsOf = (name: "a" | "b"): Draws =>
        new Draws(Formats.floats(Inputs.matrix(pool, Inputs.set(pool.size, 0), name)))
      const [ofA, ofB] = [drawsOf("a"), drawsOf("b")]
      const moments = yield* momentsOf(candidate, input, (batch) => {
        for (const { a, b } of Audit.operandsOf(batch)) {
          ofA.observe(Formats.floats(a))
          ofB.observe(Formats.floats(b))
        }
      })
      agreements.push(both((way) => Moments.compare(input.moments[way], moments[way], samples.length)))
      casts.add(ofA)
      casts.add(ofB)

      const audited = yield* candidate(pool, samples.slice(0, AUDITED_PRODUCTS))
      const again = yield* candidate(pool, audited.calls)
      yield* Audit.products(oracle, audited, products)
      repeats &&=
        again.operands.equals(audited.operands) && again.forward.outputs.equals(audited.forward.outputs)
    }

    const problems = [
      ...casts.problems(say.casts),
      ...products.problems(say.products),
      ...(repeats ? [] : [say.notRepeatable]),
    ]
    return {
      agreements,
      roundingTest: { passed: problems.length === 0, draws: casts.draws + products.draws, problems },
    }
  })
