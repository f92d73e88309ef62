/** Private working folders that no crash leaves behind for long. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs/promises"
import { basename, join } from "node:path"
import { Locations } from "./Locations.ts"
import * as Lock from "./Lock.ts"
import * as Paths from "./Paths.ts"
import * as Storage from "./Storage.ts"

const MEMORY = "/dev/shm"

/** A folder in memory is named after one on disk, and is removed with it. */
const twinOf = (folder: string): string => join(MEMORY, `eval-guard-${basename(folder)}`)

const remove = (folder: string): Effect.Effect<void> =>
  Effect.forEach([twinOf(folder), folder], (path) => Effect.ignore(Storage.remove(path)), { discard: true })

const removeIfAbandoned = (folder: string): Effect.Effect<void> =>
  remove(folder).pipe(Effect.whenEffect(Lock.tryAcquire(`${folder}.lock`)), Effect.scoped, Effect.ignore)

const parentFolder = Effect.map(Locations, ({ state }) => join(Paths.real(state), "scratch"))

/** Removes the scratch folders of dead processes. */
export const sweep: Effect.Effect<void> = Effect.gen(function* () {
  const parent = yield* parentFolder
  const names = new Set((yield* Storage.list(parent)).map((name) => name.replace(/\.lock$/, "")))
  yield* Effect.forEach(names, (name) => removeIfAbandoned(join(parent, name)))
}).pipe(Effect.ignore)

const SWEEP_INTERVAL_MILLIS = 60_000
const sweptAt = new Map<string, number>()

/** An empty folder that is removed when the scope closes. Now and then, making one also sweeps. */
export const folder: Effect.Effect<string, Storage.StorageError, Scope.Scope> = Effect.gen(function* () {
  const parent = yield* parentFolder
  if (performance.now() - (sweptAt.get(parent) ?? -Infinity) > SWEEP_INTERVAL_MILLIS) {
    sweptAt.set(parent, performance.now())
    yield* sweep
  }
  const path = join(parent, randomBytes(6).toString("hex"))
  yield* Lock.acquire(`${path}.lock`)
  yield* Effect.acquireRelease(Storage.makeFolder(path), () => remove(path))
  return path
})

/** Makes a scratch folder in memory, for timed I/O. It falls back to disk if `bytes` would not fit. */
export const inMemory = (bytes: number): Effect.Effect<string, Storage.StorageError, Scope.Scope> =>
  Effect.flatMap(folder, (onDisk) =>
    Storage.attempt("create", twinOf(onDisk), async () => {
      const { bavail, bsize } = await fs.statfs(MEMORY)
      if (bavail * bsize < bytes) return onDisk
      await fs.mkdir(twinOf(onDisk), { mode: 0o700 })
      return Paths.real(twinOf(onDisk))
    }).pipe(Effect.orElseSucceed(() => onDisk)),
  )
