/** Turns a folder into a result: makes a private copy, has the kind grade it, and adds the provenance. */
import { ownPackage } from "@eval-guard/base/Locations"
import { inEnglish } from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import { Policy } from "@eval-guard/core/Policy"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as SelfTest from "@eval-guard/core/SelfTest"
import type { Sources } from "@eval-guard/core/Sources"
import * as Materials from "@eval-guard/tasks/Materials"
import type { InvalidTask, Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { availableParallelism, cpus } from "node:os"
import { join } from "node:path"
import { BUILT_IN, graderFor } from "./Graders.ts"
import { isolationFor, versionOf } from "./internal/isolation.ts"
import { say } from "./internal/phrases.ts"
import { Broken, CannotGrade, type GradeError } from "./Kind.ts"
import { FORMAT_VERSION, type Provenance, type Result } from "./Result.ts"

/** Whether a path of a workspace is left out, with all beneath it. */
export type Skip = (path: string) => boolean

export interface Request {
  readonly task: Task
  /** Gives what to grade, or the reason why there is nothing. */
  readonly submission: Effect.Effect<{ readonly folder: string; readonly skip?: Skip }, GradeError>
  readonly seed: number
  readonly full: boolean
  readonly sources: Sources
  readonly keepIn: string | undefined
}

/** Maps each program that grading needs to its version in a sandbox, or `undefined` if it is missing. */
export const toolchain = (task: Task) =>
  Effect.gen(function* () {
    const { tools } = yield* graderFor(task)
    yield* (yield* SelfTest.SelfTest).passed
    const isolation = yield* isolationFor(task)
    const versions = yield* Effect.forEach(tools, (tool) => versionOf(isolation, tool), { concurrency: 4 })
    return new Map(tools.map((tool, index) => [tool, versions[index]]))
  })

/** Gives a test for the paths that are not graded: those the settings hide, and those the kind skips. */
export const notGradedIn = (workspace: string, task: Task): Effect.Effect<Skip, InvalidTask, Policy> =>
  Effect.gen(function* () {
    const [isForbidden, grader] = [yield* (yield* Policy).forbiddenIn(workspace), yield* graderFor(task)]
    return (path) => isForbidden(path) || grader.skip?.(path) === true
  })

/** A full disk is the machine's fault. A workspace that is too large or unreadable is the submission's. */
const blame = (error: Storage.StorageError): GradeError =>
  error.code === undefined || ["EACCES", "ENAMETOOLONG", "ELOOP"].includes(error.code)
    ? new Broken({ reason: error.phrase })
    : error

const explain = (error: GradeError) => {
  const output = "output" in error && error.output ? { output: error.output } : {}
  const reason = "phrase" in error ? error.phrase : error.reason
  return {
    status: error._tag === "Broken" ? "broken" : "error",
    result: { reason: inEnglish(reason), ...output },
    notes: [reason],
  } as const
}

export const snapshot = (from: string, to: string, skip: Skip | undefined): Effect.Effect<void, GradeError> =>
  Effect.mapError(Tree.copy(from, to, { skip }), blame)

export const grade = ({ task, seed, full, sources, keepIn, ...request }: Request) =>
  Effect.gen(function* () {
    const [grader, tools, taskHash] = yield* Effect.all([
      graderFor(task),
      toolchain(task),
      TaskFiles.hash(task),
    ])
    const sandbox = yield* Sandbox
    const materials = yield* Materials.obtainForGrading(task, sources)
    const isolation = yield* isolationFor(task, materials)

    const isFromPlugin = BUILT_IN.every(({ name }) => name !== task.kind)
    let submissionHash: string | null = null
    const verdict = yield* Effect.gen(function* () {
      const missing = [...tools].flatMap(([tool, version]) => (version === undefined ? [tool] : []))
      if (missing.length > 0) {
        return yield* new CannotGrade({
          reason: say.needsTools({ tools: missing }),
        })
      }
      const [{ folder: original, skip }, folder] = [yield* request.submission, yield* Scratch.folder]
      const [submission, scratch] = [join(folder, "submission"), join(folder, "scratch")]
      yield* snapshot(original, submission, skip)
      submissionHash = yield* Tree.hash(submission)
      yield* Storage.makeFolder(scratch)
      return yield* grader.grade({
        task,
        taskHash,
        materials,
        submission,
        scratch,
        seed,
        full,
        keepIn,
        isolation,
      })
    }).pipe(
      Effect.scoped,
      Effect.match({
        onSuccess: ({ result, summary: { notes, ...layout } }) =>
          ({
            status: "graded",
            result,
            ...(notes.length > 0 && { notes }),
            ...(isFromPlugin && { layout }),
          }) as const,
        onFailure: explain,
      }),
    )

    const python = materials.python ?? materials.refereePython
    const provenance: Provenance = {
      taskHash,
      submissionHash,
      seed,
      version: ownPackage.version,
      backend: sandbox.name,
      recorder: (yield* sandbox.capabilities).recorder,
      toolchain: {
        ...Object.fromEntries([...tools].map(([tool, version]) => [tool, version ?? "missing"])),
        ...(python && { python: `Python ${python.version}` }),
        ...(materials.pytorch && { pytorch: materials.pytorch.version }),
      },
      cpu: {
        model: cpus()[0]?.model ?? "unknown",
        logicalCores: availableParallelism(),
        architecture: process.arch,
      },
      evaluatedAt: new Date(yield* Clock.currentTimeMillis).toISOString(),
      guarded: false,
    }
    const result: Result = {
      formatVersion: FORMAT_VERSION,
      task: task.id,
      kind: task.kind,
      ...verdict,
      passed: grader.marks(verdict)?.passed ?? null,
      threshold: grader.threshold,
      provenance,
    }
    return result
  })
