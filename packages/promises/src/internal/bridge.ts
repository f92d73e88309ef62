/** Turns Effect's scopes and failures into closeable objects and abortable promises. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import type * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Decoding from "eval-guard/Decoding"

export interface Abortable {
  /** Aborting ends the work and its processes. The promise then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined
}

export interface Closeable extends AsyncDisposable {
  /** Ends what is still under way, and waits for it. Closing twice does no harm. */
  readonly close: () => Promise<void>
}

export type Call<R> = <A, E>(effect: Effect.Effect<A, E, R>, options?: Abortable) => Promise<A>

export interface Lifetime<R> extends Closeable {
  readonly scope: Scope.Scope
  /** Runs an effect. It rejects with the error itself, so that its `_tag` and `message` are at hand. */
  readonly call: Call<R>
}

export const lifetimeOf = <R>(
  scope: Scope.CloseableScope,
  runtime: Runtime.Runtime<R>,
  closedError: () => Error,
): Lifetime<R> => {
  let closing: Promise<void> | undefined
  const close = (): Promise<void> => (closing ??= Effect.runPromise(Scope.close(scope, Exit.void)))

  const call: Call<R> = (effect, { signal } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      if (closing !== undefined) throw closedError()
      const fiber = Runtime.runFork(runtime, effect, { scope })
      const abort = (): void => fiber.unsafeInterruptAsFork(fiber.id())
      signal?.addEventListener("abort", abort, { once: true })
      fiber.addObserver((exit) => {
        signal?.removeEventListener("abort", abort)
        if (Exit.isSuccess(exit)) resolve(exit.value)
        else if (!Cause.isInterrupted(exit.cause)) reject(Cause.squash(exit.cause))
        else reject(signal?.aborted ? signal.reason : closedError())
      })
    })
  return { scope, call, close, [Symbol.asyncDispose]: close }
}

/** Checks an argument at run time, since plain JavaScript has no compiler to catch a wrong one. */
export const checked = <A, I>(name: string, schema: Schema.Schema<A, I>, value: unknown): A =>
  Either.getOrThrowWith(Decoding.decode(schema, value), (problem) => new TypeError(`${name}: ${problem}.`))
