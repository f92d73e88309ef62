/** Gives a batch's attempts to BullMQ, and takes in their runs. BullMQ does the locking, retrying and recovering. */
import * as Progress from "@eval-guard/base/Progress"
import * as Services from "@eval-guard/base/Services"
import { plural } from "@eval-guard/base/Text"
import * as Attempt from "@eval-guard/batches/Attempt"
import { type Commission, Executor, type Pending } from "@eval-guard/batches/Executor"
import type { Plan } from "@eval-guard/batches/Plan"
import type { Runs } from "@eval-guard/runs/Runs"
import type { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import { type Job, type JobType, Queue } from "bullmq"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import type { Redis } from "ioredis"
import * as Archive from "./internal/archive.ts"
import {
  canTravel,
  type Order,
  ARCHIVE_SECONDS,
  QUEUE,
  Receipt,
  runKey,
  taskKey,
} from "./internal/protocol.ts"
import { ask, connect } from "./internal/redis.ts"
import { receiveRun, sendFinishedWork } from "./internal/runTransfer.ts"

export { QueueFailed } from "./internal/redis.ts"

const POLL = "500 millis"
const ENDED: Array<JobType> = ["completed", "failed"]
const ALL: Array<JobType> = [...ENDED, "active", "delayed", "waiting"]

const sendTask = (redis: Redis, task: Task) =>
  Effect.gen(function* () {
    const hash = yield* TaskFiles.hash(task)
    const archive =
      canTravel(task) && (yield* Effect.option(Archive.pack(task.folder, { skip: TaskFiles.isIncidental })))
    if (archive && Option.isSome(archive))
      yield* ask(() => redis.set(taskKey(hash), archive.value, "EX", ARCHIVE_SECONDS))
    return { id: task.id, hash }
  })

const orderFor = (redis: Redis, { agent, ledger }: Pending, task: Order["task"], { options }: Plan) =>
  Effect.gen(function* () {
    const worker = agent.isConfined ? yield* agent.worker : undefined
    const confined = worker?.kind === "harness" || worker?.kind === "installed" ? undefined : worker
    return {
      ...options,
      task,
      model: agent.model,
      resume: yield* sendFinishedWork(redis, ledger.run),
      agent: confined ?? { kind: "harness", name: agent.name, fileHash: agent.fileHash },
      budgets: agent.gateway && Struct.pick(agent.gateway, "maxTokens", "maxCost", "maxCalls"),
    } satisfies Order
  })

/** BullMQ keeps the stack of each try that threw, and a worker puts the bare reason there. */
const errorsOf = ({ stacktrace }: Job): ReadonlyArray<string> => stacktrace ?? []

/** Stores the run of a job that has ended, and gives the attempt's new ledger. */
const collect = (redis: Redis, job: Job, { task, ledger }: Pending) =>
  Effect.gen(function* () {
    const failed = (run: string | null, ...reasons: ReadonlyArray<string>): Attempt.Ledger => ({
      run,
      errors: [...ledger.errors, ...errorsOf(job), ...reasons],
      triesLeft: 0,
    })
    const receipt = Option.getOrUndefined(Schema.decodeUnknownOption(Receipt)(job.returnvalue))
    if (receipt === undefined) return failed(null, ...(errorsOf(job).length === 0 ? [job.failedReason] : []))
    const run = receipt.run === null ? undefined : yield* receiveRun(redis, receipt.run, task)
    return run?.marks
      ? { ...failed(run.id), triesLeft: 1 }
      : failed(run?.id ?? null, receipt.error ?? "Redis has lost the run.")
  })

const execute = (address: string, { plan, token, attempts, settled }: Commission) =>
  Effect.gen(function* () {
    const redis = yield* connect(address)
    const queue = new Queue(QUEUE, { connection: redis }).on("error", () => {})
    // The same attempt always has the same id, so a batch that starts again finds its jobs and adds none twice.
    const pending = new Map(
      attempts.map((each) => [`${token}-${each.key}-${each.ledger.errors.length}`, each]),
    )
    const idsIn = (states: Array<JobType>) =>
      Effect.map(
        ask(() => queue.getRanges(states, 0, -1)),
        (ids) => ids.filter((id) => id.startsWith(token)),
      )

    const submit = (missing: ReadonlyArray<readonly [string, Pending]>) =>
      Effect.gen(function* () {
        const send = yield* Effect.cachedFunction((task: Task) => sendTask(redis, task))
        const backoff = { type: "exponential", delay: plan.retryDelaySeconds * 1000 }
        const jobs = yield* Effect.forEach(missing, ([jobId, attempt]) =>
          Effect.flatMap(send(attempt.task), (task) => orderFor(redis, attempt, task, plan)).pipe(
            Effect.map((data) => ({
              name: Attempt.label(attempt),
              data,
              opts: { jobId, attempts: attempt.ledger.triesLeft, backoff },
            })),
          ),
        )
        if (jobs.length > 0) yield* ask(() => queue.addBulk(jobs))
      })

    const take = (id: string) =>
      Effect.gen(function* () {
        const [job, attempt] = [yield* ask(() => queue.getJob(id)), pending.get(id)]
        if (job === undefined) return
        if (attempt !== undefined) {
          yield* Attempt.write(attempt.file, yield* collect(redis, job, attempt))
          pending.delete(id)
          yield* settled(attempt)
        }
        yield* ask(() => queue.remove(id))
        if (Schema.is(Receipt)(job.returnvalue))
          yield* ask(() => redis.del(runKey(job.returnvalue.run ?? "")))
      })

    const told = new Set<string>()
    const tellState = Effect.gen(function* () {
      const [active, [delayed]] = [yield* idsIn(["active"]), yield* idsIn(["delayed"])]
      const workers = yield* Effect.orElseSucceed(
        ask(() => queue.getWorkersCount()),
        () => 1,
      )
      yield* Progress.log(
        `${active.length} running and ${pending.size - active.length} waiting, on ${plural(workers, "worker")}`,
      )
      const obstacle =
        workers === 0
          ? "No worker is connected. Start one with: eval-guard worker --queue URL"
          : delayed && (yield* ask(() => queue.getJob(delayed)))?.progress
      if (typeof obstacle !== "string" || obstacle === "" || told.has(obstacle)) return
      told.add(obstacle)
      yield* Progress.step(obstacle)
    })

    for (;;) {
      // Adds missing jobs, as at the start or after Redis lost them, and removes those no longer pending.
      const present = new Set(yield* idsIn(ALL))
      yield* submit([...pending].filter(([id]) => !present.has(id)))
      yield* Effect.forEach(
        [...[...present].filter((id) => !pending.has(id)), ...(yield* idsIn(ENDED))],
        take,
      )
      if (pending.size === 0) return
      yield* Effect.zipRight(tellState, Effect.sleep(POLL))
    }
  }).pipe(Effect.scoped)

/** `address` is a redis:// or rediss:// URL. Stopping the batch leaves its jobs with the workers. */
export const layer = (address: string): Layer.Layer<Executor, never, Catalog | Runs> =>
  Layer.effect(
    Executor,
    Effect.map(Services.capture<Catalog | Runs>(), (provide) =>
      Executor.of({ execute: (commission) => provide(execute(address, commission)) }),
    ),
  )
