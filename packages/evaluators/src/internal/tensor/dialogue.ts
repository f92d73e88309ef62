/** Exchanges requests and framed replies with an untrusted program, in bounded time and memory. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Process from "@eval-guard/core/Process"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as AwakeTime from "../awakeTime.ts"
import { isShortage, mayBeMachine } from "../blame.ts"
import { obituary, quote } from "../quote.ts"
import type { ShrinkingTimeout } from "../shrinkingTimeout.ts"
import { say } from "./phrases.ts"

/** The program gave no usable reply, and the dialogue is over. */
export class NoReply extends Data.TaggedError("NoReply")<{
  /** What went wrong, as words that follow the program's name. */
  readonly what: Phrase
  /** Whether a failing machine could have done this to a sound program. */
  readonly mayBeMachine: boolean
}> {}

/** Sends a request, and gives the reply if it has exactly the size that is expected. */
export type Ask = (request: string | Uint8Array, replyBytes: number) => Effect.Effect<Buffer, NoReply>

const DONE = 0
const THREW = 1
const MAX_MESSAGE_BYTES = 1024

/** Pulls no more from the stream than it is asked for, give or take a chunk. */
const reader = <E>(
  stream: Stream.Stream<Uint8Array>,
  onEnd: Effect.Effect<never, E>,
): Effect.Effect<(size: number) => Effect.Effect<Buffer, E>, never, Scope.Scope> =>
  Effect.map(Stream.toPull(stream), (pull) => {
    const unread: Array<Uint8Array> = []
    const more = Effect.orElse(pull, () => onEnd)
    return (size) =>
      Effect.gen(function* () {
        const bytes = Buffer.allocUnsafeSlow(size)
        for (let filled = 0; filled < size;) {
          const chunk = unread.shift()
          if (chunk === undefined) {
            unread.push(...(yield* more))
            continue
          }
          const taken = chunk.subarray(0, size - filled)
          bytes.set(taken, filled)
          filled += taken.length
          if (taken.length < chunk.length) unread.unshift(chunk.subarray(taken.length))
        }
        return bytes
      })
  })

export const open = (
  process: Process.Process,
  timeoutSeconds: number,
  timeouts: ShrinkingTimeout,
): Effect.Effect<Ask, never, Scope.Scope> =>
  Effect.gen(function* () {
    const printed = yield* Effect.forkScoped(Process.capture(process.stderr, 4096))
    const ended = Effect.zipWith(
      process.exit,
      Fiber.join(printed),
      (exit, stderr) =>
        new NoReply({ what: obituary(exit, stderr), mayBeMachine: mayBeMachine({ ...exit, stderr }) }),
    )
    const read = yield* reader(process.stdout, Effect.flip(ended))

    const exchange: Ask = (request, replyBytes) =>
      Effect.gen(function* () {
        yield* process.write(request)
        const header = yield* read(8)
        const [status, size] = [header.readUInt32LE(0), header.readUInt32LE(4)]
        if (status === DONE && size === replyBytes) return yield* read(size)
        if (status === THREW && size <= MAX_MESSAGE_BYTES) {
          const message = quote(String(yield* read(size)))
          return yield* new NoReply({ what: say.threw({ message }), mayBeMachine: isShortage(message) })
        }
        return yield* new NoReply({ what: say.notReply, mayBeMachine: false })
      })

    return (request, replyBytes) =>
      Effect.suspend(() => {
        const seconds = timeouts.limit(timeoutSeconds)
        return exchange(request, replyBytes).pipe(
          AwakeTime.within(seconds, () => {
            timeouts.noteHang()
            return new NoReply({ what: say.noAnswer({ seconds }), mayBeMachine: true })
          }),
        )
      })
  })
