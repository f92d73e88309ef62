/** A program that runs in a sandbox, and the code with which all backends collect its outcome. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Channel from "effect/Channel"
import * as Chunk from "effect/Chunk"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { constants } from "node:os"
import { setImmediate } from "node:timers/promises"
import { type Output, OutputBuffer } from "./internal/outputBuffer.ts"
import { say } from "./internal/phrases.ts"

export interface Command {
  /** A program that cannot be found exits 127, and one that cannot be started exits 126, as in a shell. */
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  /** These variables are added to the sandbox's environment. */
  readonly env?: Readonly<Record<string, string>>
}

/** How a program ended. The figures are measured from outside, and include the children it waited for. */
export interface Exit {
  /** The exit status, or null if a signal ended the program. */
  readonly code: number | null
  /** The name of the signal that ended the program, such as `SIGSEGV`. */
  readonly signal: string | null
  readonly wallMillis: number
  readonly cpuMillis: number
  readonly peakMemoryBytes: number
}

export interface Process {
  /** Waits until the bytes are in the pipe. Input that the program no longer reads is dropped. */
  readonly write: (input: string | Uint8Array) => Effect.Effect<void>
  readonly closeInput: Effect.Effect<void>
  /**
   * Run each stream once. It ends with the program, even if a background child still holds the pipe, and a
   * program whose output is not read blocks.
   */
  readonly stdout: Stream.Stream<Uint8Array>
  readonly stderr: Stream.Stream<Uint8Array>
  /** Signals the program's process group. `SIGKILL` also reaches its other groups, but no `setsid` child. */
  readonly kill: (signal: NodeJS.Signals) => Effect.Effect<void>
  readonly exit: Effect.Effect<Exit>
}

export type { Output }

export interface Outcome extends Exit {
  readonly timedOut: boolean
  readonly stdout: Output
  readonly stderr: Output
}

export interface CollectOptions {
  readonly stdin?: string | Uint8Array
  /** The program is killed after this long. Its output so far is kept. */
  readonly timeout?: Duration.DurationInput
  /** How much is kept of each of stdout and stderr. The default is 1 MiB. */
  readonly maxOutputBytes?: number
}

// This uses a channel: `Stream.runForEach` and its sink would cost a short command a tenth of its time.
const drain = (stream: Stream.Stream<Uint8Array>, use: (bytes: Uint8Array) => void): Effect.Effect<unknown> =>
  Channel.runDrain(Channel.mapOut(Stream.toChannel(stream), (chunk) => Chunk.forEach(chunk, use)))

/** Reads a stream to its end in bounded memory. */
export const capture = (
  stream: Stream.Stream<Uint8Array>,
  maxBytes: number = 1024 * 1024,
): Effect.Effect<Output> =>
  Effect.suspend(() => {
    const buffer = new OutputBuffer(maxBytes)
    return Effect.map(
      drain(stream, (bytes) => buffer.append(bytes)),
      () => buffer.output(),
    )
  })

export interface Follower {
  /** Takes the output that has arrived since the last call. */
  readonly take: Effect.Effect<Output>
  readonly ended: Effect.Effect<void>
}

/** Reads a stream in the background, in bounded memory. */
export const follow = (
  stream: Stream.Stream<Uint8Array>,
  maxBytes: number,
): Effect.Effect<Follower, never, Scope.Scope> =>
  Effect.gen(function* () {
    let buffer = new OutputBuffer(maxBytes)
    const reader = yield* Effect.forkScoped(drain(stream, (bytes) => buffer.append(bytes)))
    const take = Effect.sync(() => {
      const output = buffer.output()
      buffer = new OutputBuffer(maxBytes)
      return output
    })
    return { take, ended: Effect.asVoid(Fiber.await(reader)) }
  })

/** Feeds a process and waits for it. A non-zero exit, a signal and a timeout are all outcomes. */
export const collect = (process: Process, options: CollectOptions = {}): Effect.Effect<Outcome> =>
  Effect.gen(function* () {
    const stdout = yield* Effect.forkScoped(capture(process.stdout, options.maxOutputBytes))
    const stderr = yield* Effect.forkScoped(capture(process.stderr, options.maxOutputBytes))
    if (options.stdin === undefined) yield* process.closeInput
    else yield* Effect.forkScoped(Effect.zipRight(process.write(options.stdin), process.closeInput))

    const timeout = Duration.toMillis(options.timeout ?? Infinity)
    const isOverdue = timeout < Infinity && Option.isNone(yield* Effect.timeoutOption(process.exit, timeout))
    // A host that was stopped fires its timers before it reads of an exit that came meanwhile.
    if (isOverdue)
      yield* Effect.zipRight(
        Effect.promise(() => setImmediate()),
        process.kill("SIGKILL"),
      )
    const exit = yield* process.exit
    // The program's own clock decides, since this process may have been stopped or busy while it ended.
    const timedOut = exit.wallMillis > timeout || (isOverdue && exit.signal === "SIGKILL")
    return { ...exit, timedOut, stdout: yield* Fiber.join(stdout), stderr: yield* Fiber.join(stderr) }
  }).pipe(Effect.scoped)

/** How a program ended, as words that follow its name: "exited with status 2". */
export const ending = ({ code, signal, timedOut }: Exit & { readonly timedOut?: boolean }): Phrase => {
  if (timedOut === true) return say.ranOutOfTime
  return signal === null ? say.exited({ status: `${code}` }) : say.signalled({ signal })
}

/** `ending` in English. */
export const describe = (outcome: Exit & { readonly timedOut?: boolean }): string => ending(outcome).text

const signalNumbers: ReadonlyMap<string | null, number> = new Map(Object.entries(constants.signals))

/** Gives the exit status as a shell would report it: 128 plus the number for a signal. */
export const statusOf = ({ code, signal }: Pick<Exit, "code" | "signal">): number =>
  code ?? 128 + (signalNumbers.get(signal) ?? constants.signals.SIGKILL)

export { OutputBuffer }
