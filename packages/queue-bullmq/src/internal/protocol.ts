/** What a batch and its workers put into Redis. It holds no harness, agent file, endpoint, key or proxy. */
import { Minutes } from "@eval-guard/core/Settings"
import { Seed } from "@eval-guard/evaluators/Evaluator"
import { Budgets } from "@eval-guard/gateway/Access"
import { WorkLimits } from "@eval-guard/runs/WorkLimits"
import type { Task } from "@eval-guard/tasks/Task"
import * as Schema from "effect/Schema"

/** The queue's name includes the format's version, so that a worker never takes a job it cannot read. */
export const QUEUE = "eval-guard-1"

/** How long archives stay in Redis. A run's is deleted once it is collected; a task's only expires. */
export const ARCHIVE_SECONDS = 90 * 86_400

export const taskKey = (hash: string): string => `${QUEUE}:task:${hash}`
export const runKey = (id: string): string => `${QUEUE}:run:${id}`

export const Order = Schema.Struct({
  task: Schema.Struct({
    id: Schema.String.pipe(Schema.pattern(/^(?!\.\.?$)[^/\0]+$/)),
    hash: Schema.String.pipe(Schema.pattern(/^[0-9a-f]{64}$/)),
  }),
  agent: Schema.Union(
    Schema.Struct({ kind: Schema.Literal("reference", "none") }),
    Schema.Struct({ kind: Schema.Literal("command"), argv: Schema.NonEmptyArray(Schema.String) }),
    /**
     * A harness, or an agent with a gateway, is sent by name. A worker uses its own definition of it, or leaves the
     * job to others.
     */
    Schema.Struct({
      kind: Schema.Literal("harness"),
      name: Schema.String,
      fileHash: Schema.optional(Schema.String),
    }),
  ),
  model: Schema.optional(Schema.String),
  minutes: Schema.optional(Minutes),
  limits: Schema.optional(WorkLimits),
  budgets: Schema.optional(Budgets),
  seed: Seed,
  full: Schema.Boolean,
  /** The run that holds the finished work of an earlier try. Its folder waits under `runKey`. */
  resume: Schema.optional(Schema.String),
})
export type Order = typeof Order.Type

/** What a job returns. The run's folder waits under `runKey`. */
export const Receipt = Schema.Struct({
  run: Schema.NullOr(Schema.String),
  error: Schema.NullOr(Schema.String),
})
export type Receipt = typeof Receipt.Type

/** Whether all of a task's code runs in a sandbox, so that a worker can take it from the queue without trusting it. */
export const canTravel = ({ kind, folders, repository, python, pytorch, dataset, kit }: Task): boolean =>
  kind === "script" &&
  folders.length === 1 &&
  [repository, python, pytorch, dataset, kit].every((part) => !part)
