/** Proves many tasks side by side. One that cannot even be tried fails, and does not stop the others. */
import * as Progress from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import { SelfTest } from "@eval-guard/core/SelfTest"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Effect from "effect/Effect"
import { availableParallelism } from "node:os"
import { basename } from "node:path"
import { Runner } from "./Runner.ts"
import { type Request as One, type Validation, Validator } from "./Validator.ts"

export interface Request extends Omit<One, "task"> {
  /** Ids or folders. */
  readonly tasks: ReadonlyArray<string>
  /** The default is the number of processors. A task that measures speed is always validated alone. */
  readonly concurrency?: number | undefined
}

export interface SuiteValidation {
  readonly passed: boolean
  /** `error` says why a task could not be tried. */
  readonly tasks: ReadonlyArray<Validation & { readonly error?: string }>
}

export const validate = ({
  tasks,
  concurrency = availableParallelism(),
  ...request
}: Request): Effect.Effect<
  SuiteValidation,
  SandboxUnavailable | StorageError,
  Catalog | Runner | SelfTest | Validator
> =>
  Effect.gen(function* () {
    const [catalog, runner, validator] = yield* Effect.all([Catalog, Runner, Validator])
    yield* (yield* SelfTest).passed
    const places = yield* Effect.makeSemaphore(concurrency)
    let finished = 0

    const validateOne = (reference: string) =>
      Effect.gen(function* () {
        const task = yield* catalog.find(reference)
        const { isTimed } = yield* runner.inspect(task, { kind: "none" })
        return yield* validator
          .validate({ ...request, task })
          .pipe(
            Effect.provideService(Progress.Progress, yield* Progress.asStatus(task.id)),
            places.withPermits(isTimed ? concurrency : 1),
          )
      }).pipe(
        Effect.catchAll(({ message: error }) =>
          Effect.succeed({ task: basename(reference), passed: false, checks: [], error }),
        ),
        Effect.tap(({ task, passed }) =>
          Progress.step(`${++finished}/${tasks.length} ${task}: ${passed ? "valid" : "not valid"}`),
        ),
      )
    const all = yield* Effect.forEach(tasks, validateOne, { concurrency })
    return { passed: all.every(({ passed }) => passed), tasks: all }
  })
