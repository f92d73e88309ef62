/** Takes attempts from BullMQ, runs them on this machine, and sends their runs back. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import { redact } from "@eval-guard/base/Passwords"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Attempt from "@eval-guard/batches/Attempt"
import * as AttemptRunner from "@eval-guard/batches/AttemptRunner"
import type { Failure } from "@eval-guard/batches/Executor"
import type { WorkerConfig } from "@eval-guard/batches/Plan"
import { SelfTest } from "@eval-guard/core/SelfTest"
import type { Runner } from "@eval-guard/runs/Runner"
import type { Runs } from "@eval-guard/runs/Runs"
import type { Catalog } from "@eval-guard/tasks/Catalog"
import { DelayedError, type Job, Worker } from "bullmq"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Schema from "effect/Schema"
import type { Redis } from "ioredis"
import { hostname } from "node:os"
import { join } from "node:path"
import { resolveOrder } from "./internal/orders.ts"
import { Order, QUEUE, type Receipt } from "./internal/protocol.ts"
import { ask, connect } from "./internal/redis.ts"
import { receiveRun, sendFinishedWork, sendRun } from "./internal/runTransfer.ts"

/** A worker's death is not a failed try. An attempt is given up only if it kills this many workers. */
const MAX_STALLS = 10
const PASS_ON_MILLIS = 5000

class TryFailed extends Data.TaggedError("TryFailed")<{ readonly message: string }> {}

/** The ledger outlives this process, so an attempt that comes back resumes from its snapshot or result. */
const ledgerFile = (job: Job): Effect.Effect<string> =>
  Effect.map(Locations, ({ state }) => join(state, "worker", `${encodeURIComponent(job.id ?? "")}.json`))

const perform = (redis: Redis, config: WorkerConfig, job: Job) =>
  Effect.gen(function* () {
    const { resume, ...decoded } = yield* Schema.decodeUnknown(Order)(job.data)
    const order = yield* resolveOrder(redis, config, decoded)
    const file = yield* ledgerFile(job)
    yield* Lock.acquire(`${file}.lock`)
    const ledger = yield* Attempt.read(file, 1)

    yield* Progress.step(`${job.name}: started`)
    const { run, error } = yield* AttemptRunner.once(order, {
      run:
        (resume === undefined ? undefined : yield* receiveRun(redis, resume, order.task))?.id ?? ledger.run,
      remember: (id) => Attempt.write(file, { ...ledger, run: id }),
    }).pipe(Effect.provideService(Progress.Progress, yield* Progress.asStatus(job.name)))
    yield* Progress.step(`${job.name}: ${error ?? `stored as ${run}`}`)

    if (error !== null && job.attemptsMade + 1 < (job.opts.attempts ?? 1)) {
      const finished = yield* sendFinishedWork(redis, run)
      yield* ask(() => job.updateData({ ...decoded, resume: finished } satisfies Order))
      return yield* new TryFailed({ message: error })
    }
    return { run: run === null ? null : yield* sendRun(redis, run), error } satisfies Receipt
  }).pipe(Effect.scoped)

const passOn = (job: Job, token: string | undefined, delayMillis: number) =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => ask(() => job.moveToDelayed(now + delayMillis, token)))

const handle = (redis: Redis, config: WorkerConfig, job: Job, token: string | undefined) =>
  perform(redis, config, job).pipe(
    Effect.catchTag("CannotRunHere", ({ message }) =>
      ask(() => job.updateProgress(`${hostname()} leaves an attempt to other workers. ${message}`)).pipe(
        Effect.zipRight(passOn(job, token, PASS_ON_MILLIS)),
        Effect.zipRight(Effect.fail(new DelayedError())),
      ),
    ),
    // An interrupted attempt is handed back at once, or it would wait for its lock to run out.
    Effect.onInterrupt(() =>
      Effect.ignore(Effect.timeout(Effect.interruptible(passOn(job, token, 0)), "2 seconds")),
    ),
  )

const asThrown = (cause: Cause.Cause<{ readonly message: string }>): Error => {
  const error = Cause.squash(cause)
  if (Cause.isInterrupted(cause) || error instanceof DelayedError) return new DelayedError()
  const reason = redact(
    Schema.is(Schema.Struct({ message: Schema.String }))(error) ? error.message : String(error),
  )
  return Object.assign(new Error(reason), { stack: reason })
}

/** Runs until it is interrupted, and then gives its attempts back. */
export const serve = (
  address: string,
  config: WorkerConfig,
): Effect.Effect<never, Failure, Catalog | Runner | Runs | SelfTest> =>
  Effect.gen(function* () {
    yield* Effect.forEach(config.agents, (agent) => AttemptRunner.prepare(agent, config.sources))
    yield* (yield* SelfTest).passed
    const redis = yield* connect(address)
    const fork = yield* FiberSet.runtime(yield* FiberSet.make<unknown, unknown>())<Catalog | Runner | Runs>()

    const processor = async (job: Job, token?: string): Promise<Receipt> => {
      const exit = await Effect.runPromise(Fiber.await(fork(handle(redis, config, job, token))))
      if (Exit.isFailure(exit)) throw asThrown(exit.cause)
      return exit.value
    }
    const lockMillis = config.lockSeconds * 1000
    yield* Effect.acquireRelease(
      Effect.sync(() =>
        new Worker(QUEUE, processor, {
          connection: redis,
          concurrency: config.concurrency,
          lockDuration: lockMillis,
          stalledInterval: lockMillis / 2,
          maxStalledCount: MAX_STALLS,
        })
          .on("completed", (job) => fork(Effect.flatMap(ledgerFile(job), Storage.remove)))
          .on(
            "error",
            (error) =>
              void (redis.status === "ready" && !("code" in error) && fork(Effect.logWarning(error.message))),
          ),
      ),
      (worker) =>
        Effect.ignore(Effect.timeout(Effect.interruptible(ask(() => worker.close(true))), "2 seconds")),
    )
    const names = config.agents.filter(({ isConfined }) => !isConfined).map(({ name }) => name)
    yield* Progress.step(`Waiting for attempts. Its own agents: ${names.join(", ") || "none"}`)
    return yield* Effect.never
  }).pipe(Effect.scoped)
