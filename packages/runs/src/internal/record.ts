/** Stores the work of a run, and grades what is stored. */
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as SharedFiles from "@eval-guard/base/SharedFiles"
import * as Storage from "@eval-guard/base/Storage"
import type { Sources } from "@eval-guard/core/Sources"
import * as Timeline from "@eval-guard/core/Timeline"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import { grade } from "@eval-guard/evaluators/Grading"
import type { GradeError } from "@eval-guard/evaluators/Kind"
import type { Result } from "@eval-guard/evaluators/Result"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import type { Skip } from "@eval-guard/evaluators/Snapshot"
import * as StartingFiles from "@eval-guard/tasks/StartingFiles"
import type { Task } from "@eval-guard/tasks/Task"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Struct from "effect/Struct"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { rename } from "node:fs/promises"
import type { Run } from "../Run.ts"
import { type Details, Runs } from "../Runs.ts"
import { changesOf } from "./changes.ts"
import { changesInImage } from "./imageChanges.ts"
import { say } from "./phrases.ts"
import type { Worked } from "./turn.ts"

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

const hashOfAgent = ({ agent, model, work }: Run): string =>
  createHash("sha256")
    .update(
      JSON.stringify([
        agent.kind,
        "argv" in agent ? agent.argv : "name" in agent ? agent.name : null,
        model,
        ...(work?.agent ? [work.agent.hash] : []),
      ]),
    )
    .digest("hex")

/** Grades the snapshot, or the workspace if no snapshot could be stored. If `fault` is given, it is the result. */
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
    const isSnapshot = existsSync(runs.submission(run.id))
    const workspace = isSnapshot ? runs.submission(run.id) : run.workspace
    const found =
      fault === undefined
        ? yield* (yield* Evaluator).evaluate({ ...request, workspace, isSnapshot })
        : yield* grade({ ...request, submission: Either.left(fault) })
    const marks = grader.marks(found)
    const origins = { ...found.provenance, run: run.id, agentHash: hashOfAgent(run) }
    const result: Result = {
      passed: marks?.passed ?? null,
      threshold: grader.threshold,
      ...found,
      provenance: run.work ? { ...origins, ...run.work } : origins,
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
    const submission = (yield* Runs).submission(run.id)
    if (task.harbor !== undefined) return yield* changesInImage(task.harbor, submission)
    const start = yield* Scratch.folder
    yield* StartingFiles.write(task, sources, start)
    return yield* changesOf({
      start,
      submission,
      skip,
      isUnpacked: task.kit !== undefined,
    })
  }).pipe(
    Effect.scoped,
    Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`The run gets no diff. ${message}`), null)),
  )

const orWarn = Effect.catchAll(({ message }: Storage.StorageError) => Effect.logWarning(message))

/** If the machine is in the way, the work stays in its workspace, and the run is returned as it was. */
export const storeSnapshot = (recording: Recording, details: Details, skip: Skip) =>
  Effect.gen(function* () {
    const [runs, { run }] = [yield* Runs, recording]
    const [place, draft] = [runs.submission(run.id), `${runs.submission(run.id)}.draft`]
    yield* Progress.step(say.storingSnapshot)
    const stored = yield* Storage.remove(draft).pipe(
      Effect.zipRight(Snapshot.take(run.workspace, draft, skip)),
      Effect.zipLeft(Storage.attempt("store", place, () => rename(draft, place))),
      Effect.onError(() => Effect.ignore(Storage.remove(draft))),
      Effect.either,
    )
    if (Either.isLeft(stored)) {
      if (stored.left._tag !== "StorageError") return (yield* gradeStored(recording, stored.left)).run
      return yield* Effect.as(Effect.logWarning(`The run gets no snapshot yet. ${stored.left.message}`), run)
    }
    const saved: Run = { ...run, snapshot: { hash: stored.right, rule: Snapshot.HASH_RULE } }
    yield* runs.save(saved)
    yield* SharedFiles.share(place, new Date(run.startedAt))
    yield* orWarn(runs.saveDetails(run.id, { ...details, changes: yield* diff(recording, skip) }))
    return saved
  })

/** Returns the run ungraded, unless its result is already certain. Then it has no snapshot. */
export const storeWork = (
  recording: Recording,
  { work, exitStatus, timeline, transcript = [], fault }: Worked,
  skip: Skip,
) =>
  Effect.gen(function* () {
    const runs = yield* Runs
    const { usage, models } = Timeline.consumption(timeline)
    const limitsReached = [
      ...new Set(timeline.flatMap((event) => (event.type === "limit" ? [event.name] : []))),
    ]
    const run: Run = {
      ...recording.run,
      work: limitsReached.length === 0 ? work : { ...work, limitsReached },
      workEndedAt: new Date(yield* Clock.currentTimeMillis).toISOString(),
      exitStatus,
      usage: work.usage ?? usage,
      model: models.join(", ") || recording.run.model,
    }
    if (fault === undefined) yield* runs.save(run)
    const details = { timeline, ...(transcript.length > 0 && { transcript }), changes: null }
    yield* orWarn(runs.saveDetails(run.id, details))
    return fault === undefined
      ? yield* storeSnapshot({ ...recording, run }, details, skip)
      : (yield* gradeStored({ ...recording, run: Struct.omit(run, "workEndedAt") }, fault)).run
  })
