/** Building a submitted CMake project. */
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import { Broken, type Grading, NoVerdict } from "../Kind.ts"
import { failedBuild, isOwnFile } from "./blame.ts"
import { say } from "./phrases.ts"

export const tools = ["cmake", "make", "g++"]

export interface Recipe {
  /** Files of the task's workspace that replace the submission's own, such as a header. */
  readonly restore: ReadonlyArray<string>
  /** The CMake target to build. The default builds everything. */
  readonly target?: string
}

/** A built project. Nothing that it started is still running, so its files no longer change. */
export interface Project {
  readonly root: string
  /** The absolute paths of its regular files. None of them leads through a link. */
  readonly files: ReadonlySet<string>
}

const MAX_LOG_BYTES = 8 * 1024

/** A submission can make its own files unreadable, but so can a machine that is short of descriptors. */
export const blameSubmission = Effect.mapError((error: Storage.StorageError) => {
  const reason = say.submissionUnreadable({ problem: error.phrase })
  return isOwnFile(error) ? new Broken({ reason }) : new NoVerdict({ reason })
})

const listProject = (root: string): Effect.Effect<Project, Broken | NoVerdict> =>
  Effect.map(blameSubmission(Tree.scan(root)), (entries) => ({
    root,
    files: new Set(entries.flatMap(({ type, path }) => (type === "file" ? [join(root, path)] : []))),
  }))

const findRoot = (submission: string): Effect.Effect<string, Broken | NoVerdict> =>
  Effect.gen(function* () {
    const { files } = yield* listProject(submission)
    const root = [submission, join(submission, "workspace")].find((folder) =>
      files.has(join(folder, "CMakeLists.txt")),
    )
    if (root === undefined) return yield* new Broken({ reason: say.noCMakeLists })

    const isSource = (file: string): boolean =>
      /\.(cpp|cc|cxx)$/.test(file) && Paths.isWithin(file, root) && !Paths.isWithin(file, join(root, "build"))
    if ([...files].some(isSource)) return root
    return yield* new Broken({
      reason: say.noSources,
    })
  })

/** Whatever stands in the way and is not a real folder is removed, so that no link is followed. */
const makeRealFolder = async (root: string, folder: string): Promise<void> => {
  if (folder === root) return
  await makeRealFolder(root, dirname(folder))
  const found = await fs.lstat(folder).catch(() => undefined)
  if (found?.isDirectory()) return
  await fs.rm(folder, { force: true })
  await fs.mkdir(folder)
}

const restore = (from: string, root: string, name: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const path = join(root, name)
    yield* Storage.attempt("create", dirname(path), () => makeRealFolder(root, dirname(path)))
    yield* Storage.remove(path)
    yield* Storage.attempt("write", path, () => fs.copyFile(from, path, fs.constants.COPYFILE_EXCL))
  })

/** Builds in Release mode from a clean `build/`, in a sandbox that holds the project and nothing of the task. */
export const build = (
  { task, submission, isolation }: Grading<unknown>,
  recipe: Recipe,
): Effect.Effect<Project, Broken | NoVerdict | SandboxUnavailable | Storage.StorageError> =>
  Effect.gen(function* () {
    const root = yield* findRoot(submission)
    yield* Storage.remove(join(root, "build"))
    yield* Effect.forEach(recipe.restore, (name) =>
      restore(TaskFiles.locate(task, join("workspace", name)), root, name),
    )

    const cmake = (
      failure: (fields: { readonly ending: Phrase }) => Phrase,
      args: ReadonlyArray<string>,
    ): Effect.Effect<void, Broken | NoVerdict | SandboxUnavailable> =>
      Effect.gen(function* () {
        const outcome = yield* isolation.run(
          { argv: ["cmake", ...args], cwd: root, env: { CXX: "g++", LC_ALL: "C" }, writable: [root] },
          { maxOutputBytes: MAX_LOG_BYTES },
        )
        if (outcome.code === 0) return
        return yield* failedBuild(outcome, {
          reason: failure({ ending: Process.ending(outcome) }),
          output: (outcome.stderr.text || outcome.stdout.text).replaceAll(`${root}/`, ""),
        })
      })

    yield* Progress.step(say.building)
    yield* cmake(say.doesNotConfigure, ["-S.", "-Bbuild", "-GUnix Makefiles", "-DCMAKE_BUILD_TYPE=Release"])
    yield* cmake(say.doesNotCompile, ["--build", "build", "--target", recipe.target ?? "all", "-j4"])
    return yield* listProject(root)
  })

export const requireBuilt = (project: Project, name: string): Effect.Effect<void, Broken> =>
  project.files.has(join(project.root, name)) ? Effect.void : new Broken({ reason: say.notBuilt({ name }) })

/** The content of a file that the build had to make, such as `build/libnn.a`. */
export const artifact = (project: Project, name: string): Effect.Effect<Buffer, Broken | NoVerdict> =>
  Effect.zipRight(
    requireBuilt(project, name),
    Storage.readBytes(join(project.root, name), { maxBytes: 512 * 1024 * 1024 }).pipe(blameSubmission),
  )
