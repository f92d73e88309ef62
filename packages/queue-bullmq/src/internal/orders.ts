/** Finds, on a worker, the task and the agent that an order names. */
import * as Cache from "@eval-guard/base/Cache"
import * as Storage from "@eval-guard/base/Storage"
import type * as AttemptRunner from "@eval-guard/batches/AttemptRunner"
import type { WorkerConfig } from "@eval-guard/batches/Plan"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Task from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Redis } from "ioredis"
import { join } from "node:path"
import * as Archive from "./archive.ts"
import { canTravel, type Order, taskKey } from "./protocol.ts"
import { ask } from "./redis.ts"

/** This worker lacks the task or the harness of an order. Another worker may have it. */
export class CannotRunHere extends Data.TaggedError("CannotRunHere")<{ readonly message: string }> {}

const taskFor = (redis: Redis, { id, hash }: Order["task"]) =>
  Effect.gen(function* () {
    const own = (yield* (yield* Catalog).list).tasks.find((task) => task.id === id)
    if (own !== undefined && (yield* TaskFiles.hash(own)) === hash) return own
    const lacking = new CannotRunHere({
      message: `It has ${own ? "another version of" : "no"} task ${id}. Give it the same one, through the setting taskDirs.`,
    })

    const parent = yield* Cache.folder(join("tasks", `${hash}-${encodeURIComponent(id)}`), (folder) =>
      Effect.gen(function* () {
        const archive = yield* ask(() => redis.getBuffer(taskKey(hash)))
        if (archive === null) return yield* lacking
        yield* Storage.makeFolder(join(folder, id))
        // Links are allowed only in `workspace/`: elsewhere one could make a local file the prompt or tests.
        yield* Archive.unpack(archive, join(folder, id), (path) => path.startsWith("workspace/"))
      }),
    )
    const task = yield* Task.load(join(parent, id))
    return canTravel(task) && (yield* TaskFiles.hash(task)) === hash ? task : yield* lacking
  })

export const resolveOrder = (
  redis: Redis,
  { agents, sources }: WorkerConfig,
  { task, agent, model, ...options }: Order,
) =>
  Effect.gen(function* () {
    const named =
      agent.kind === "harness"
        ? agents.find(({ name, isConfined }) => name === agent.name && !isConfined)
        : undefined
    const worker =
      agent.kind !== "harness"
        ? agent
        : yield* (
            named?.worker ??
            new CannotRunHere({ message: `Its configuration names no harness ${agent.name}.` })
          )
    return {
      ...options,
      task: yield* taskFor(redis, task),
      agent: worker,
      model: model ?? named?.model,
      sources,
    } satisfies AttemptRunner.Order
  })
