/** A connection that fails at once if it cannot be made, and afterwards outlasts any outage. */
import { redact } from "@eval-guard/base/Passwords"
import * as Progress from "@eval-guard/base/Progress"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { Redis } from "ioredis"

const RECONNECT_MILLIS = 500

export class QueueFailed extends Schema.TaggedError<QueueFailed>()("QueueFailed", { reason: Schema.String }) {
  override get message(): string {
    return `The queue cannot be used: ${redact(this.reason).replace(/\.$/, "")}.`
  }
}

const failure = (error: unknown): QueueFailed =>
  new QueueFailed({ reason: error instanceof Error ? error.message || error.name : String(error) })

export const ask = <A>(request: () => Promise<A>): Effect.Effect<A, QueueFailed> =>
  Effect.tryPromise({ try: request, catch: failure })

export const connect = (address: string): Effect.Effect<Redis, QueueFailed, Scope.Scope> =>
  Effect.gen(function* () {
    const url = address.trim()
    if (!/^rediss?:\/\//i.test(url) || !URL.canParse(url))
      return yield* new QueueFailed({ reason: "its address must look like redis://[:password@]host:6379" })
    const tell = Runtime.runFork(yield* Effect.runtime())
    let [wasReady, isLost, firstError]: [boolean, boolean, unknown] = [false, false, undefined]
    const redis = yield* Effect.acquireRelease(
      Effect.sync(
        () =>
          new Redis(url, {
            password: process.env["EVAL_GUARD_QUEUE_PASSWORD"] ?? "",
            lazyConnect: true,
            maxRetriesPerRequest: null,
            retryStrategy: () => (wasReady ? RECONNECT_MILLIS : null),
          }),
      ),
      (connection) => Effect.sync(() => connection.disconnect()),
    )
    redis.on("error", (error) => (firstError ??= error))
    redis.on("reconnecting", () => {
      if (!isLost) tell(Progress.step("Redis is out of reach. Work goes on, and waits for it"))
      isLost = true
    })
    redis.on("ready", () => {
      if (isLost) tell(Progress.step("Redis is back"))
      ;[wasReady, isLost] = [true, false]
    })
    yield* ask(() => redis.connect().then(() => redis.ping())).pipe(
      Effect.mapError((error) => (firstError === undefined ? error : failure(firstError))),
      Effect.timeoutFail({
        duration: "15 seconds",
        onTimeout: () => new QueueFailed({ reason: `${url} does not answer` }),
      }),
    )
    return redis
  })
