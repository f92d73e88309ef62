/**
 * Other programs that share the folder treat `.download.lock` as held while it exists, so we do too. Ours is
 * also locked in the kernel, which proves whether the process that made it is still alive.
 */
import { errorCode } from "@eval-guard/base/Errno"
import * as Lock from "@eval-guard/base/Lock"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as fs from "node:fs/promises"
import { hostname } from "node:os"
import { SourceError } from "../../SourceError.ts"
import { say } from "../phrases.ts"

const signature = (): string => `eval-guard host=${hostname()} `

const isStillAt = async (path: string, file: fs.FileHandle): Promise<boolean> =>
  (await fs.stat(path).catch(() => undefined))?.ino === (await file.stat()).ino

const create = async (path: string): Promise<fs.FileHandle | undefined> => {
  const file = await fs.open(path, "wx").catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error
  })
  if (file === undefined) return undefined
  // The file is signed only once it is locked, so nobody can take it for abandoned.
  if (Lock.tryLock(file.fd)) await file.writeFile(`${signature()}pid=${process.pid}\n`).catch(() => {})
  return file
}

/** Removes the lock only if eval-guard made it on this machine and its holder has died. */
const removeIfAbandoned = async (path: string): Promise<void> => {
  const file = await fs.open(path, "r+").catch(() => undefined)
  if (file === undefined) return
  try {
    const isOurs = (await file.readFile("utf8")).startsWith(signature())
    if (isOurs && Lock.tryLock(file.fd) && (await isStillAt(path, file))) await fs.rm(path)
  } finally {
    await file.close()
  }
}

export const hold = (path: string): Effect.Effect<void, SourceError | Storage.StorageError, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.filterOrFail(
      Storage.attempt("lock", path, () => removeIfAbandoned(path).then(() => create(path))),
      (file) => file !== undefined,
      () => SourceError.of(say.cifarBusy, say.waitOrDelete({ path })),
    ),
    // If the user has deleted our lock file, the one there now is another process's and must stay.
    (file) =>
      Effect.promise(async () => {
        if (await isStillAt(path, file)) await fs.rm(path, { force: true })
        await file.close()
      }),
  ).pipe(Effect.asVoid)
