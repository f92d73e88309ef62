/** Storing the work of a run, and grading what is stored. */
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { Sources } from "@eval-guard/core/Sources"
import * as Timeline from "@eval-guard/core/Timeline"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import { grade, type Skip, snapshot } from "@eval-guard/evaluators/Grading"
import type { GradeError } from "@eval-guard/evaluators/Kind"
import type { Result } from "@eval-guard/evaluators/Result"
import * as StartingFiles from "@eval-guard/tasks/StartingFiles"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { existsSync } from "node:fs"
import type { Run } from "../Run.ts"
import { Runs } from "../Runs.ts"
import { changesOf } from "./changes.ts"
import { say } from "./phrases.ts"
import type { Worked } from "./work.ts"

export interface Recording {
  readonly run: Run
  readonly task: Task
  readonly sources: Sources | undefined
}

export interface Graded {
  readonly run: Run & { readonly result: Result }
  /** The result of this grading. An error does not replace the run's earlier score. */
  readonly result: Result
}

/** Grades a run's snapshot and saves the result. If `fault` is given, it becomes the result instead. */
export const gradeStored = ({ run, task, sources }: Recording, fault?: GradeError) =>
  Effect.gen(function* () {
    const [runs, grader] = yield* Effect.all([Runs, graderFor(task)])
    const { seed, full, python } = run.grading
    const request = {
      task,
      seed,
      full,
      sources: { ...sources, python: sources?.python ?? (python && existsSync(python) ? python : undefined) },
      keepIn: runs.folder(run.id),
    }
    const found =
      fault === undefined
        ? yield* (yield* Evaluator).evaluate({
            ...request,
            workspace: runs.submission(run.id),
            isSnapshot: true,
          })
        : yield* grade({ ...request, submission: Effect.fail(fault) })
    const marks = grader.marks(found)
    const result: Result = {
      passed: marks?.passed ?? null,
      threshold: grader.threshold,
      ...found,
      provenance: run.work
        ? { ...found.provenance, run: run.id, ...run.work }
        : { ...found.provenance, run: run.id },
    }
    const earlier = run.result
    const graded =
      earlier !== null && earlier.status !== "error" && result.status === "error"
        ? { ...run, result: earlier, otherResults: [...run.otherResults, result] }
        : {
            ...run,
            result,
            marks: marks && { ...marks, passed: result.passed ?? null },
            otherResults: earlier === null ? [] : [...run.otherResults, earlier],
          }
    yield* runs.save(graded)
    return { run: graded, result } satisfies Graded
  })

// A failure here only logs a warning, since the grade does not depend on the diff.
const diff = ({ run, task, sources }: Recording, skip: Skip) =>
  Effect.gen(function* () {
    const start = yield* Scratch.folder
    yield* StartingFiles.write(task, sources, start)
    return yield* changesOf({
      start,
      submission: (yield* Runs).submission(run.id),
      skip,
      isUnpacked: task.kit !== undefined,
    })
  }).pipe(
    Effect.scoped,
    Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`The run gets no diff. ${message}`), null)),
  )

/** Stores the snapshot and returns the run ungraded. After a fault it has a result and no snapshot. */
export const storeWork = (
  recording: Recording,
  { work, exitStatus, timeline, transcript = [], fault }: Worked,
  skip: Skip,
) =>
  Effect.gen(function* () {
    const runs = yield* Runs
    const { usage, models } = Timeline.consumption(timeline)
    const run: Run = {
      ...recording.run,
      work,
      exitStatus,
      usage,
      model: models.join(", ") || recording.run.model,
    }

    yield* Progress.step(say.storingSnapshot)
    const stored = yield* Effect.either(
      fault === undefined ? snapshot(run.workspace, runs.submission(run.id), skip) : Effect.fail(fault),
    )
    if (Either.isLeft(stored)) yield* Storage.remove(runs.submission(run.id))
    yield* runs.saveDetails(run.id, {
      timeline,
      ...(transcript.length > 0 && { transcript }),
      changes: Either.isRight(stored) ? yield* diff(recording, skip) : null,
    })
    if (Either.isLeft(stored)) return (yield* gradeStored({ ...recording, run }, stored.left)).run
    return yield* Effect.as(runs.save(run), run)
  })
