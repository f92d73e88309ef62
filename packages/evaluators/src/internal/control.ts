/**
 * The one place that decides whose fault a failed grading is. Where that is not plain, a control is graded: if it fails
 * too, the fault is not the submission's.
 */
import type { Text } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Process from "@eval-guard/core/Process"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { join } from "node:path"
import { copyHidden } from "../HiddenFiles.ts"
import type { GradeError, Graded, Needs } from "../Kind.ts"
import type { Control } from "../Result.ts"
import { mayBeMachine } from "./blame.ts"
import { gradeOnce, type Observed, type Setting, type Subject, writeStart } from "./gradeOnce.ts"
import { say } from "./phrases.ts"

/** Nothing that a submission does gives our own calls these errors. */
const FAULTS_OF_THE_MACHINE = ["EMFILE", "ENFILE", "ENOMEM", "EIO", "EROFS", "ESTALE", "ENOTCONN"]

const MAX_OUTPUT_BYTES = 4096

export interface Failure {
  readonly status: "broken" | "error"
  readonly reason: Text
  readonly output: string | undefined
}

export interface Decision {
  readonly verdict: Graded | Failure
  /** The submission's grading that the verdict rests on. */
  readonly observed: Observed
  readonly control?: Control
}

const reasonOf = (error: GradeError): Text => ("phrase" in error ? error.phrase : error.reason)

const faultOf = (error: GradeError, diskWasFull = false): "submission" | "machine" | "unknown" => {
  if (diskWasFull) return "unknown"
  if (error._tag === "Broken") return "submission"
  if (error._tag === "NoVerdict") return "unknown"
  return error._tag !== "StorageError" || FAULTS_OF_THE_MACHINE.includes(error.code ?? "")
    ? "machine"
    : "unknown"
}

const failure = (status: Failure["status"], error: GradeError): Failure => ({
  status,
  reason: reasonOf(error),
  output: "output" in error ? error.output : undefined,
})

/** Gives the verdict of a grading that needs no control, or can have none. */
export const verdictOf = ({ outcome, diskWasFull }: Observed, unknown: Failure["status"]): Graded | Failure =>
  Either.getOrElse(outcome, (error) =>
    failure(
      ({ submission: "broken", machine: "error", unknown } as const)[faultOf(error, diskWasFull)],
      error,
    ),
  )

/** Says why a grading settles nothing. A pass always stands, since no fault of the machine earns one. */
const openQuestion = ({ grader }: Setting, { outcome, diskWasFull, doubt }: Observed): Text | undefined =>
  Either.match(outcome, {
    onLeft: (error) => (faultOf(error, diskWasFull) === "unknown" ? reasonOf(error) : undefined),
    onRight: ({ result }) => (grader.marks({ status: "graded", result })?.passed ? undefined : doubt),
  })

const doubtAbout = (program: string, outcome: Process.Outcome): Text | undefined =>
  mayBeMachine(outcome) ? say.programEnded({ program, ending: Process.ending(outcome) }) : undefined

/** Makes the reference in a fresh workspace. */
const solve = ({ task, materials, isolation }: Setting, workspace: string, scratch: string) =>
  Effect.gen(function* () {
    const solution = yield* copyHidden(task, "solution", scratch)
    const upstream = materials.repository?.reference ?? materials.kit?.folder
    return yield* isolation.run(
      {
        argv: ["bash", join(solution, "solve.sh")],
        cwd: workspace,
        writable: [workspace],
        readOnly: upstream === undefined ? [solution] : [solution, upstream],
        env: { EVAL_SOLUTION_DIR: solution, ...(upstream !== undefined && { EVAL_REFERENCE_DIR: upstream }) },
      },
      { timeout: Duration.minutes(task.timeLimitMinutes), maxOutputBytes: MAX_OUTPUT_BYTES },
    )
  })

interface Made {
  readonly subject: Control["subject"]
  readonly folder: string
  /** Why the machine may be what kept the reference from being made. */
  readonly doubt?: Text | undefined
}

const makeControl = (setting: Setting): Effect.Effect<Made, GradeError, Needs | Scope.Scope> =>
  Effect.gen(function* () {
    const scratch = yield* Scratch.folder
    const [reference, untouched] = [join(scratch, "reference"), join(scratch, "untouched")]
    const { task, grader } = setting
    if (grader.makeControl !== undefined)
      return { subject: yield* grader.makeControl(task, reference), folder: reference }
    const solved = TaskFiles.has(task, "solution/solve.sh")
      ? yield* Effect.zipRight(writeStart(setting, reference), solve(setting, reference, scratch))
      : undefined
    if (solved?.code === 0) return { subject: "reference", folder: reference }
    yield* writeStart(setting, untouched)
    return { subject: "untouched", folder: untouched, doubt: solved && doubtAbout("solve.sh", solved) }
  })

/** An untouched workspace can be broken before any program has run, which says nothing of the machine. */
const doubtAboutMachine = ({ isolation }: Setting, { folder, doubt }: Made) =>
  doubt !== undefined
    ? Effect.succeed(doubt)
    : Effect.map(isolation.run({ argv: ["sh", "-c", ":"], cwd: folder, readOnly: [folder] }), (outcome) =>
        doubtAbout("sh", outcome),
      )

/** An untouched workspace may rightly be broken, and a reference may not. */
const gradeControl = (setting: Setting): Effect.Effect<Pick<Control, "subject" | "failure">, never, Needs> =>
  Effect.gen(function* () {
    const made = yield* makeControl(setting)
    const { subject, folder } = made
    // Keeping the evidence can fail too, so the control keeps its own, which is then thrown away.
    const keepIn = setting.keepIn === undefined ? undefined : yield* Scratch.folder
    const observed = yield* gradeOnce(
      { ...setting, keepIn },
      { folder, skip: setting.grader.skip },
      `The control (${subject})`,
    )
    const verdict = verdictOf(observed, "error")
    if (!("status" in verdict)) return { subject, failure: openQuestion(setting, observed) ?? null }
    if (verdict.status === "error" || subject === "reference") return { subject, failure: verdict.reason }
    return { subject, failure: (yield* doubtAboutMachine(setting, made)) ?? null }
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) => Effect.succeed({ subject: "untouched", failure: reasonOf(error) } as const)),
  )

export const decide = (
  setting: Setting,
  submission: Subject,
  withControl: boolean,
): Effect.Effect<Decision, never, Needs> =>
  Effect.gen(function* () {
    const first = yield* gradeOnce(setting, submission, "The submission")
    const because = openQuestion(setting, first)
    if (because === undefined || !withControl) return { verdict: verdictOf(first, "error"), observed: first }

    yield* Progress.step(say.gradingControl)
    const control = { because, ...(yield* gradeControl(setting)) }
    if (control.failure !== null) {
      const verdict = Either.match(first.outcome, {
        onLeft: (error) => failure("error", error),
        onRight: (): Failure => ({ status: "error", reason: because, output: first.tail }),
      })
      return { verdict, observed: first, control }
    }

    yield* Progress.step(say.gradingAgain)
    const second = yield* gradeOnce(setting, submission, "The submission, once more")
    return { verdict: verdictOf(second, "broken"), observed: second, control }
  })
