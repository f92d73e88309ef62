/** Does a job's work in this process, and keeps its folder up to date. */
import * as Lock from "@eval-guard/base/Lock"
import { redact, redactPhrase } from "@eval-guard/base/Passwords"
import * as Phrase from "@eval-guard/base/Phrase"
import { type Event, Progress, type Reporter } from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import { existsSync } from "node:fs"
import type { Job, Outcome } from "../Job.ts"
import type { JobFiles } from "./jobFiles.ts"
import { say } from "./phrases.ts"

const MAX_LOG_CHARACTERS = 8_000_000
const MAX_LINE_CHARACTERS = 4000
const PROGRESS_INTERVAL_MILLIS = 200

export interface Failure {
  readonly _tag: string
  readonly message: string
}

export const now: Effect.Effect<string> = Effect.map(Clock.currentTimeMillis, (time) =>
  new Date(time).toISOString(),
)

const endingOf = (exit: Exit.Exit<Outcome, Failure>): Partial<Job> => {
  if (Exit.isSuccess(exit))
    return { state: "succeeded", task: exit.value.task, step: null, stepPhrase: undefined, progress: 100 }
  if (Cause.isInterruptedOnly(exit.cause)) return { state: "cancelled" }
  const failure = Option.getOrUndefined(Cause.failureOption(exit.cause))
  const phrase = redactPhrase(
    failure === undefined ? say.bug({ defect: String(Cause.squash(exit.cause)) }) : Phrase.ofError(failure),
  )
  return {
    state: "failed",
    error: { type: failure?._tag ?? "Defect", message: Phrase.inEnglish(phrase), phrase },
  }
}

/** The caller holds the run lock. The job's last state is written only after the work has cleaned up. */
export const work = (
  files: JobFiles,
  queued: Job,
  task: Effect.Effect<Outcome, Failure>,
): Effect.Effect<Job, StorageError> =>
  Effect.gen(function* () {
    const callersReporter = yield* Progress
    const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
    let job = queued
    let [logged, savedAt] = [0, 0]

    const save = (changes: Partial<Job>): Effect.Effect<void, StorageError> =>
      Effect.suspend(() => files.write((job = { ...job, ...changes })))
    const log = (line: string): Effect.Effect<void, StorageError> =>
      files.appendLog(`${redact(line).slice(0, MAX_LINE_CHARACTERS)}\n`)

    const record = (event: Event): Effect.Effect<void, StorageError> =>
      Effect.gen(function* () {
        if (event.type === "step")
          return yield* Effect.zipRight(
            log(`== ${event.text}`),
            save({
              step: redact(event.text),
              stepPhrase: event.phrase && redactPhrase(event.phrase),
              progress: null,
            }),
          )
        if (event.type === "log" && logged <= MAX_LOG_CHARACTERS) {
          logged += event.text.length + 1
          yield* log(logged > MAX_LOG_CHARACTERS ? "[The tools' further output is dropped.]" : event.text)
        }
        const time = yield* Clock.currentTimeMillis
        if (event.type !== "percent" || time - savedAt < PROGRESS_INTERVAL_MILLIS) return
        savedAt = time
        yield* save({ progress: Math.round(event.percent) })
      })
    // A log that cannot be written is no reason to give up the work.
    const reporter: Reporter = (event) =>
      Effect.zipRight(Effect.ignore(inTurn(record(event))), callersReporter(event))

    const cancellation: Effect.Effect<never> = Effect.zipRight(
      Lock.poll(
        Effect.sync(() => existsSync(files.cancelRequest)),
        Boolean,
      ),
      Effect.interrupt,
    )
    yield* Effect.uninterruptibleMask((restore) =>
      Effect.gen(function* () {
        yield* save({ state: "running", pid: process.pid })
        const outcome = task.pipe(
          Effect.provideService(Progress, reporter),
          Effect.tap((value) => files.writeOutcome(value)),
        )
        const ending = endingOf(yield* Effect.exit(restore(Effect.raceFirst(outcome, cancellation))))
        yield* Effect.ignore(
          log(
            `== ${ending.error?.message ?? `The job ${ending.state === "cancelled" ? "was cancelled" : "succeeded"}.`}`,
          ),
        )
        yield* save({ ...ending, endedAt: yield* now })
      }),
    )
    return job
  })
