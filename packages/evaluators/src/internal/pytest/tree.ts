/** The tree that the tests run in: the task's, with nothing of the agent's but the code in the graded folder. */
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as fs from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { Broken, CannotGrade } from "../../Kind.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"
import { lineage, reserve } from "./reserved.ts"

const MAX_SOURCE_BYTES = 64 * 1024 * 1024

/** What goes into a tree. It is worked out from the task alone. */
export interface Recipe {
  readonly gradedFolder: string
  /** Whether this path of the graded folder is not taken from the submission, nor anything beneath it. */
  readonly isLeftOut: (path: string) => boolean
  /** Folders of the task, each with the paths to copy from it, in the order in which they are laid. */
  readonly layers: ReadonlyArray<{ readonly root: string; readonly paths: ReadonlySet<string> }>
  /** The tests, with their helpers, data and configuration. */
  readonly testFiles: ReadonlyArray<string>
}

const scanned = (root: string, skip: (path: string) => boolean = () => false) =>
  Effect.map(Tree.scan(root, { skip: (path) => Tree.isBytecode(path) || skip(path) }), (entries) => ({
    root,
    entries,
  }))

export const recipeFor = (
  task: Task,
  repository: { readonly start: string; readonly reference: string },
  options: Options,
  suite: { readonly files: ReadonlyArray<string>; readonly isExtended: boolean },
): Effect.Effect<Recipe, CannotGrade | Storage.StorageError> =>
  Effect.gen(function* () {
    const { graded_folder: gradedFolder, hidden_files } = options
    const ofTask = (name: string) => Effect.forEach(TaskFiles.versions(task, name), (root) => scanned(root))
    const start = yield* scanned(repository.start)
    const workspace = yield* ofTask("workspace")
    const hidden = yield* scanned(
      repository.reference,
      (path) => !hidden_files.some((name) => isWithin(path, name) || isWithin(name, path)),
    )
    const overlay = suite.isExtended ? yield* ofTask("tests/extended") : []

    const lost = hidden_files.find((name) => hidden.entries.every(({ path }) => path !== name))
    if (lost !== undefined) return yield* new CannotGrade({ reason: say.hiddenFileMissing({ path: lost }) })
    const roots = new Map(
      [start, ...workspace, hidden, ...overlay].flatMap(({ root, entries }) =>
        entries.flatMap(({ type, path }) => (type === "folder" ? [] : [[path, root] as const])),
      ),
    )
    // A listed file may lie behind a link of the repository.
    const absent = suite.files.find((file) => !lineage(file).some((path) => roots.has(path)))
    const missing = suite.isExtended ? say.extendedFileMissing : say.testFileMissing
    if (absent !== undefined) return yield* new CannotGrade({ reason: missing({ path: absent }) })

    const read = (path: string): Effect.Effect<string, Storage.StorageError> =>
      Storage.readBytes(join(roots.get(path) ?? start.root, path), { maxBytes: MAX_SOURCE_BYTES }).pipe(
        Storage.optional,
        Effect.map(Option.match({ onNone: () => "", onSome: (bytes) => bytes.toString() })),
      )
    const reserved = yield* reserve({ files: [...roots.keys()], listed: suite.files, read }, options)
    const isReserved = (path: string): boolean => lineage(path).some(reserved.has)
    const inStart = new Set(start.entries.map(({ path }) => path))
    const layer = ({ root, entries }: typeof start, isUsed: (path: string) => boolean) => ({
      root,
      paths: new Set(entries.flatMap(({ path }) => (isUsed(path) ? lineage(path) : []))),
    })
    // The agent may be shown other tests than those that count, but it has the same configuration.
    const isFromWorkspace = (path: string): boolean =>
      isWithin(path, gradedFolder) ? isReserved(path) : reserved.steers(path) || !inStart.has(path)
    return {
      gradedFolder,
      isLeftOut: (path) => Tree.isBytecode(path) || reserved.has(path),
      layers: [
        layer(start, (path) => !isWithin(path, gradedFolder) || isReserved(path)),
        ...workspace.map((each) => layer(each, isFromWorkspace)),
        ...[hidden, ...overlay].map((each) => layer(each, () => true)),
      ],
      testFiles: [...roots.keys()].filter(isReserved),
    }
  })

const LEADS_NOWHERE = ["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]

/** Resolves a path off the event loop, since a chain of links can take long. */
const destination = (path: string): Effect.Effect<string | undefined, Storage.StorageError> =>
  Effect.catchIf(
    Storage.attempt("read", path, () => fs.realpath(path)),
    ({ code }) => LEADS_NOWHERE.includes(code ?? ""),
    () => Effect.succeed(undefined),
  )

export const checkGradedFolder = (
  submission: string,
  { gradedFolder: name, isLeftOut }: Recipe,
): Effect.Effect<void, Broken | Storage.StorageError> =>
  Effect.gen(function* () {
    const folder = join(submission, name)
    // With the slash, a file leads nowhere.
    if ((yield* destination(`${folder}/`)) !== folder)
      return yield* new Broken({ reason: say.noGradedFolder({ name }) })
    for (const entry of yield* Tree.scan(folder, { skip: (path) => isLeftOut(join(name, path)) })) {
      if (entry.type !== "link") continue
      const link = join(folder, entry.path)
      // The target is checked as spelt, for a dangling link, and as resolved, for a chain of links.
      const ends = [resolve(dirname(link), entry.target), (yield* destination(link)) ?? folder]
      if (!ends.every((end) => isWithin(end, folder)))
        return yield* new Broken({ reason: say.outwardLink({ link: join(name, entry.path), name }) })
    }
  })

/** The task's files go in last. Their folders replace any link of the submission that is in their way. */
export const assemble = (
  tree: string,
  submission: string,
  { gradedFolder, isLeftOut, layers }: Recipe,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    yield* Tree.copy(join(submission, gradedFolder), join(tree, gradedFolder), {
      skip: (path) => isLeftOut(join(gradedFolder, path)),
    })
    for (const { root, paths } of layers) yield* Tree.copy(root, tree, { skip: (path) => !paths.has(path) })
  })
