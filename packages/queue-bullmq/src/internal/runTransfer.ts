/** Carries a run's folder from one machine to another, through Redis. */
import * as Scratch from "@eval-guard/base/Scratch"
import { hasFinishedWork } from "@eval-guard/batches/AttemptRunner"
import { Runs } from "@eval-guard/runs/Runs"
import { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Redis } from "ioredis"
import { existsSync } from "node:fs"
import * as Archive from "./archive.ts"
import { ARCHIVE_SECONDS, runKey } from "./protocol.ts"
import { ask } from "./redis.ts"

export const sendRun = (redis: Redis, id: string) =>
  Effect.gen(function* () {
    const folder = (yield* Runs).folder(id)
    if (!existsSync(folder)) return null
    const archive = yield* Effect.catchAll(Archive.pack(folder), ({ message }) =>
      Effect.zipRight(
        Effect.logWarning(`${message} The snapshot stays here.`),
        Archive.pack(folder, { skip: (path) => path === "submission" }),
      ),
    )
    return yield* Effect.as(
      ask(() => redis.set(runKey(id), archive, "EX", ARCHIVE_SECONDS)),
      id,
    )
  })

/** Gives undefined if Redis has lost the run. */
export const receiveRun = (redis: Redis, id: string, task: Task) =>
  Effect.gen(function* () {
    const archive = yield* Effect.flatMap(
      ask(() => redis.getBuffer(runKey(id))),
      Effect.fromNullable,
    )
    const folder = yield* Scratch.folder
    yield* Archive.unpack(archive, folder, (path) => path.startsWith("submission/"))
    return yield* (yield* Runs).receive(folder, yield* (yield* Catalog).referenceTo(task))
  }).pipe(
    Effect.scoped,
    Effect.catchTag("NoSuchElementException", () => Effect.succeed(undefined)),
  )

/** Sends a run whose agent has finished, and gives its id, so that any worker grades that work and repeats none. */
export const sendFinishedWork = (redis: Redis, id: string | null) =>
  Effect.gen(function* () {
    const run = id === null ? undefined : Option.getOrUndefined(yield* Effect.option((yield* Runs).get(id)))
    return run && (yield* hasFinishedWork(run)) ? ((yield* sendRun(redis, run.id)) ?? undefined) : undefined
  })
