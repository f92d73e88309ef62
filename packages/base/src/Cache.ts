/** Folders that are costly to make and the same every time. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { Locations } from "./Locations.ts"
import * as Lock from "./Lock.ts"
import * as Storage from "./Storage.ts"

/** Beside each entry is a file with this ending. Its users share a lock on it, and its time is that of the last use. */
export const USED = ".used"

/** Keeps pruning from an entry until the scope closes, and says whether it is there. A read-only cache still serves. */
export const use = (path: string): Effect.Effect<boolean, never, Scope.Scope> =>
  Lock.hold(path + USED, "shared").pipe(
    Effect.zipRight(Effect.tryPromise(() => fs.writeFile(path + USED, ""))),
    Effect.when(() => existsSync(path)),
    Effect.ignore,
    Effect.map(() => existsSync(path)),
  )

/**
 * Gives the folder `key` in the cache for as long as the scope is open, and has `fill` make it if it is absent. It
 * appears whole or not at all, and of several processes one fills it while the others wait. The key must name all that
 * the content depends on.
 */
export const folder = <E, R>(
  key: string,
  fill: (emptyFolder: string) => Effect.Effect<void, E, R>,
): Effect.Effect<string, E | Storage.StorageError, R | Scope.Scope> =>
  Effect.gen(function* () {
    const path = join((yield* Locations).cache, key)
    const make = Effect.gen(function* () {
      yield* Lock.acquire(`${path}.lock`)
      if (existsSync(path)) return
      const draft = `${path}.draft`
      yield* Storage.remove(draft)
      yield* Effect.acquireRelease(Storage.makeFolder(draft), () => Effect.ignore(Storage.remove(draft)))
      yield* fill(draft)
      yield* Storage.attempt("write", path, () => fs.rename(draft, path))
    })
    while (!(yield* use(path))) yield* Effect.scoped(make)
    return path
  })
