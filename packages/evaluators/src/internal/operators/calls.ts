/** Calls the submission's program on every case of every operation. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { randomInt } from "node:crypto"
import { join } from "node:path"
import type { Grading } from "../../Kind.ts"
import { mayBeMachine } from "../blame.ts"
import type { Project } from "../cmake.ts"
import { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import * as Load from "../speed/load.ts"
import type * as Speed from "../speed/ratio.ts"
import { failureOf, runTimed } from "../stopwatch.ts"
import * as InMemory from "./inMemory.ts"
import { type Judged, type Operation, type Oracle, THREADS } from "./oracle.ts"
import { say } from "./phrases.ts"

export const PROGRAM = "build/nn_task"

const TIMED_CASE = 0
const PAUSE_MILLIS = 20

export const Options = Schema.Struct({
  timed_rounds: Schema.Int.pipe(Schema.positive()),
  call_timeout_sec: Schema.Positive,
})
export type Options = typeof Options.Type

/** The baseline is PyTorch with its tensors in memory. */
export interface Round extends Omit<Speed.Round, "millis"> {
  /** The whole life of the process that read and wrote files. */
  readonly fileMillis: number
  readonly pytorchFileMillis: number
  /** It is null if the operation was not timed in memory. */
  readonly memoryMillis: number | null
}

/** All that was seen of one operation. */
export interface Trial {
  readonly operation: Operation
  /** The number of floating-point operations in the timed case. */
  flops: number
  /** PyTorch's time in memory in the first round, which is known even if the operation does not run. */
  baselineMillis: number
  /** Why a call failed. The first failure ends the trial. */
  fault: Phrase | undefined
  /** Why a call in memory failed. The operation is then timed through files alone. */
  memoryFault: Phrase | undefined
  /** The largest error of each output, or Infinity for an output that was not finite. */
  readonly errors: Map<string, number>
  readonly startups: Array<number>
  readonly rounds: Array<Round>
}

export interface Trials {
  readonly trials: ReadonlyArray<Trial>
  /** Whether the program knows the subcommand by which it is timed in memory. */
  readonly offersMemory: boolean
  readonly doubts: ReadonlyArray<Phrase>
}

/** Notes the outputs' errors, or gives the reason why they could not be compared. */
const record = (trial: Trial, judged: Judged): Phrase | undefined => {
  if ("output" in judged) {
    const { output, bytes, expected } = judged
    return bytes === null ? say.outputMissing({ output }) : say.outputSize({ output, bytes, expected })
  }
  for (const [output, error] of Object.entries(judged.errors))
    trial.errors.set(output, Math.max(error ?? Infinity, trial.errors.get(output) ?? 0))
  return undefined
}

export const tryOperations = (
  { options, isolation, seed }: Grading<Options>,
  { root }: Project,
  oracle: Oracle,
) =>
  Effect.gen(function* () {
    const timeouts = new ShrinkingTimeout()
    const doubts: Array<Phrase> = []
    const [inputFolder, outputFolder] = [join(oracle.folder, "in"), join(oracle.folder, "out")]
    const command = (...words: ReadonlyArray<string>) => ({
      argv: [join(root, PROGRAM), ...words],
      cwd: root,
      env: THREADS,
      readOnly: [root],
    })

    const prepare = ({ name }: Operation, index: number, caseSeed: number) =>
      Effect.gen(function* () {
        for (const part of ["in", "out", "pytorch", "shared"]) {
          const path = join(oracle.folder, part)
          yield* Effect.zipRight(Storage.remove(path), Storage.makeFolder(path))
        }
        return yield* oracle.prepare({ operation: name, case: index, seed: caseSeed })
      })

    /** The program is held at its first opening of one of `gated`, which tells how long it took to start. */
    const throughFiles = (trial: Trial, flags: ReadonlyArray<string>, gated: ReadonlyArray<string>) =>
      Effect.gen(function* () {
        const { name, subcommand } = trial.operation
        const timed = yield* runTimed(
          isolation,
          { ...command(subcommand, ...flags), readOnly: [root, inputFolder], writable: [outputFolder] },
          { inputs: gated, seconds: timeouts.limit(options.call_timeout_sec) },
        )
        if (timed.outcome.timedOut) timeouts.noteHang()
        if (timed.startupMillis !== null) trial.startups.push(timed.startupMillis)
        const failure = failureOf(timed)
        trial.fault =
          failure === undefined ? record(trial, yield* oracle.judge("out")) : say.programFailed({ failure })
        if (trial.fault !== undefined && mayBeMachine(timed.outcome))
          doubts.push(say.operationFailed({ name, error: trial.fault }))
        return timed.outcome.wallMillis
      })

    const explain = (name: string, { what, timedOut, ...rest }: InMemory.NotTimed): Phrase => {
      const error = say.programFailed({ failure: what })
      if (timedOut === true) timeouts.noteHang()
      if (rest.mayBeMachine) doubts.push(say.operationFailed({ name, error }))
      return error
    }

    const inMemory = (trial: Trial) =>
      Effect.gen(function* () {
        const { arguments: flags, outputs } = yield* oracle.share
        const millis = yield* InMemory.time(
          isolation,
          command(InMemory.SUBCOMMAND, trial.operation.subcommand, ...flags),
          { shared: join(oracle.folder, "shared"), inputs: inputFolder, outputs },
          timeouts.limit(options.call_timeout_sec),
        )
        trial.memoryFault = record(trial, yield* oracle.judge("shared/out"))
        return millis
      }).pipe(
        Effect.catchTag("NotTimed", (error) => {
          trial.memoryFault = explain(trial.operation.name, error)
          return Effect.succeed(null)
        }),
      )

    const offersMemory = yield* InMemory.probe(
      isolation,
      command(InMemory.SUBCOMMAND),
      options.call_timeout_sec,
    ).pipe(
      Effect.as(true),
      Effect.catchTag("NotTimed", (error) => {
        explain(InMemory.SUBCOMMAND, error)
        return Effect.succeed(false)
      }),
    )

    const timeRound = (trial: Trial) =>
      Effect.gen(function* () {
        const prepared = yield* prepare(trial.operation, TIMED_CASE, randomInt(2 ** 47))
        trial.flops = prepared.flops
        // The whole process is on the clock, so that filling files or touching memory early gains nothing.
        const fileMillis =
          trial.fault === undefined ? yield* throughFiles(trial, prepared.arguments, []) : NaN
        const otherCpus = yield* Load.otherCpus(PAUSE_MILLIS)
        const { fileMillis: pytorchFileMillis, memoryMillis: baselineMillis } = yield* oracle.time
        if (trial.rounds.length === 0) trial.baselineMillis = baselineMillis
        if (trial.fault !== undefined) return
        const memoryMillis = offersMemory && trial.memoryFault === undefined ? yield* inMemory(trial) : null
        trial.rounds.push({ fileMillis, pytorchFileMillis, memoryMillis, baselineMillis, otherCpus })
      })

    const trials = oracle.operations.map((operation): Trial => ({
      operation,
      flops: 0,
      baselineMillis: NaN,
      fault: undefined,
      memoryFault: undefined,
      errors: new Map(),
      startups: [],
      rounds: [],
    }))

    yield* Progress.step(say.checking({ count: trials.length }))
    for (const [position, trial] of trials.entries()) {
      yield* Progress.advance((100 * position) / trials.length)
      for (let index = TIMED_CASE + 1; index < trial.operation.cases && trial.fault === undefined; index++) {
        const prepared = yield* prepare(trial.operation, index, (seed * 256 + position) * 256 + index)
        yield* throughFiles(trial, prepared.arguments, prepared.inputs)
      }
    }

    // The operations take turns, so that a slow spell affects them all. The seeds here are unpredictable.
    yield* Progress.step(say.timing({ rounds: options.timed_rounds }))
    for (const round of Arr.range(0, options.timed_rounds - 1)) {
      yield* Progress.advance((100 * round) / options.timed_rounds)
      for (const trial of trials) if (round === 0 || trial.fault === undefined) yield* timeRound(trial)
    }
    const found: Trials = { trials, offersMemory, doubts }
    return found
  })
