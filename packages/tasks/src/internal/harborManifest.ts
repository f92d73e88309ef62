/** The keys of a Harbor task's `task.toml` that have a meaning. As in Harbor, any other key is inert. */
import { expecting } from "@eval-guard/base/Decoding"
import * as Schema from "effect/Schema"
import { Seconds } from "./manifest.ts"

const { Array: List, String: Text, Union, optional } = Schema

const table = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.Struct(fields).annotations({ identifier: "a table", parseOptions: { onExcessProperty: "ignore" } })
const usually = <A, I>(schema: Schema.Schema<A, I>, value: NoInfer<A>) =>
  Schema.optionalWith(schema, { default: () => value })

const Pause = Schema.Finite.pipe(Schema.nonNegative())
const Variables = usually(Schema.Record({ key: Text, value: Text }), {})
const User = Schema.transform(Union(Text, Schema.Int), Text, { decode: String, encode: String })
const Megabytes = Schema.Int.pipe(Schema.positive())
const OldSize = expecting('a size such as "2G"', Text.pipe(Schema.pattern(/^\s*\d+(\.\d+)?[GMK]\s*$/i)))
const network = {
  network_mode: optional(Schema.Literal("public", "no-network", "allowlist")),
  allowed_hosts: optional(List(Text)),
}

const Healthcheck = table({
  command: Text,
  interval_sec: usually(Pause, 5),
  timeout_sec: usually(Seconds, 30),
  start_period_sec: usually(Pause, 0),
  start_interval_sec: usually(Pause, 5),
  retries: usually(Schema.Int, 3),
})
export type Healthcheck = typeof Healthcheck.Type

const Environment = table({
  ...network,
  build_timeout_sec: optional(Seconds),
  docker_image: optional(Text.pipe(Schema.pattern(/^\S+$/))),
  workdir: optional(Text.pipe(Schema.pattern(/^\/[^\n]*$/))),
  env: optional(Schema.Record({ key: Text, value: Text })),
  healthcheck: optional(Healthcheck),
  allow_internet: optional(Schema.Boolean),
  memory_mb: optional(Megabytes),
  storage_mb: optional(Megabytes),
  memory: optional(OldSize),
  storage: optional(OldSize),
  skills_dir: optional(Text),
  os: optional(Text),
  gpus: optional(Schema.Int),
  tpu: optional(Schema.Unknown),
  mcp_servers: optional(List(Schema.Unknown)),
})
export type Environment = typeof Environment.Type

const Artifacts = usually(
  List(Union(Text, table({ source: Text, exclude: usually(List(Text), []), service: optional(Text) }))),
  [],
)

const Collect = table({
  command: Text,
  service: optional(Text),
  timeout_sec: usually(Seconds, 60),
  user: optional(User),
})
export type Collect = typeof Collect.Type

const phases = {
  agent: optional(table({ ...network, timeout_sec: optional(Seconds), user: optional(User) })),
  verifier: optional(
    table({
      timeout_sec: optional(Seconds),
      env: Variables,
      user: optional(User),
      environment_mode: optional(Schema.Literal("shared", "separate")),
      environment: optional(Environment),
      collect: usually(List(Collect), []),
    }),
  ),
  artifacts: Artifacts,
}

const Step = table({
  ...phases,
  name: expecting("the name of a folder in steps/", Text.pipe(Schema.pattern(/^\w[\w .-]*$/))),
  healthcheck: optional(Healthcheck),
  min_reward: optional(Union(Schema.Finite, Schema.Record({ key: Text, value: Schema.Finite }))),
})
export type Step = typeof Step.Type

export const HarborManifest = table({
  ...phases,
  environment: usually(Environment, {}),
  solution: optional(table({ env: Variables })),
  steps: usually(List(Step), []),
  multi_step_reward_strategy: usually(Schema.Literal("mean", "final"), "mean"),
  task: optional(table({ description: optional(Text) })),
})
export type HarborManifest = typeof HarborManifest.Type
