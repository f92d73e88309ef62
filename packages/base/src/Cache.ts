/** A cache of folders that are costly to make and come out the same every time. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { Locations } from "./Locations.ts"
import * as Lock from "./Lock.ts"
import * as Storage from "./Storage.ts"

/** The suffix of a file beside each entry. Users share a lock on it, and its mtime is the last use. */
export const USED = ".used"

/** Protects an entry from pruning until the scope closes, and says whether it exists. Works read-only. */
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

/** The suffix of an entry that is being removed. */
export const DOOMED = ".pruned"

/** Renames and then removes, so a crash leaves the item whole or out of sight. The rename may fail. */
export const discard = (path: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.ignore(Storage.attempt("remove", path, () => fs.rename(path, path + DOOMED))).pipe(
    Effect.zipRight(Effect.forEach([path + DOOMED, path], Storage.remove)),
  )

/** Removes an entry, unless it is in use. Says whether it is gone. */
export const evict = (path: string): Effect.Effect<boolean, Storage.StorageError> =>
  Effect.gen(function* () {
    if (!(yield* Lock.tryHold(path + USED, "exclusive")) || !(yield* Lock.tryAcquire(`${path}.lock`)))
      return false
    yield* Effect.zipRight(discard(path), Storage.remove(path + USED))
    return true
  }).pipe(Effect.scoped)
