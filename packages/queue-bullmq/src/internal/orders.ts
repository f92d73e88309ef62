/** Finds, on a worker, the task and the agent that an order names. */
import * as Cache from "@eval-guard/base/Cache"
import * as Storage from "@eval-guard/base/Storage"
import type * as AttemptRunner from "@eval-guard/batches/AttemptRunner"
import type { Agent, WorkerConfig } from "@eval-guard/batches/Plan"
import type { Access, Budgets } from "@eval-guard/gateway/Access"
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

/** This worker lacks the task or the agent of an order. Another worker may have it. */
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

/** An order can tighten a worker's own budget, and never loosen it. */
const within = (own: Access | undefined, asked: Budgets = {}): Access => {
  const tighter = (key: keyof Budgets): number | undefined =>
    own?.[key] === undefined ? asked[key] : Math.min(own[key], asked[key] ?? Infinity)
  return {
    ...own,
    maxTokens: tighter("maxTokens"),
    maxCost: tighter("maxCost"),
    maxCalls: tighter("maxCalls"),
  }
}

const ownAgent = (
  agents: ReadonlyArray<Agent>,
  asked: { readonly name: string; readonly fileHash?: string | undefined },
  { model, budgets }: Pick<Order, "model" | "budgets">,
) =>
  Effect.gen(function* () {
    const own = agents.find(({ name, isConfined }) => name === asked.name && !isConfined)
    const lacks = (what: string) => new CannotRunHere({ message: `Its configuration ${what}.` })
    if (own === undefined)
      return yield* lacks(`names no harness ${asked.name}, and no such agent with a gateway`)
    if (asked.fileHash !== undefined && asked.fileHash !== own.fileHash)
      return yield* lacks(`has another agent file for ${own.name}`)
    const agent = yield* own.worker
    // The worker's key pays, so only the worker chooses the model.
    if (agent.kind !== "harness" && model !== undefined && own.model !== undefined && model !== own.model)
      return yield* lacks(`gives ${own.name} the model ${own.model}, not ${model}`)
    return { agent, model: model ?? own.model, gateway: within(own.gateway, budgets) }
  })

export const resolveOrder = (
  redis: Redis,
  { agents, sources }: WorkerConfig,
  { task, agent, model, budgets, ...options }: Order,
) =>
  Effect.gen(function* () {
    const worker =
      agent.kind === "harness" ? yield* ownAgent(agents, agent, { model, budgets }) : { agent, model }
    return { ...options, ...worker, task: yield* taskFor(redis, task), sources } satisfies AttemptRunner.Order
  })
