/** A small task that validates, for an author to start from. */
import { ownPackage } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import { cp } from "node:fs/promises"
import { join } from "node:path"
import { WorkspaceNotEmpty } from "./Installer.ts"

/** Writes the task into an empty or absent folder, and gives that folder's absolute path. */
export const write = (path: string): Effect.Effect<string, WorkspaceNotEmpty | Storage.StorageError> =>
  Effect.gen(function* () {
    const folder = Paths.absolute(path)
    const entries = yield* Storage.list(folder)
    if (entries.length > 0) return yield* new WorkspaceNotEmpty({ workspace: folder, entries })
    yield* Storage.attempt("write", folder, () =>
      cp(join(ownPackage.root, "packages", "tasks", "starter"), Paths.real(folder), { recursive: true }),
    )
    return folder
  })
