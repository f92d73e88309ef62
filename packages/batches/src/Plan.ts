/** What a batch runs: tasks x agents x attempts. A queue's worker reads its agents from the same format. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Sources from "@eval-guard/core/Sources"
import { DEFAULT_SEED } from "@eval-guard/evaluators/Evaluator"
import type { Runner } from "@eval-guard/runs/Runner"
import type * as WorkLimits from "@eval-guard/runs/WorkLimits"
import type { Catalog } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { type Agent, agentOf, type BuiltIn } from "./internal/agents.ts"
import {
  type InvalidPlan,
  located,
  MAX_ATTEMPTS,
  readTables,
  snakeCase,
  type Source,
  sourceFields,
  type Tables,
} from "./internal/tables.ts"
import { tasksOf } from "./internal/tasks.ts"

export type { Agent, BuiltIn }
export { Concurrency, InvalidPlan } from "./internal/tables.ts"

/** What a worker of a queue takes from the file. */
export interface WorkerConfig {
  readonly agents: ReadonlyArray<Agent>
  readonly concurrency: number
  readonly sources: Sources.Sources
  /** How long a queue waits to hear from a worker before it gives the attempt to another. */
  readonly lockSeconds: number
}

export const DEFAULT_WORKER_CONFIG: WorkerConfig = {
  agents: [],
  concurrency: 1,
  sources: {},
  lockSeconds: 60,
}

export interface Options {
  readonly minutes?: number | undefined
  readonly limits?: WorkLimits.WorkLimits | undefined
  readonly seed: number
  readonly full: boolean
}

export interface Plan extends WorkerConfig {
  readonly file: string
  readonly tasks: ReadonlyArray<Task>
  readonly attempts: number
  readonly retries: number
  /** The delay before the first retry. It doubles for each later one. */
  readonly retryDelaySeconds: number
  readonly options: Options
}

const limitsIn = (tables: Tables): Pick<Options, "limits"> => {
  const { workspace_mb: workspaceMegabytes, memory_mb: memoryMegabytes, max_processes: maxProcesses } = tables
  return (workspaceMegabytes ?? memoryMegabytes ?? maxProcesses) === undefined
    ? {}
    : { limits: { workspaceMegabytes, memoryMegabytes, maxProcesses } }
}

const sourcesOf = (table: Readonly<Record<string, unknown>>, source: Source): Sources.Sources =>
  Schema.decodeUnknownSync(Sources.Sources)(
    Record.map(sourceFields, (_, key) => {
      const value = table[snakeCase(key)]
      return typeof value === "string" ? located(value, source) : value
    }),
  )

const workerConfigOf = (tables: Tables, source: Source, builtIn: BuiltIn) =>
  Effect.map(
    Effect.forEach(Object.entries(tables.agents ?? {}), ([name, table]) =>
      agentOf(name, table, tables, source, builtIn),
    ),
    (agents): WorkerConfig => ({
      agents,
      concurrency: tables.concurrency ?? DEFAULT_WORKER_CONFIG.concurrency,
      sources: sourcesOf(tables.sources ?? {}, source),
      lockSeconds: tables.lock_sec ?? DEFAULT_WORKER_CONFIG.lockSeconds,
    }),
  )

export const readWorkerConfig = (
  path: string,
  builtIn: BuiltIn = {},
): Effect.Effect<WorkerConfig, InvalidPlan | StorageError> =>
  Effect.flatMap(readTables(path), ([tables, source]) => workerConfigOf(tables, source, builtIn))

/** Reads a plan, and refuses every mistake that can be found before anything runs. */
export const read = (
  path: string,
  builtIn: BuiltIn = {},
): Effect.Effect<Plan, InvalidPlan | StorageError, Catalog | Runner> =>
  Effect.gen(function* () {
    const [tables, source] = yield* readTables(path)
    const {
      attempts = 1,
      retries = 2,
      retry_delay_sec = 30,
      minutes,
      seed = DEFAULT_SEED,
      full = false,
    } = tables
    const config = yield* workerConfigOf(tables, source, builtIn)
    if (tables.tasks === undefined)
      return yield* source.invalid(["tasks"], 'list them, as in tasks = ["neural-cpp"]')
    if (config.agents.length === 0)
      return yield* source.invalid(["agents"], "give each a table, such as [agents.mine]")
    const tasks = yield* tasksOf(tables.tasks, config.agents, source, config.sources)
    if (tasks.length * config.agents.length * attempts > MAX_ATTEMPTS)
      return yield* source.invalid(["attempts"], `a plan may hold ${MAX_ATTEMPTS} in all`)
    return {
      ...config,
      file: source.file,
      tasks,
      attempts,
      retries,
      retryDelaySeconds: retry_delay_sec,
      options: { minutes, seed, full, ...limitsIn(tables) },
    }
  })
