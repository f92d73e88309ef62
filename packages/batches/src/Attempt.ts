/** One numbered attempt of one agent at one task, and what is stored about it. */
import * as Storage from "@eval-guard/base/Storage"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { join } from "node:path"
import type { Agent, Plan } from "./Plan.ts"

export interface Attempt {
  /** Identifies the attempt by its task's id, its agent and model, the plan's options and its number. */
  readonly key: string
  readonly task: Task
  readonly agent: Agent
  /** Attempts are numbered from 1. */
  readonly number: number
  readonly file: string
}

export const Ledger = Schema.Struct({
  /** The id of the latest run. That run's score is the attempt's score. */
  run: Schema.NullOr(Schema.String),
  /** The error message of each failed try. */
  errors: Schema.Array(Schema.String),
  triesLeft: Schema.NonNegativeInt,
})
export type Ledger = typeof Ledger.Type

const document = Storage.document(Ledger)

export const read = (file: string, triesLeft: number): Effect.Effect<Ledger, Storage.StorageError> =>
  Effect.map(
    document.read(file),
    Option.getOrElse(() => ({ run: null, errors: [], triesLeft })),
  )

export const write: (file: string, ledger: Ledger) => Effect.Effect<void, Storage.StorageError> =
  document.write

export const label = ({ task, agent, number }: Attempt): string =>
  `${task.id}, ${agent.name}, attempt ${number}`

/** Lists a plan's attempts round by round, so that a batch that is cut short treats all agents alike. */
export const allOf = ({ tasks, agents, attempts, options }: Plan, folder: string): ReadonlyArray<Attempt> => {
  const cells = tasks.flatMap((task) =>
    agents.map((agent) => {
      const identity = [
        task.id,
        agent.name,
        agent.definition,
        agent.model,
        options.minutes,
        options.seed,
        options.full,
        ...(options.limits ? [options.limits] : []),
      ]
      return {
        task,
        agent,
        hash: createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 16),
      }
    }),
  )
  return Array.from({ length: attempts }, (_, index) =>
    cells.map(({ task, agent, hash }) => {
      const key = `${hash}-${index + 1}`
      return { key, task, agent, number: index + 1, file: join(folder, `${key}.json`) }
    }),
  ).flat()
}
