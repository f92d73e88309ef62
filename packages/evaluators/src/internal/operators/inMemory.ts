/**
 * Times an operation with its tensors in shared memory, so that no reading or writing of files is on the clock.
 *
 * The program maps blank inputs and its outputs, and says that it is ready. The clock starts, and only then are the real
 * inputs moved within its reach. The clock stops when it says that it is done, and at once random outputs are read, to
 * see later that they were final. The workspace's `in_memory.hpp` speaks the other side, but nothing here trusts it.
 */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import { randomInt, randomUUID } from "node:crypto"
import { closeSync, constants, fstatSync, openSync, readSync, renameSync } from "node:fs"
import { join } from "node:path"
import type { IsolatedCommand, Isolation } from "../../Kind.ts"
import * as AwakeTime from "../awakeTime.ts"
import { isOwnFile, mayBeMachine } from "../blame.ts"
import { obituary } from "../quote.ts"
import { say } from "./phrases.ts"

export const SUBCOMMAND = "in-memory"
const [READY, DONE] = ["in-memory ready\n", "in-memory done\n"]
const MAX_OUTPUT_BYTES = 2048
const SAMPLES = 128

/** The program gave no time that can be used. */
export class NotTimed extends Data.TaggedError("NotTimed")<{
  /** What went wrong, as words that follow the program's name. */
  readonly what: Phrase
  readonly mayBeMachine: boolean
  readonly timedOut?: true
}> {}

export interface Files {
  /** The program may write this folder, which holds the blank inputs and the outputs. */
  readonly shared: string
  /** This folder holds the real inputs. It is out of the program's reach, on the file system of `shared`. */
  readonly inputs: string
  readonly outputs: ReadonlyArray<string>
}

const opened = (path: string) =>
  Effect.acquireRelease(
    Storage.attempt("read", path, async () =>
      openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
    ),
    (fd) => Effect.sync(() => closeSync(fd)),
  )

/** Reads a value at each of the offsets. They take the files in turn, so that the first few already cover them all. */
const sample = (files: ReadonlyArray<number>, offsets: ReadonlyArray<number>): Buffer => {
  const values = Buffer.alloc(4 * offsets.length)
  offsets.forEach((offset, i) => readSync(files[i % files.length] ?? -1, values, 4 * i, 4, offset))
  return values
}

/** Starts the program and waits until it is ready. `onDone` is called the moment that it says it is done. */
const start = <A>(isolation: Isolation, command: IsolatedCommand, onDone: () => A) =>
  Effect.gen(function* () {
    const program = yield* isolation.spawn(command)
    const complaints = yield* Effect.forkScoped(Process.capture(program.stderr, MAX_OUTPUT_BYTES))
    const [ready, done] = [yield* Deferred.make<void>(), yield* Deferred.make<A>()]
    let heard = ""
    const listening = yield* program.stdout.pipe(
      Stream.runForEachWhile((chunk) =>
        Effect.suspend(() => {
          heard = heard.slice(-READY.length) + Buffer.from(chunk).toString("latin1")
          if (heard.includes(DONE)) return Effect.as(Deferred.succeed(done, onDone()), false)
          return heard.includes(READY)
            ? Effect.as(Deferred.succeed(ready, undefined), true)
            : Effect.succeed(true)
        }),
      ),
      Effect.forkScoped,
    )
    const ended = Effect.gen(function* () {
      yield* Fiber.join(listening)
      const [exit, stderr] = [yield* program.exit, yield* Fiber.join(complaints)]
      return yield* new NotTimed({
        what: obituary(exit, stderr),
        mayBeMachine: mayBeMachine({ ...exit, stderr }),
      })
    })
    yield* Effect.raceFirst(Deferred.await(ready), ended)
    return { program, done: Effect.raceFirst(Deferred.await(done), ended) }
  })

const within = (seconds: number) =>
  AwakeTime.within(
    seconds,
    () => new NotTimed({ what: say.noAnswerWithin({ seconds }), mayBeMachine: true, timedOut: true }),
  )

/** Succeeds if the program, given the subcommand and no operation, says that it is ready. */
export const probe = (
  isolation: Isolation,
  command: IsolatedCommand,
  seconds: number,
): Effect.Effect<void, NotTimed | SandboxUnavailable> =>
  start(isolation, command, () => undefined).pipe(Effect.asVoid, within(seconds), Effect.scoped)

/** Gives the milliseconds that the operation took. The program has ended by then, and its outputs are yet to be judged. */
export const time = (
  isolation: Isolation,
  command: IsolatedCommand,
  { shared, inputs, outputs }: Files,
  seconds: number,
): Effect.Effect<number, NotTimed | SandboxUnavailable | Storage.StorageError> =>
  Effect.gen(function* () {
    const files = yield* Effect.forEach(outputs, opened)
    const counts = files.map((fd) => fstatSync(fd).size / 4)
    const offsets = Array.from({ length: SAMPLES }, (_, i) => 4 * randomInt(counts[i % counts.length] ?? 1))
    const revealed = join(shared, randomUUID())

    const { millis, values } = yield* Effect.gen(function* () {
      const { program, done } = yield* start(isolation, { ...command, writable: [shared] }, () => ({
        stoppedAt: performance.now(),
        values: sample(files, offsets),
      }))
      const startedAt = performance.now()
      yield* Effect.try({
        try: () => renameSync(inputs, revealed),
        catch: (error) => Storage.StorageError.of("write", revealed, error),
      })
      yield* program.write(`${revealed}\n`)
      const answer = yield* done
      return { millis: answer.stoppedAt - startedAt, values: answer.values }
    }).pipe(within(seconds), Effect.scoped)

    // The outputs are opened again by name, since those are the files that will be judged.
    const final = yield* Effect.forEach(outputs, opened)
    const isFinal = final.every((fd) => fstatSync(fd).isFile()) && sample(final, offsets).equals(values)
    return millis > 0 && isFinal ? millis : yield* new NotTimed({ what: say.doneEarly, mayBeMachine: false })
  }).pipe(
    Effect.scoped,
    Effect.mapError((error) =>
      error._tag === "StorageError" && isOwnFile(error)
        ? new NotTimed({ what: say.spoiledFiles, mayBeMachine: false })
        : error,
    ),
  )
