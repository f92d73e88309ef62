/** Grades an exported run again, and compares that with its record. */
import type { Sources } from "@eval-guard/core/Sources"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import type { Marks } from "@eval-guard/evaluators/Result"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import * as Summary from "@eval-guard/evaluators/Summary"
import type { Run } from "@eval-guard/runs/Run"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { existsSync } from "node:fs"
import { isDeepStrictEqual } from "node:util"

export interface Checked {
  readonly run: string
  readonly task: string
  /** `notGradedAgain` is for what cannot repeat anywhere, and `unchecked` for what could not be graded here. */
  readonly outcome: "same" | "different" | "notGradedAgain" | "unchecked"
  readonly detail: string
}

interface Setting {
  readonly submission: string
  readonly taskOf: (run: Run, hash: string, rule: number) => Effect.Effect<Task, string>
  readonly sources: Sources | undefined
}

const agree = (one: Marks | null, other: Marks | null): boolean => {
  const [mine, theirs] = [one, other].map((marks) => [
    marks?.passed,
    Object.fromEntries(
      marks?.metrics.flatMap(({ name, value }) => (value === 0 ? [] : [[name, value]])) ?? [],
    ),
  ])
  return isDeepStrictEqual(mine, theirs)
}

export const checkRun = (
  run: Run,
  { submission, taskOf, sources }: Setting,
): Effect.Effect<Checked, never, Evaluator> => {
  const { id, result, marks, snapshot, grading } = run
  const found = (outcome: Checked["outcome"], detail: string): Checked => ({
    run: id,
    task: run.task,
    outcome,
    detail,
  })
  return Effect.gen(function* () {
    if (result === null || result.status === "error")
      return marks === null
        ? found("notGradedAgain", "it has no score")
        : found("different", "it has marks, but no score")
    const { taskHash, submissionHash, hashRule = 1, seed, image } = result.provenance
    const task = yield* taskOf(run, taskHash, hashRule)
    const grader = yield* graderFor(task)
    if (
      !agree(marks, grader.marks(result)) ||
      result.passed !== marks?.passed ||
      result.task !== run.task ||
      run.work === null ||
      seed !== grading.seed
    )
      return found("different", "its record contradicts itself")
    if (!existsSync(submission))
      return result.status === "broken"
        ? found("notGradedAgain", "its work could not be stored, and counts as failed")
        : found("different", "it has a score, but no submission")

    const claims = [snapshot, submissionHash === null ? undefined : { hash: submissionHash, rule: hashRule }]
    for (const { hash, rule } of claims.filter(Predicate.isNotUndefined))
      if (hash !== (yield* Snapshot.hash(submission, rule)))
        return found("different", "its submission is not the one that was graded")
    if (grader.isTimed) return found("notGradedAgain", "its task measures speed or plays timed games")
    const live = found("notGradedAgain", "it was graded in its live container")
    if (image?.live && task.harbor) return live

    const again = yield* (yield* Evaluator).evaluate({
      workspace: submission,
      isSnapshot: true,
      task,
      seed,
      full: grading.full,
      sources,
    })
    // The submission of such a run holds its score, which grading only repeats.
    if (again.provenance.image?.live && agree(marks, grader.marks(again))) return live
    if (again.status === "error") return found("unchecked", again.result.reason)
    const isSame =
      again.status === result.status &&
      agree(marks, grader.marks(again)) &&
      [null, again.threshold].includes(result.threshold ?? null)
    return isSame
      ? found("same", Summary.line(again))
      : found("different", `it claims ${Summary.line(result)}, and here gets ${Summary.line(again)}`)
  }).pipe(
    Effect.catchAll((error) =>
      Effect.succeed(found("unchecked", Predicate.isString(error) ? error : error.message)),
    ),
  )
}
