/** Recreates the files that an agent started from, to compare its work with. */
import { Progress } from "@eval-guard/base/Progress"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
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
