/** The keys of a plan's file, and how its problems are reported. */
import { expecting } from "@eval-guard/base/Decoding"
import * as TomlFile from "@eval-guard/base/TomlFile"
import { Minutes } from "@eval-guard/core/Settings"
import * as Sources from "@eval-guard/core/Sources"
import { Seed } from "@eval-guard/evaluators/Evaluator"
import * as Access from "@eval-guard/gateway/Access"
import * as WorkLimits from "@eval-guard/runs/WorkLimits"
import * as Suite from "@eval-guard/tasks/Suite"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

export class InvalidPlan extends Schema.TaggedError<InvalidPlan>()("InvalidPlan", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `In ${this.file}, ${this.reason.replace(/\.$/, "")}.`
  }
}

export type Source = TomlFile.Source<InvalidPlan>

export const MAX_ATTEMPTS = 100_000

const whole = (least: number, most: number) =>
  expecting(`a whole number from ${least} to ${most}`, Schema.Int.pipe(Schema.between(least, most)))
const optional = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { exact: true })
const Text = expecting("some text", Schema.Trim.pipe(Schema.nonEmptyString()))
const list = (what: string, item: Schema.Schema<string>) => expecting(what, Schema.NonEmptyArray(item))

export const Concurrency = whole(1, 1024)

/** At the top of a plan, these are the defaults of its agents. */
const allowances = {
  max_tokens: optional(Access.budgets.maxTokens),
  max_cost: optional(Access.budgets.maxCost),
  max_calls: optional(Access.budgets.maxCalls),
  allow_hosts: optional(Schema.Array(Access.Host).annotations({ identifier: "a list" })),
}

const AgentTable = Schema.Struct({
  agent: optional(Text),
  harness: optional(Text),
  command: optional(list('a list such as ["sh", "-c", "make"]', Schema.String)),
  model: optional(Text),
  small_model: optional(Text),
  api: optional(Access.Api),
  endpoint: optional(Access.fields.endpoint),
  key_variable: optional(Access.fields.keyVariable),
  price: optional(Access.Price.annotations({ identifier: "a table such as { input = 3, output = 15 }" })),
  ...allowances,
}).annotations({ identifier: "a table" })
export type AgentTable = typeof AgentTable.Type

const Patterns = list('a list such as ["python-b*"]', Text)

/** An entry of `tasks` is a text, or this. */
export const SuiteTable = Schema.Struct({
  suite: Text,
  include: optional(Patterns),
  exclude: optional(Patterns),
  sample: optional(Suite.Sample),
  seed: optional(Seed),
  remote: optional(Text),
}).annotations({ identifier: 'a text, or a table such as { suite = "humaneval", sample = 20 }' })

export const sourceFields = { remote: Schema.Trim, ...Sources.standing }
export const snakeCase = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)

const Tables = Schema.Struct({
  tasks: optional(expecting('a list such as ["neural-cpp"]', Schema.NonEmptyArray(Schema.Unknown))),
  attempts: optional(whole(1, MAX_ATTEMPTS)),
  concurrency: optional(Concurrency),
  retries: optional(whole(0, 20)),
  retry_delay_sec: optional(whole(0, 86_400)),
  minutes: optional(Minutes),
  workspace_mb: optional(WorkLimits.fields.workspaceMegabytes),
  memory_mb: optional(WorkLimits.fields.memoryMegabytes),
  max_processes: optional(WorkLimits.fields.maxProcesses),
  ...allowances,
  seed: optional(Seed),
  full: optional(Schema.Boolean),
  lock_sec: optional(whole(1, 3600)),
  agents: optional(
    Schema.Record({ key: Schema.String, value: AgentTable }).annotations({ identifier: "tables" }),
  ),
  sources: optional(Schema.partial(Schema.Struct(Record.mapKeys(sourceFields, snakeCase)))),
})
export type Tables = typeof Tables.Type

export const readTables = (path: string) => TomlFile.read(path, Tables, InvalidPlan)

/** A source that starts with `./` or `../` lies beside the plan. */
export const located = (value: string, { locate }: Source): string =>
  /^\.\.?\//.test(value) ? locate(value) : value
