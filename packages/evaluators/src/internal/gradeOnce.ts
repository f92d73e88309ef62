/** One grading of one folder, in a private copy. It reports what happened, and blames nobody. */
import * as Disk from "@eval-guard/base/Disk"
import type { Text } from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as TreeDiff from "@eval-guard/base/TreeDiff"
import * as StartingFiles from "@eval-guard/tasks/StartingFiles"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { join } from "node:path"
import {
  CannotGrade,
  type GradeError,
  type Graded,
  type Grader,
  type Grading,
  type IsolatedCommand,
  type Isolation,
  type Needs,
} from "../Kind.ts"
import type { ImageRecord } from "../Result.ts"
import * as Snapshot from "../Snapshot.ts"
import { say } from "./phrases.ts"
import * as Protection from "./protection.ts"
import { VerifierLog } from "./verifierLog.ts"

/** All that stays the same between the gradings of one evaluation. */
export interface Setting extends Pick<
  Grading<never>,
  "task" | "taskHash" | "materials" | "seed" | "full" | "keepIn" | "isolation"
> {
  readonly grader: Grader
  /** Where `verifier.log` goes. */
  readonly logIn: string | undefined
  /** Whether sandboxes can have read-only paths within a writable one. */
  readonly canProtect: boolean
}

export interface Subject {
  readonly folder: string
  readonly skip?: Snapshot.Skip | undefined
}

export interface Findings {
  readonly submissionHash: string | null
  readonly restored: ReadonlyArray<string>
  readonly suspicious: ReadonlyArray<string>
  readonly image?: ImageRecord
}

export interface Observed extends Findings {
  readonly outcome: Either.Either<Graded, GradeError>
  readonly diskWasFull: boolean
  /** Why a score that is no pass may be the machine's doing. */
  readonly doubt: Text | undefined
  readonly tail: string
}

export const NO_FINDINGS: Findings = { submissionHash: null, restored: [], suspicious: [] }

export const writeStart = ({ task, materials }: Setting, folder: string, workspace = folder) =>
  Effect.mapError(StartingFiles.writeWhole(task, materials, { folder, workspace }), (error) =>
    error._tag === "StorageError" ? error : new CannotGrade({ reason: error.phrase }),
  )

/** Puts the protected paths back, and then lists the files of test runners that still differ from the task's. */
const compareWithStart = (setting: Setting, submission: string, spare: string) =>
  Effect.gen(function* () {
    const [paths, { isRunnerFile }] = [setting.task.protected ?? [], setting.grader]
    if (paths.length === 0 && isRunnerFile === undefined)
      return { protection: Protection.NONE, suspicious: [] }
    const start =
      StartingFiles.plainFolder(setting.task) ??
      (yield* Effect.as(writeStart(setting, spare, submission), spare))
    const protection =
      paths.length === 0 ? Protection.NONE : yield* Protection.restore(paths, start, submission)
    const runnerFilesOf = (root: string) =>
      TreeDiff.leavesOf(root, { skip: Snapshot.isCachedBytecode }, isRunnerFile)
    const suspicious =
      isRunnerFile === undefined
        ? []
        : TreeDiff.between(yield* runnerFilesOf(start), yield* runnerFilesOf(submission))
    return { protection, suspicious }
  })

const watched = (
  { run, spawn, executable }: Isolation,
  protect: (command: IsolatedCommand) => IsolatedCommand,
  log: VerifierLog,
): Isolation => ({
  run: (command, options) =>
    Effect.tap(run(protect(command), options), (outcome) => log.add(command, outcome)),
  spawn: (command) => spawn(protect(command)),
  executable: (command) => executable(protect(command)),
})

/** `title` heads this grading's part of `verifier.log`. */
export const gradeOnce = (
  setting: Setting,
  { folder, skip }: Subject,
  title: string,
): Effect.Effect<Observed, never, Needs> =>
  Effect.gen(function* () {
    const { grader, canProtect, logIn, ...grading } = setting
    const log = new VerifierLog()
    let [findings, diskWasFull] = [NO_FINDINGS, false]

    const gradeIn = (place: string) =>
      Effect.gen(function* () {
        const [submission, scratch] = [join(place, "submission"), join(place, "scratch")]
        const submissionHash = yield* Snapshot.take(folder, submission, skip)
        findings = { ...findings, submissionHash }
        const { protection, suspicious } = yield* compareWithStart(setting, submission, join(place, "start"))
        findings = { submissionHash, restored: protection.restored, suspicious }
        yield* Storage.makeFolder(scratch)

        const protect = (command: IsolatedCommand): IsolatedCommand =>
          canProtect && command.writable?.includes(submission)
            ? { ...command, readOnly: [...(command.readOnly ?? []), ...protection.readOnly] }
            : command
        const graded = yield* grader.grade({
          ...grading,
          submission,
          scratch,
          isolation: watched(setting.isolation, protect, log),
          checkProtected: protection.check,
          castDoubt: (reason) => Effect.sync(() => void (log.doubt ??= reason)),
          log: (text) => Effect.sync(() => log.addText(text)),
          noteImage: (image) => Effect.sync(() => void (findings = { ...findings, image })),
        })
        return yield* Effect.as(protection.check, graded)
      })

    const outcome = yield* Effect.flatMap(Scratch.folder, (place) =>
      Effect.ensuring(
        gradeIn(place),
        Effect.map(Disk.isFull(place), (isFull) => (diskWasFull = isFull)),
      ),
    ).pipe(Effect.scoped, Effect.either)

    const time = new Date(yield* Clock.currentTimeMillis).toISOString()
    if (logIn !== undefined) yield* log.appendTo(logIn, `${title}, ${time}`)
    const doubt = diskWasFull ? say.diskFilled : (Either.getOrUndefined(outcome)?.doubt ?? log.doubt)
    return { ...findings, outcome, diskWasFull, doubt, tail: log.tail }
  })
