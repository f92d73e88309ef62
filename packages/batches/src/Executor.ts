/** Decides where a batch's attempts run. `layerLocal` runs them here; a queue can provide another layer. */
import * as Progress from "@eval-guard/base/Progress"
import * as Services from "@eval-guard/base/Services"
import type { StorageError } from "@eval-guard/base/Storage"
import { SelfTest } from "@eval-guard/core/SelfTest"
import type { Runner } from "@eval-guard/runs/Runner"
import type { Runs } from "@eval-guard/runs/Runs"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Attempt from "./Attempt.ts"
import * as AttemptRunner from "./AttemptRunner.ts"
import type { Plan } from "./Plan.ts"

export interface Pending extends Attempt.Attempt {
  readonly ledger: Attempt.Ledger
}

export interface Commission {
  readonly plan: Plan
  /** A random id that distinguishes this batch from all others, on any machine. */
  readonly token: string
  readonly attempts: ReadonlyArray<Pending>
  /** The executor calls this once per attempt, when its ledger names a scored run or has no try left. */
  readonly settled: (attempt: Pending) => Effect.Effect<void, StorageError>
}

export interface Failure {
  readonly _tag: string
  readonly message: string
}

export interface Service {
  /** Runs the attempts. It may be killed at any moment, and the next call gets the unfinished ones. */
  readonly execute: (commission: Commission) => Effect.Effect<void, Failure>
}

export class Executor extends Context.Tag("eval-guard/Executor")<Executor, Service>() {}

const settle = (plan: Plan, attempt: Pending) =>
  Effect.gen(function* () {
    const { task, agent, file } = attempt
    const order = {
      ...plan.options,
      task,
      agent: yield* agent.worker,
      model: agent.model,
      gateway: agent.gateway,
      sources: plan.sources,
    }
    const asStatus = yield* Progress.asStatus(Attempt.label(attempt))

    let { ledger } = attempt
    for (let delay = plan.retryDelaySeconds; ; delay *= 2) {
      const memory = { run: ledger.run, remember: (run: string) => Attempt.write(file, { ...ledger, run }) }
      const { run, error } = yield* Effect.provideService(
        AttemptRunner.once(order, memory),
        Progress.Progress,
        asStatus,
      )
      if (error === null) return
      ledger = { run, errors: [...ledger.errors, error], triesLeft: ledger.triesLeft - 1 }
      yield* Attempt.write(file, ledger)
      if (ledger.triesLeft === 0) return
      yield* Progress.step(`${Attempt.label(attempt)} is tried again in ${delay} s. ${error}`)
      yield* Effect.sleep(delay * 1000)
    }
  })

const execute = ({ plan, attempts, settled }: Commission) =>
  Effect.gen(function* () {
    yield* Effect.forEach(new Set(attempts.map(({ agent }) => agent)), (agent) =>
      AttemptRunner.prepare(agent, plan.sources),
    )
    if (attempts.length > 0) yield* (yield* SelfTest).passed
    yield* Effect.forEach(attempts, (attempt) => Effect.zipRight(settle(plan, attempt), settled(attempt)), {
      concurrency: plan.concurrency,
      discard: true,
    })
  })

export const layerLocal: Layer.Layer<Executor, never, Runner | Runs | SelfTest> = Layer.effect(
  Executor,
  Effect.map(Services.capture<Runner | Runs | SelfTest>(), (provide): Service => ({
    execute: (commission) => provide(execute(commission)),
  })),
)

export const orDefault = Services.orDefault(Executor, layerLocal)
