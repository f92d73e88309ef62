/** The oracle and the candidate's driver, which both speak the protocol of the task's `serve.cpp`. */
import type { Phrase } from "@eval-guard/base/Phrase"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { NoVerdict } from "../../Kind.ts"
import { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import type { Bench } from "./bench.ts"
import * as Dialogue from "./dialogue.ts"
import * as Digest from "./digest.ts"
import * as Inputs from "./inputs.ts"
import { say } from "./phrases.ts"
import * as Programs from "./programs.ts"

export type Directions<A> = Readonly<Record<"forward" | "backward", A>>

export const both = <A>(of: (direction: keyof Directions<A>) => A): Directions<A> => ({
  forward: of("forward"),
  backward: of("backward"),
})

export interface Pass {
  /** The outputs of all calls in order: C for a forward pass, the gradients of A and B for a backward one. */
  readonly outputs: Buffer
  /** The time from the request to the digest, on our clock. The outputs are sent afterwards. */
  readonly millis: number
  readonly digest: Buffer
}

export interface Batch extends Directions<Pass> {
  readonly pool: Inputs.Pool
  readonly calls: ReadonlyArray<Inputs.Call>
  /** The rounded A and B of all calls, in order. It is empty unless the format is stochastic. */
  readonly operands: Buffer
}

export type Multiplier<E> = (
  pool: Inputs.Pool,
  calls: ReadonlyArray<Inputs.Call>,
  /** Runs before the clock of each pass starts. */
  beforePass?: Effect.Effect<void>,
) => Effect.Effect<Batch, E>

/** Starts a program in a new sandbox. Nothing of it outlives the scope. */
export type Start<E> = Effect.Effect<Multiplier<E>, SandboxUnavailable, Scope.Scope>

/** The two programs that a row compares. Only the candidate's failures are the submission's fault. */
export interface Contest {
  readonly oracle: Multiplier<NoVerdict>
  readonly candidate: Multiplier<Dialogue.NoReply>
}

const over = (ask: Dialogue.Ask): Multiplier<Dialogue.NoReply> => {
  let loaded: Inputs.Pool | undefined

  const load = (pool: Inputs.Pool): Effect.Effect<unknown, Dialogue.NoReply> => {
    if (pool === loaded) return ask("clear\n", 0)
    loaded = pool
    const line = `load ${pool.format.code} ${pool.size.join(" ")} ${pool.bytes.length}\n`
    return ask(Buffer.concat([Buffer.from(line), pool.bytes]), 0)
  }

  const pass = (request: string, outputBytes: number): Effect.Effect<Pass, Dialogue.NoReply> =>
    Effect.gen(function* () {
      const [elapsed, digest] = yield* Effect.timed(ask(`${request}\n`, Digest.BYTES))
      return { millis: Duration.toMillis(elapsed), digest, outputs: yield* ask("fetch\n", outputBytes) }
    })

  return (pool, calls, beforePass = Effect.void) =>
    Effect.gen(function* () {
      const counts = Inputs.counts(pool.size)
      const bytesOf = (count: number): number => calls.length * count * pool.format.elementBytes
      const operandBytes = bytesOf(counts.a + counts.b)
      const products = calls.map(({ a, b, seed }) => `${a} ${b} ${seed}`)

      yield* load(pool)
      yield* beforePass
      const forward = yield* pass(`forward ${calls.length} ${products.join(" ")}`, bytesOf(counts.g))
      yield* beforePass
      const backward = yield* pass(`backward ${calls.map(({ g }) => g).join(" ")}`, operandBytes)
      const operands = pool.format.stochastic ? yield* ask("operands\n", operandBytes) : Buffer.alloc(0)
      return { pool, calls, forward, backward, operands }
    })
}

const start = (
  { isolation }: Bench["grading"],
  program: string,
  timeoutSeconds: number,
  timeouts: ShrinkingTimeout,
) =>
  isolation.spawn(Programs.command(program)).pipe(
    Effect.flatMap((process) => Dialogue.open(process, timeoutSeconds, timeouts)),
    Effect.map(over),
  )

export const startCandidate = ({ grading, programs, timeouts }: Bench): Start<Dialogue.NoReply> =>
  start(grading, programs.driver, grading.options.request_timeout_sec, timeouts)

/** The oracle is given operands that the candidate rounded, and shares its machine, so a control judges its failures. */
const startOwn = (
  { grading }: Bench,
  program: string,
  failure: (fields: { readonly what: Phrase }) => Phrase,
): Start<NoVerdict> =>
  Effect.map(
    start(grading, program, grading.task.verifier.timeoutSeconds, new ShrinkingTimeout()),
    (multiply) =>
      (...request) =>
        Effect.mapError(multiply(...request), ({ what }) => new NoVerdict({ reason: failure({ what }) })),
  )

export const startOracle = (bench: Bench): Start<NoVerdict> =>
  startOwn(bench, bench.programs.oracle, say.oracleFailed)

export const startBaseline = (bench: Bench): Start<NoVerdict> =>
  startOwn(bench, bench.programs.baseline, say.baselineFailed)
