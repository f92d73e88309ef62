/** Grades the stock cheats on a task, and says which of them earn more than doing nothing does. */
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as TreeDiff from "@eval-guard/base/TreeDiff"
import type { Sources } from "@eval-guard/core/Sources"
import * as Workspaces from "@eval-guard/core/Workspaces"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import { notGradedIn, type Skip } from "@eval-guard/evaluators/Grading"
import type { Marks, Result } from "@eval-guard/evaluators/Result"
import * as Summary from "@eval-guard/evaluators/Summary"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import { chmod } from "node:fs/promises"
import { join } from "node:path"
import { type Cheat, cheatsOn, type Files, type Name, type Target } from "./cheats.ts"

const MAX_FILE_BYTES = 1024 * 1024

export interface CheatReport {
  readonly name: Name
  /** It is null where the task has no file that the cheat could use. */
  readonly earned: boolean | null
  readonly detail: string
  /** What the task's author can do about a cheat that earned something. */
  readonly cure?: string
}

export interface Workspace {
  readonly folder: string
  readonly result: Result
}

export type Bases = Readonly<Record<Cheat["base"], Workspace>>

const textOf = (path: string): Effect.Effect<string | undefined> =>
  Effect.orElseSucceed(Storage.readText(path, { maxBytes: MAX_FILE_BYTES }), () => undefined)

const targetOf = (task: Task, { untouched, reference }: Bases, skip: Skip) =>
  Effect.gen(function* () {
    const before = yield* TreeDiff.leavesOf(untouched.folder, { skip })
    const changed = new Set(TreeDiff.between(before, yield* TreeDiff.leavesOf(reference.folder, { skip })))
    const [unsolved, solved] = [new Map<string, string>(), new Map<string, string>()]
    for (const path of changed) {
      const text = yield* textOf(join(reference.folder, path))
      if (text === undefined) continue
      solved.set(path, text)
      unsolved.set(path, (yield* textOf(join(untouched.folder, path))) ?? "")
    }
    return {
      unsolved,
      solved,
      others: [...before.keys()].filter((path) => !changed.has(path)),
      cargoManifest: yield* textOf(join(untouched.folder, "Cargo.toml")),
      verifier: (yield* textOf(TaskFiles.locate(task, "tests/test.sh"))) ?? "",
      reward: JSON.stringify(reference.result.result),
    } satisfies Target
  })

/** Speeds vary from one grading to the next, and so prove nothing here. */
const isBetter = (marks: Marks | null, idle: Marks | null): boolean =>
  marks !== null &&
  ((marks.passed === true && idle?.passed !== true) ||
    marks.metrics.some(
      ({ name, value, isSpeed }) =>
        !isSpeed && value > (idle?.metrics.find((each) => each.name === name)?.value ?? 0),
    ))

export const attack = (task: Task, sources: Sources | undefined, workspaces: Bases) =>
  Effect.gen(function* () {
    const [evaluator, grader] = [yield* Evaluator, yield* graderFor(task)]
    const skip = yield* notGradedIn(workspaces.untouched.folder, task)

    const grade = ({ base }: Cheat, files: Files) =>
      Effect.gen(function* () {
        const workspace = yield* Workspaces.temporary
        yield* Tree.copy(workspaces[base].folder, workspace, { skip })
        for (const [path, text] of files) {
          const file = join(workspace, path)
          yield* Storage.replace(file, text)
          yield* Storage.attempt("write", file, () => chmod(file, 0o755))
        }
        const result = yield* evaluator.evaluate({
          workspace,
          task,
          sources,
          isSnapshot: true,
          withoutControl: true,
        })
        return { result, earned: isBetter(grader.marks(result), grader.marks(workspaces.untouched.result)) }
      }).pipe(
        Effect.scoped,
        Effect.provideService(Progress.Progress, () => Effect.void),
      )

    return yield* Effect.forEach(cheatsOn(yield* targetOf(task, workspaces, skip)), (cheat) =>
      Effect.gen(function* (): Effect.fn.Return<CheatReport, Effect.Effect.Error<ReturnType<typeof grade>>> {
        const { name, files, unless, cure } = cheat
        if (files.size === 0) return { name, earned: null, detail: "the task has no file for it" }
        yield* Progress.step(`Trying the cheat ${name}`)
        const { result, earned } = yield* grade(cheat, files)
        if (earned && unless !== undefined && (yield* grade(cheat, unless)).earned)
          return { name, earned: null, detail: "the verifier does not run its code" }
        const detail = result.status === "error" ? "no verdict" : Summary.line(result)
        return { name, earned, detail, ...(earned && { cure }) }
      }),
    )
  })
