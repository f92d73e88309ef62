/** Runs installs and evaluations as jobs, which any process that shares the state folder can follow or cancel. */
import { isId, newId, newestFirst } from "@eval-guard/base/Ids"
import { Locations, ownPackage } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Paths from "@eval-guard/base/Paths"
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import type { Sandbox } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import * as Setup from "@eval-guard/core/Setup"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { spawn } from "node:child_process"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { jobFiles } from "./internal/jobFiles.ts"
import { type Failure, now, work } from "./internal/jobWork.ts"
import { say } from "./internal/phrases.ts"
import * as Job from "./Job.ts"

export class UnknownJob extends Schema.TaggedError<UnknownJob>()("UnknownJob", { id: Schema.String }) {
  get phrase(): Phrase.Phrase {
    return say.unknownJob({ id: this.id })
  }
  override get message(): string {
    return this.phrase.text
  }
}

/** What jobs do. `JobHandler` provides it. */
export class Handler extends Context.Tag("eval-guard/Jobs/Handler")<
  Handler,
  {
    /** Does the job's work. `folder` is the job's own, for files that should stay with it. */
    readonly perform: (request: Job.Request, folder: string) => Effect.Effect<Job.Outcome, Failure>
    /** Removes what dead jobs left in workspaces and scratch folders. */
    readonly cleanUp: Effect.Effect<void>
  }
>() {}

/** The input of a detached worker. It is sent on a pipe, so that no password is stored or shows in `ps`. */
export const Order = Schema.parseJson(
  Schema.Struct({ id: Schema.String, request: Job.Request, setup: Setup.Setup }),
)

export interface Filter {
  readonly workspace?: string | undefined
  /** The most jobs to list. The default is 20. */
  readonly limit?: number | undefined
}

type Lookup<A> = Effect.Effect<A, UnknownJob | Storage.StorageError>

export interface Service {
  /** Runs a job in this fiber, and returns its final record. Interrupting the fiber cancels the job. */
  readonly run: (request: Job.Request) => Effect.Effect<Job.Job, Storage.StorageError>
  /**
   * Runs a job in a process of its own, which outlives this one. Returns once the job is at its first step, or
   * has failed before that, as it does when its workspace is busy or not empty.
   */
  readonly start: (request: Job.Request) => Effect.Effect<Job.Job, Storage.StorageError>
  /** Runs a job that `start` created. The process that received the `Order` calls this. */
  readonly takeUp: (id: string, request: Job.Request) => Lookup<Job.Job>

  /** Reads a job. If its process has died, this cleans up after it and marks it as interrupted. */
  readonly get: (id: string) => Lookup<Job.Job>
  /** Lists jobs, newest first. */
  readonly list: (filter?: Filter) => Effect.Effect<ReadonlyArray<Job.Job>, Storage.StorageError>
  readonly outcome: (id: string) => Lookup<Option.Option<Job.Outcome>>
  /** Emits the job's log as it stands now. */
  readonly log: (id: string) => Stream.Stream<string, UnknownJob | Storage.StorageError>
  /** Emits the log from its start, and each change of the job. The last update is the ended job. */
  readonly follow: (id: string) => Stream.Stream<Job.Update, UnknownJob | Storage.StorageError>
  /** Cancels a job, and waits until it has cleaned up. A job that has already ended is returned as it is. */
  readonly cancel: (id: string) => Lookup<Job.Job>
}

export class Jobs extends Context.Tag("eval-guard/Jobs")<Jobs, Service>() {}

/** The process that runs the job in this folder holds this lock. */
export const lockOf = (folder: string): string => jobFiles(folder).runLock

const WORKER = join(ownPackage.root, "dist", "worker.js")

/** Starts the worker, and returns a test for whether it is gone. */
const spawnWorker = (order: typeof Order.Type): Effect.Effect<() => boolean> =>
  Effect.sync(() => {
    let gone = false
    const child = spawn(process.execPath, [WORKER], { detached: true, stdio: ["pipe", "ignore", "ignore"] })
    child
      .on("exit", () => (gone = true))
      .on("error", () => (gone = true))
      .unref()
    child.stdin.on("error", () => {}).end(Schema.encodeSync(Order)(order))
    return () => gone
  })

const make: Effect.Effect<Service, never, Handler | Sandbox | Settings> = Effect.gen(function* () {
  const [handler, locations, provide] = yield* Effect.all([
    Handler,
    Locations,
    Services.capture<Sandbox | Settings>(),
  ])
  const parent = join(locations.state, "jobs")
  const filesOf = (id: string) => jobFiles(join(parent, id))

  const read = (id: string): Lookup<Job.Job> =>
    Effect.flatMap(
      isId(id) ? filesOf(id).read : Effect.succeedNone,
      Effect.mapError(() => new UnknownJob({ id })),
    )

  const get = (id: string): Lookup<Job.Job> =>
    Effect.gen(function* () {
      const seen = yield* read(id)
      const files = filesOf(id)
      if (
        Job.isOver(seen) ||
        !(yield* Lock.tryAcquire(files.startLock)) ||
        !(yield* Lock.tryAcquire(files.runLock))
      )
        return seen
      // The job's process may have finished in the meantime.
      const job = yield* read(id)
      if (Job.isOver(job)) return job
      yield* handler.cleanUp
      const interrupted: Job.Job = { ...job, state: "interrupted", endedAt: yield* now }
      return yield* Effect.as(Effect.ignore(files.write(interrupted)), interrupted)
    }).pipe(Effect.scoped)

  const create = (request: Job.Request) =>
    Effect.gen(function* () {
      const id = newId(yield* Clock.currentTimeMillis)
      const workspace = Paths.real(Paths.absolute(request.workspace))
      const unknown = { step: null, progress: null, endedAt: null, pid: null, error: null }
      const job: Job.Job = {
        id,
        kind: request.kind,
        task: request.task ?? null,
        workspace,
        state: "queued",
        createdAt: yield* now,
        ...unknown,
      }
      yield* Lock.acquire(filesOf(id).startLock)
      return yield* Effect.as(filesOf(id).write(job), job)
    })

  const takeUp: Service["takeUp"] = (id, request) =>
    Effect.gen(function* () {
      yield* Lock.acquire(filesOf(id).runLock)
      const job = yield* read(id)
      const files = filesOf(id)
      return job.state === "queued" ? yield* work(files, job, handler.perform(request, files.folder)) : job
    }).pipe(Effect.scoped)

  const start: Service["start"] = (request) =>
    Effect.gen(function* () {
      const { id } = yield* Effect.scoped(Effect.tap(create(request), (job) => handOver(job.id, request)))
      return yield* get(id)
    }).pipe(Effect.catchTag("UnknownJob", Effect.die))

  const handOver = (id: string, request: Job.Request): Lookup<unknown> =>
    Effect.gen(function* () {
      const isGone = yield* spawnWorker({ id, request, setup: yield* provide(Setup.current) })
      return yield* Lock.poll(read(id), (job) => job.step !== null || Job.isOver(job) || isGone())
    })

  /** Each run of the stream emits only the lines that are new since the previous run. */
  const logReader = (id: string) => {
    let offset = 0
    return Stream.repeatEffect(Effect.suspend(() => filesOf(id).readLog(offset))).pipe(
      Stream.takeWhile((bytes) => bytes.length > 0),
      Stream.map((bytes) => {
        offset += bytes.length
        return bytes.toString()
      }),
    )
  }

  const follow: Service["follow"] = (id) =>
    Stream.suspend(() => {
      const newLines = Stream.map(logReader(id), (text): Job.Update => ({ type: "log", text }))
      let last: Job.Job | undefined
      // The job is read before the log, so that the log is whole when the job shows as ended.
      return Stream.repeatEffect(Effect.zipRight(Lock.pause, get(id))).pipe(
        Stream.takeUntil(Job.isOver),
        Stream.flatMap((job) => {
          const changes: ReadonlyArray<Job.Update> = isDeepStrictEqual(job, last)
            ? []
            : [{ type: "job", job }]
          last = job
          return Stream.concat(newLines, Stream.fromIterable(changes))
        }),
      )
    })

  return {
    run: (request) =>
      Effect.flatMap(create(request), ({ id }) => takeUp(id, request)).pipe(
        Effect.scoped,
        Effect.catchTag("UnknownJob", Effect.die),
      ),
    start,
    takeUp,
    get,
    follow,
    list: ({ workspace, limit } = {}) => {
      const wanted = workspace === undefined ? undefined : Paths.real(Paths.absolute(workspace))
      return newestFirst(parent, get, {
        limit,
        mentioning: { file: "job.json", text: wanted },
        where: (job) => wanted === undefined || job.workspace === wanted,
      })
    },
    outcome: (id) =>
      Effect.flatMap(read(id), ({ state }) =>
        state === "succeeded" ? filesOf(id).readOutcome : Effect.succeedNone,
      ),
    log: (id) => Stream.unwrap(Effect.map(read(id), () => logReader(id))),
    cancel: (id) =>
      Effect.gen(function* () {
        if (!Job.isOver(yield* get(id))) yield* Storage.replace(filesOf(id).cancelRequest, "")
        return yield* Lock.poll(get(id), Job.isOver)
      }),
  }
})

export const layer: Layer.Layer<Jobs, never, Handler | Sandbox | Settings> = Layer.effect(Jobs, make)

export const orDefault = Services.orDefault(Jobs, layer)
