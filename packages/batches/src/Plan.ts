/** What a batch runs: tasks x agents x attempts. A queue's worker reads its agents from the same format. */
import { expecting } from "@eval-guard/base/Decoding"
import type { StorageError } from "@eval-guard/base/Storage"
import { Minutes } from "@eval-guard/core/Settings"
import * as Sources from "@eval-guard/core/Sources"
import { DEFAULT_SEED, Seed } from "@eval-guard/evaluators/Evaluator"
import * as Harness from "@eval-guard/runs/Harness"
import { Runner, type Worker } from "@eval-guard/runs/Runner"
import * as WorkLimits from "@eval-guard/runs/WorkLimits"
import { Catalog, type Listing } from "@eval-guard/tasks/Catalog"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import * as File from "./internal/file.ts"

export { InvalidPlan } from "./internal/file.ts"

const MAX_ATTEMPTS = 100_000

const whole = (least: number, most: number) =>
  expecting(`a whole number from ${least} to ${most}`, Schema.Int.pipe(Schema.between(least, most)))
const optional = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { exact: true })
const Text = expecting("some text", Schema.Trim.pipe(Schema.nonEmptyString()))
const list = (what: string, item: Schema.Schema<string>) => expecting(what, Schema.NonEmptyArray(item))

export const Concurrency = whole(1, 1024)

const AgentTable = Schema.Struct({
  agent: optional(Text),
  harness: optional(Text),
  command: optional(list('a list such as ["sh", "-c", "make"]', Schema.String)),
  model: optional(Text),
}).annotations({ identifier: "a table" })

const sourceFields = { remote: Schema.Trim, ...Sources.standing }
const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)

const Tables = Schema.Struct({
  tasks: optional(list('a list such as ["neural-cpp"]', Text)),
  attempts: optional(whole(1, MAX_ATTEMPTS)),
  concurrency: optional(Concurrency),
  retries: optional(whole(0, 20)),
  retry_delay_sec: optional(whole(0, 86_400)),
  minutes: optional(Minutes),
  workspace_mb: optional(WorkLimits.fields.workspaceMegabytes),
  memory_mb: optional(WorkLimits.fields.memoryMegabytes),
  max_processes: optional(WorkLimits.fields.maxProcesses),
  seed: optional(Seed),
  full: optional(Schema.Boolean),
  lock_sec: optional(whole(1, 3600)),
  agents: optional(
    Schema.Record({ key: Schema.String, value: AgentTable }).annotations({ identifier: "tables" }),
  ),
  sources: optional(Schema.partial(Schema.Struct(Record.mapKeys(sourceFields, snakeCase)))),
})

/** Harnesses that `agent` may name besides `reference` and `none`. */
export type BuiltIn = Readonly<Record<string, Effect.Effect<Harness.Harness, { readonly message: string }>>>

export interface Agent {
  readonly name: string
  readonly model: string | undefined
  /** What the agent runs, without API keys. Stored attempts count only while this stays the same. */
  readonly definition: unknown
  /** Whether the agent runs inside the sandbox, so that a machine need not trust it. */
  readonly isConfined: boolean
  /** Gives the agent in the form that `Runner` takes, or fails if this machine cannot run it. */
  readonly worker: Effect.Effect<Worker, File.InvalidPlan>
}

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

const limitsIn = (tables: typeof Tables.Type): Pick<Options, "limits"> => {
  const { workspace_mb: workspaceMegabytes, memory_mb: memoryMegabytes, max_processes: maxProcesses } = tables
  return (workspaceMegabytes ?? memoryMegabytes ?? maxProcesses) === undefined
    ? {}
    : { limits: { workspaceMegabytes, memoryMegabytes, maxProcesses } }
}

const agentOf = (name: string, table: typeof AgentTable.Type, source: File.Source, builtIn: BuiltIn) =>
  Effect.gen(function* () {
    const { agent, harness, command, model } = table
    const invalid = (problem: string, ...key: ReadonlyArray<string>) =>
      source.invalid(["agents", name, ...key], problem)
    const confined = (worker: Worker): Agent => ({
      name,
      model,
      definition: worker,
      isConfined: true,
      worker: Effect.succeed(worker),
    })
    const outside = (definition: unknown, worker: Agent["worker"]): Agent => ({
      name,
      model,
      definition,
      isConfined: false,
      worker,
    })

    if ([agent, harness, command].filter((given) => given !== undefined).length > 1)
      return yield* invalid("give only one of agent, harness and command")
    if (command !== undefined) return confined({ kind: "command", argv: command })
    if (agent === "reference" || agent === "none") return confined({ kind: agent })
    if (harness !== undefined) {
      const shell = Harness.shell(harness, source.locate("."))
      return outside(shell.name, Effect.succeed(shell))
    }
    if (agent === undefined)
      return outside(
        null,
        Effect.suspend(() =>
          invalid("give agent, harness or command. Only for a queue may the workers do that"),
        ),
      )
    const known = Object.hasOwn(builtIn, agent) ? builtIn[agent] : undefined
    if (known === undefined)
      return yield* invalid(
        `expected ${["reference", "none", ...Object.keys(builtIn)].join(" or ")}, got "${agent}"`,
        "agent",
      )
    return outside(
      { agent },
      Effect.mapError(known, ({ message }) => invalid(message, "agent")),
    )
  })

const sourcesOf = (table: Readonly<Record<string, unknown>>, { locate }: File.Source): Sources.Sources => {
  const located = (value: unknown): unknown =>
    typeof value === "string" && /^\.\.?\//.test(value) ? locate(value) : value
  return Schema.decodeUnknownSync(Sources.Sources)(
    Record.map(sourceFields, (_, key) => located(table[snakeCase(key)])),
  )
}

const workerConfigOf = (tables: typeof Tables.Type, source: File.Source, builtIn: BuiltIn) =>
  Effect.map(
    Effect.forEach(Object.entries(tables.agents ?? {}), ([name, table]) =>
      agentOf(name, table, source, builtIn),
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
): Effect.Effect<WorkerConfig, File.InvalidPlan | StorageError> =>
  Effect.flatMap(File.read(path, Tables), ([tables, source]) => workerConfigOf(tables, source, builtIn))

const taskOf = (
  reference: string,
  agents: ReadonlyArray<Agent>,
  { locate, invalid }: File.Source,
  listing: Effect.Effect<Listing>,
) =>
  Effect.gen(function* () {
    const [catalog, runner] = yield* Effect.all([Catalog, Runner])
    const isListed = Effect.map(listing, ({ tasks }) =>
      tasks.some(({ id }) => id.toLowerCase() === reference.toLowerCase()),
    )
    const isPath = reference.includes("/") || (existsSync(locate(reference)) && !(yield* isListed))
    const task = yield* catalog.find(isPath ? locate(reference) : reference)
    const confined = yield* Effect.all(
      agents.filter(({ isConfined }) => isConfined).map(({ worker }) => worker),
    )
    yield* Effect.forEach([{ kind: "none" } as const, ...confined], (worker) => runner.inspect(task, worker))
    return task
  }).pipe(Effect.mapError(({ message }) => invalid(["tasks"], message)))

/** Reads a plan, and refuses every mistake that can be found before anything runs. */
export const read = (
  path: string,
  builtIn: BuiltIn = {},
): Effect.Effect<Plan, File.InvalidPlan | StorageError, Catalog | Runner> =>
  Effect.gen(function* () {
    const [tables, source] = yield* File.read(path, Tables)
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
    if (tables.tasks.length * config.agents.length * attempts > MAX_ATTEMPTS)
      return yield* source.invalid(["attempts"], `a plan may hold ${MAX_ATTEMPTS} in all`)

    const listing = yield* Effect.cached((yield* Catalog).list)
    const tasks = yield* Effect.forEach(tables.tasks, (reference) =>
      taskOf(reference, config.agents, source, listing),
    )
    const twin = tasks.find(({ id }, index) => tasks.findIndex((other) => other.id === id) !== index)
    if (twin !== undefined) return yield* source.invalid(["tasks"], `two are called ${twin.id}`)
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
