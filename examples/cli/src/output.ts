/** Files that the user asked for. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Paths from "eval-guard/Paths"
import { StorageError } from "eval-guard/Storage"
import { dirname } from "node:path"

/** Writes a file, or a device, with the user's usual permissions, and returns its absolute path. */
export const writeOutput = (file: string, content: string): Effect.Effect<string, StorageError, FileSystem> =>
  Effect.gen(function* () {
    const [files, path] = [yield* FileSystem, Paths.absolute(file)]
    yield* Effect.all([
      files.makeDirectory(dirname(path), { recursive: true }),
      files.writeFileString(path, content),
    ]).pipe(Effect.mapError(({ cause }) => StorageError.of("write", path, cause)))
    return path
  })
