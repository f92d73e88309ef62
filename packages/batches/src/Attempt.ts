/** One cell of a plan's matrix, and what is stored about it. */
import * as Storage from "@eval-guard/base/Storage"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { join } from "node:path"
import type { Agent, Plan } from "./Plan.ts"

export interface Attempt {
  /** It changes with the agent's definition and the plan's options, and with nothing else. */
  readonly key: string
  readonly task: Task
  readonly agent: Agent
  /** From 1. */
  readonly number: number
  readonly file: string
}

export const Ledger = Schema.Struct({
  /** The latest run. The attempt has its score once that has one. */
  run: Schema.NullOr(Schema.String),
  /** Why each try that failed did. */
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

/** Round by round, so that a batch that is cut short has treated all agents alike. */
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
