/** Calls the submission's program on every case of every operation. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { randomInt } from "node:crypto"
import { join } from "node:path"
import type { Grading } from "../../Kind.ts"
import type { Project } from "../cmake.ts"
import { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import { failureOf, runTimed } from "../stopwatch.ts"
import { type Operation, startOracle, THREADS } from "./oracle.ts"
import { say } from "./phrases.ts"

export const PROGRAM = "build/nn_task"

const ROOM_BYTES = 1024 ** 3
const TIMED_CASE = 0

export const Options = Schema.Struct({
  timed_rounds: Schema.Int.pipe(Schema.positive()),
  call_timeout_sec: Schema.Positive,
})
export type Options = typeof Options.Type

export interface Round {
  readonly millis: number
  readonly startupMillis: number | null
  readonly pytorchMillis: number
}

/** All that was seen of one operation. */
export interface Trial {
  readonly operation: Operation
  /** The number of floating-point operations in the timed case. */
  flops: number
  /** Why a call failed. The first failure ends the trial. */
  fault: Phrase | undefined
  /** The largest error of each output, or Infinity for an output that was not finite. */
  readonly errors: Map<string, number>
  readonly rounds: Array<Round>
}

export const tryOperations = (grading: Grading<Options>, { root }: Project) =>
  Effect.gen(function* () {
    const { options, isolation, seed } = grading
    yield* Progress.step(say.startingPyTorch)
    const folder = yield* Scratch.inMemory(ROOM_BYTES)
    const oracle = yield* startOracle(grading, folder)
    const timeouts = new ShrinkingTimeout()
    const [inputFolder, outputFolder] = [join(folder, "in"), join(folder, "out")]

    const prepare = ({ name }: Operation, index: number, caseSeed: number) =>
      Effect.gen(function* () {
        for (const path of [inputFolder, outputFolder, join(folder, "pytorch")]) {
          yield* Effect.zipRight(Storage.remove(path), Storage.makeFolder(path))
        }
        return yield* oracle.prepare({ operation: name, case: index, seed: caseSeed })
      })

    const call = (trial: Trial, index: number, caseSeed: number) =>
      Effect.gen(function* () {
        const { operation } = trial
        const prepared = yield* prepare(operation, index, caseSeed)
        if (index === TIMED_CASE) trial.flops = prepared.flops
        if (trial.fault !== undefined) return

        const argv = [join(root, PROGRAM), operation.subcommand, ...prepared.arguments]
        const timed = yield* runTimed(
          isolation,
          { argv, cwd: root, env: THREADS, readOnly: [root, inputFolder], writable: [outputFolder] },
          { inputs: prepared.inputs, seconds: timeouts.limit(options.call_timeout_sec) },
        )
        if (timed.outcome.timedOut) timeouts.noteHang()
        const failure = failureOf(timed)
        if (failure !== undefined) return void (trial.fault = say.programFailed({ failure }))
        const judged = yield* oracle.judge
        if ("output" in judged) {
          const { output, bytes, expected } = judged
          trial.fault =
            bytes === null ? say.outputMissing({ output }) : say.outputSize({ output, bytes, expected })
          return
        }

        for (const [output, error] of Object.entries(judged.errors)) {
          trial.errors.set(output, Math.max(error ?? Infinity, trial.errors.get(output) ?? 0))
        }
        if (judged.pytorchMillis !== null)
          trial.rounds.push({ ...timed, pytorchMillis: judged.pytorchMillis })
      })

    const trials = oracle.operations.map((operation): Trial => ({
      operation,
      flops: 0,
      fault: undefined,
      errors: new Map(),
      rounds: [],
    }))

    yield* Progress.step(say.checking({ count: trials.length }))
    for (const [position, trial] of trials.entries()) {
      yield* Progress.advance((100 * position) / trials.length)
      for (let index = TIMED_CASE + 1; index < trial.operation.cases; index++) {
        yield* call(trial, index, (seed * 256 + position) * 256 + index)
      }
    }

    // The operations take turns, so that a slow spell affects them all. The seeds here are unpredictable.
    yield* Progress.step(say.timing({ rounds: options.timed_rounds }))
    for (const round of Arr.range(0, options.timed_rounds - 1)) {
      yield* Progress.advance((100 * round) / options.timed_rounds)
      for (const trial of trials) {
        if (round === 0 || trial.fault === undefined) yield* call(trial, TIMED_CASE, randomInt(2 ** 47))
      }
    }
    return { trials, pytorchVersion: oracle.version }
  }).pipe(Effect.scoped)
