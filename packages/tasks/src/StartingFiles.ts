/** Recreates the files that an agent started from, to compare its work with. */
import { Progress } from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { stage } from "./internal/staging.ts"
import * as Materials from "./Materials.ts"
import type { InvalidTask, Task } from "./Task.ts"

/** Writes a task's starting files, without `.venv` and `data/`, and with a kit's archive also unpacked. */
export const write = (
  task: Task,
  sources: Sources | undefined,
  folder: string,
): Effect.Effect<void, InvalidTask | Materials.MaterialsError, Settings> =>
  Effect.gen(function* () {
    const sourceOnly = { ...task, python: undefined, dataset: undefined }
    yield* stage(sourceOnly, yield* Materials.obtain(sourceOnly, sources), {
      staged: folder,
      workspace: folder,
    })
    if (task.kit !== undefined) yield* Materials.unpackKit(folder)
  }).pipe(
    Effect.scoped,
    Effect.provideService(Progress, () => Effect.void),
  )

/** Writes all that an install would put into `workspace`, but into `folder`. */
export const writeWhole = (
  task: Task,
  materials: Materials.Materials,
  { folder, workspace }: { readonly folder: string; readonly workspace: string },
): Effect.Effect<void, InvalidTask | Materials.MaterialsError> =>
  Storage.makeFolder(folder).pipe(
    Effect.zipRight(stage(task, materials, { staged: folder, workspace })),
    Effect.provideService(Progress, () => Effect.void),
  )

/** Gives the task's own `workspace/`, if that is all there is to its starting files. */
export const plainFolder = ({ folders, repository, python, dataset, kit }: Task): string | undefined => {
  const folder = join(folders[0] ?? "", "workspace")
  return folders.length === 1 && !(repository ?? python ?? dataset ?? kit) && existsSync(folder)
    ? folder
    : undefined
}
