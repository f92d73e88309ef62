/** Runs the unfinished attempts of a plan, and summarises the results. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import { plural } from "@eval-guard/base/Text"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Runs } from "@eval-guard/runs/Runs"
import * as Staleness from "@eval-guard/runs/Staleness"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { createHash, randomBytes } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Attempt from "./Attempt.ts"
import * as BatchSummary from "./BatchSummary.ts"
import { Executor, type Failure, type Pending } from "./Executor.ts"
import type { Plan } from "./Plan.ts"

export class BatchBusy extends Schema.TaggedError<BatchBusy>()("BatchBusy", { file: Schema.String }) {
  override get message(): string {
    return `Another process is running ${this.file}. \`eval-guard batch --summary\` shows how far it has come.`
  }
}

const document = Storage.document(Schema.Struct({ plan: Schema.String, token: Schema.String }))

/** Gives a batch's folder. A batch is identified by the path of its plan. */
export const folderOf = ({ file }: Pick<Plan, "file">): Effect.Effect<string> =>
  Effect.map(Locations, ({ state }) =>
    join(state, "batches", createHash("sha256").update(file).digest("hex").slice(0, 16)),
  )

const attemptsOf = (plan: Plan): Effect.Effect<ReadonlyArray<Attempt.Attempt>> =>
  Effect.map(folderOf(plan), (folder) => Attempt.allOf(plan, join(folder, "attempts")))

/** A deleted run counts as not done. An unreadable run is an error instead, since it may be repaired. */
const stateOf = (plan: Plan, attempt: Attempt.Attempt) =>
  Effect.gen(function* () {
    const [runs, ledger] = [yield* Runs, yield* Attempt.read(attempt.file, plan.retries + 1)]
    const run =
      ledger.run === null
        ? undefined
        : yield* Effect.catchTag(runs.get(ledger.run), "UnknownRun", () => Effect.succeed(undefined))
    return { ledger, run }
  })

const tokenOf = (plan: Plan, folder: string): Effect.Effect<string, Storage.StorageError> =>
  Effect.gen(function* () {
    const file = join(folder, "batch.json")
    const found = yield* document.read(file)
    if (Option.isSome(found)) return found.value.token
    const token = randomBytes(8).toString("hex")
    return yield* Effect.as(document.write(file, { plan: plan.file, token }), token)
  })

/** Summarises what is stored, also while the batch runs. An attempt with a damaged record is pending. */
export const summary = (plan: Plan): Effect.Effect<BatchSummary.BatchSummary, Storage.StorageError, Runs> =>
  Effect.gen(function* () {
    const mark = yield* Staleness.markerWith((task: Task) => Effect.succeed(task))
    const entries = yield* Effect.forEach(yield* attemptsOf(plan), (attempt) =>
      Effect.gen(function* () {
        const { ledger, run } = yield* stateOf(plan, attempt)
        const result = run?.result ? yield* mark(run.result, attempt.task) : null
        return BatchSummary.entryOf(attempt, ledger, run && { ...run, result })
      }).pipe(Effect.catchAll(({ message }) => Effect.succeed(BatchSummary.unreadable(attempt, message)))),
    )
    return BatchSummary.of(plan.file, entries)
  })

/** Gives each attempt of a plan with what is stored about it. */
export const states = (plan: Plan) =>
  Effect.flatMap(
    attemptsOf(plan),
    Effect.forEach((attempt) => Effect.map(stateOf(plan, attempt), (state) => ({ attempt, ...state }))),
  )

/** Lists the folders of all batches. A batch whose record is damaged counts as still having its plan. */
export const stored: Effect.Effect<
  ReadonlyArray<{ readonly folder: string; readonly hasPlan: boolean }>,
  Storage.StorageError
> = Effect.gen(function* () {
  const parent = join((yield* Locations).state, "batches")
  const folders = (yield* Storage.list(parent))
    .filter((name) => !name.includes("."))
    .map((name) => join(parent, name))
  return yield* Effect.forEach(folders, (folder) =>
    document.read(join(folder, "batch.json")).pipe(
      Effect.map(Option.exists(({ plan }) => existsSync(plan))),
      Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(message), true)),
      Effect.map((hasPlan) => ({ folder, hasPlan })),
    ),
  )
})

/** Lists the runs that the batch in this folder would repeat if they were deleted. */
export const runsOf = (folder: string): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.gen(function* () {
    const files = (yield* Storage.list(join(folder, "attempts"))).filter((name) => name.endsWith(".json"))
    const ledgers = yield* Effect.forEach(files, (name) => Attempt.read(join(folder, "attempts", name), 0))
    return ledgers.flatMap(({ run }) => run ?? [])
  })

export interface Options {
  /** Gives a fresh set of retries to the attempts that have used theirs up. */
  readonly retryErrors?: boolean
}

/** Runs the attempts of a plan that have not finished yet. */
export const run = (
  plan: Plan,
  { retryErrors = false }: Options = {},
): Effect.Effect<void, Failure, Executor | Runs> =>
  Effect.gen(function* () {
    const [folder, all, runs] = [yield* folderOf(plan), yield* attemptsOf(plan), yield* Runs]
    if (!(yield* Lock.tryAcquire(`${folder}.lock`))) return yield* new BatchBusy({ file: plan.file })

    const attempts: Array<Pending> = []
    for (const attempt of all) {
      const { ledger, run: last } = yield* stateOf(plan, attempt)
      if (last?.marks || (ledger.triesLeft === 0 && !retryErrors)) continue
      const renewed = { ...ledger, triesLeft: ledger.triesLeft || plan.retries + 1 }
      if (ledger.triesLeft === 0) yield* Attempt.write(attempt.file, renewed)
      attempts.push({ ...attempt, ledger: renewed })
    }

    let finished = all.length - attempts.length
    yield* Progress.step(`${plural(all.length, "attempt")}, of which ${finished} finished`)
    const settled = (attempt: Pending): Effect.Effect<void, Storage.StorageError> =>
      Effect.flatMap(Effect.provideService(stateOf(plan, attempt), Runs, runs), ({ ledger, run: last }) => {
        const outcome =
          last?.marks && last.result ? Summary.line(last.result) : `error: ${ledger.errors.at(-1)}`
        return Progress.step(`${++finished}/${all.length} ${Attempt.label(attempt)}: ${outcome}`)
      })
    yield* (yield* Executor).execute({ plan, token: yield* tokenOf(plan, folder), attempts, settled })
  }).pipe(Effect.scoped)
