/** Builds a task's starting files in a scratch folder, so that no answer ever passes through a workspace. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { createReadStream, existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"
import unbzip2 from "unbzip2-stream"
import type { Materials } from "../Materials.ts"
import type { SourceError } from "../SourceError.ts"
import { InvalidTask, type Task } from "../Task.ts"
import * as TaskFiles from "../TaskFiles.ts"
import { isForTraining } from "./cifar/archive.ts"
import { pack } from "./kit/archive.ts"
import type { Repository } from "./manifest.ts"
import { say } from "./phrases.ts"
import { stageVenv } from "./venv.ts"

/** Empties the lines and keeps their numbers. Latin-1 passes every other byte through unchanged. */
const blankLines = async (path: string, ranges: ReadonlyArray<readonly [number, number]>): Promise<void> => {
  const lines = (await fs.readFile(path, "latin1")).split("\n")
  for (const [first, last] of ranges) lines.fill("", first - 1, last)
  await fs.writeFile(path, lines.join("\n"), "latin1")
}

/** The file gets the time of `original`, so that stored runs can share it. */
const unpack = async (archive: string, original: string): Promise<void> => {
  const [path, { mtime }] = [archive.replace(/\.bz2$/, ""), await fs.lstat(original)]
  const file = await fs.open(path, "wx")
  await pipeline(createReadStream(archive), unbzip2(), file.createWriteStream())
  await fs.utimes(path, mtime, mtime)
  await fs.rm(archive)
}

const stageRepository = (task: Task, repository: Repository, start: string, staged: string) =>
  Effect.gen(function* () {
    const invalid = (reason: Phrase): InvalidTask => InvalidTask.of(task.folder, reason)
    const { remove = [], blank = [], unpack: archives = [] } = repository
    const absent = [...remove, ...archives, ...blank.map(({ path }) => path)].find(
      (path) => !existsSync(join(start, path)),
    )
    if (absent !== undefined) return yield* invalid(say.repositoryLacks({ path: absent }))

    yield* Tree.copy(start, staged, { skip: (path) => remove.includes(path) || Tree.isBytecode(path) })
    for (const archive of archives)
      yield* Storage.attempt("unpack", archive, () => unpack(join(staged, archive), join(start, archive)))
    for (const { path, lines, sha256 } of blank) {
      yield* Storage.attempt("change", path, () => blankLines(join(staged, path), lines))
      const found = yield* Tree.hashFile(join(staged, path))
      if (found !== sha256) return yield* invalid(say.blankedDiffers({ path, found, sha256 }))
    }
  })

/** Writes the repository's tree, then the task's own `workspace/` on top, then `data/` and `.venv`. */
export const stage = (
  task: Task,
  { repository, python, dataset, kit }: Materials,
  { staged, workspace }: { readonly staged: string; readonly workspace: string },
): Effect.Effect<void, InvalidTask | SourceError | Storage.StorageError> =>
  Effect.gen(function* () {
    if (task.repository || task.python || task.kit) yield* Progress.step(say.preparing)
    if (task.repository && repository) yield* stageRepository(task, task.repository, repository.start, staged)
    yield* task.kit && kit ? pack(task, task.kit, kit, staged) : TaskFiles.copy(task, "workspace", staged)
    if (dataset)
      yield* Tree.copy(dataset.folder, join(staged, "data"), { skip: (name) => !isForTraining(name) })
    if (task.python && python) {
      yield* stageVenv(python.environment, { staged, workspace, importPath: task.python.import_path ?? "." })
    }
  })
