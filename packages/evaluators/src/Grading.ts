/** From a folder to a result: the verdict, its evidence, and where it came from. */
import { ownPackage } from "@eval-guard/base/Locations"
import { inEnglish } from "@eval-guard/base/Phrase"
import { Policy } from "@eval-guard/core/Policy"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Sources } from "@eval-guard/core/Sources"
import * as Materials from "@eval-guard/tasks/Materials"
import { InvalidTask, type Task } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { availableParallelism, cpus } from "node:os"
import { BUILT_IN, graderFor } from "./Graders.ts"
import { decide, type Decision, verdictOf } from "./internal/control.ts"
import { NO_FINDINGS, type Subject } from "./internal/gradeOnce.ts"
import { isolationFor, versionOf } from "./internal/isolation.ts"
import { say } from "./internal/phrases.ts"
import { CannotGrade, type GradeError } from "./Kind.ts"
import { FORMAT_VERSION, type Provenance, type Result } from "./Result.ts"
import * as Snapshot from "./Snapshot.ts"
import type { Skip } from "./Snapshot.ts"

export type { Skip }

const MAX_PATHS_LISTED = 100

export interface Request {
  readonly task: Task
  /** What to grade, or the reason why there is nothing. */
  readonly submission: Either.Either<Subject, GradeError>
  readonly seed: number
  readonly full: boolean
  readonly sources: Sources
  readonly keepIn: string | undefined
  readonly withoutControl?: boolean | undefined
}

/** Maps each program that grading needs to its version in a sandbox, or `undefined` if it is missing. */
export const toolchain = (task: Task) =>
  Effect.gen(function* () {
    const { tools } = yield* graderFor(task)
    yield* (yield* SelfTest.SelfTest).passed
    const image = yield* Effect.catchTag(TaskImages.own(task), "SourceError", ({ message }) =>
      InvalidTask.of(task.folder, message.replace(/\.$/, "")),
    )
    const isolation = yield* isolationFor(task, {}, image?.grant)
    const versions = yield* Effect.forEach(tools, (tool) => versionOf(isolation, tool), { concurrency: 4 })
    return new Map(tools.map((tool, index) => [tool, versions[index]]))
  }).pipe(Effect.scoped)

/** Gives a test for the paths that are not graded: those the settings hide, and those the kind skips. */
export const notGradedIn = (workspace: string, task: Task): Effect.Effect<Skip, InvalidTask, Policy> =>
  Effect.gen(function* () {
    const [isForbidden, grader] = [yield* (yield* Policy).forbiddenIn(workspace), yield* graderFor(task)]
    return (path) => Snapshot.isCachedBytecode(path) || isForbidden(path) || grader.skip?.(path) === true
  })

const notGraded = (error: GradeError): Decision => {
  const observed = {
    ...NO_FINDINGS,
    outcome: Either.left(error),
    diskWasFull: false,
    doubt: undefined,
    tail: "",
  }
  return { observed, verdict: verdictOf(observed, "error") }
}

const spellOut = ({ verdict }: Decision, isFromPlugin: boolean) => {
  if ("status" in verdict) {
    const { status, reason, output } = verdict
    return { status, result: { reason: inEnglish(reason), ...(output && { output }) }, notes: [reason] }
  }
  const { notes, ...layout } = verdict.summary
  return {
    status: "graded",
    result: verdict.result,
    ...(notes.length > 0 && { notes }),
    ...(isFromPlugin && { layout }),
  } as const
}

const evidenceOf = (
  { verdict, control, observed: { tail, restored, suspicious } }: Decision,
  passed: boolean | null,
) => ({
  // A kind that lays its score out in tables has said there what failed.
  ...(passed === false &&
    "summary" in verdict &&
    verdict.summary.tables.length === 0 &&
    tail !== "" && { verifierOutput: tail }),
  ...(control && { control }),
  ...(restored.length > 0 && { restoredPaths: restored.slice(0, MAX_PATHS_LISTED) }),
  ...(suspicious.length > 0 && { suspiciousPaths: suspicious.slice(0, MAX_PATHS_LISTED) }),
})

export const grade = ({ task, submission, seed, full, sources, keepIn, withoutControl = false }: Request) =>
  Effect.gen(function* () {
    const [grader, tools, taskHash] = yield* Effect.all([
      graderFor(task),
      toolchain(task),
      Snapshot.hashOfTask(task),
    ])
    const sandbox = yield* Sandbox
    const { recorder, limitsWithinWritable: canProtect } = yield* sandbox.capabilities
    const materials = yield* Materials.obtainForGrading(task, sources)
    const own = yield* TaskImages.own(task)
    const isolation = yield* isolationFor(task, materials, own?.grant)

    const missing = [...tools].flatMap(([tool, version]) => (version === undefined ? [tool] : []))
    const setting = {
      task,
      taskHash,
      grader,
      materials,
      seed,
      full,
      keepIn,
      logIn: keepIn,
      isolation,
      canProtect,
    }
    const decision =
      missing.length > 0
        ? notGraded(new CannotGrade({ reason: say.needsTools({ tools: missing }) }))
        : Either.isLeft(submission)
          ? notGraded(submission.left)
          : yield* decide(setting, submission.right, !withoutControl)

    const python = materials.python ?? materials.refereePython
    const image = decision.observed.image ?? (own && { digest: own.digest })
    const provenance: Provenance = {
      taskHash,
      submissionHash: decision.observed.submissionHash,
      hashRule: Snapshot.HASH_RULE,
      seed,
      version: ownPackage.version,
      backend: sandbox.name,
      recorder,
      toolchain: {
        ...Object.fromEntries([...tools].map(([tool, version]) => [tool, version ?? "missing"])),
        ...(python && { python: `Python ${python.version}` }),
        ...(materials.pytorch && { pytorch: materials.pytorch.version }),
      },
      ...(image && { image }),
      cpu: {
        model: cpus()[0]?.model ?? "unknown",
        logicalCores: availableParallelism(),
        architecture: process.arch,
      },
      evaluatedAt: new Date(yield* Clock.currentTimeMillis).toISOString(),
      guarded: false,
    }
    const verdict = spellOut(
      decision,
      BUILT_IN.every(({ name }) => name !== task.kind),
    )
    const passed = grader.marks(verdict)?.passed ?? null
    const result: Result = {
      formatVersion: FORMAT_VERSION,
      task: task.id,
      kind: task.kind,
      ...verdict,
      passed,
      threshold: grader.threshold,
      ...evidenceOf(decision, passed),
      provenance,
    }
    return result
  }).pipe(Effect.scoped)
