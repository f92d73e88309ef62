/** Locks between processes. The kernel releases them when their holder dies, so none goes stale. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import koffi from "koffi"
import { closeSync, fstatSync, openSync, rmSync } from "node:fs"
import { constants } from "node:os"
import { dirname } from "node:path"
import { describeErrno } from "./Errno.ts"
import * as Storage from "./Storage.ts"

const MODES = { shared: 1, exclusive: 2 }
export type Mode = keyof typeof MODES

const LOCK_NB = 4
const flock: (fd: number, operation: number) => number = koffi.load(null).func("int flock(int, int)")

/** Locks an open file until it is closed. Returns false if somebody else holds a conflicting lock. */
export const tryLock = (fd: number, mode: Mode = "exclusive"): boolean => {
  if (flock(fd, MODES[mode] | LOCK_NB) === 0) return true
  const errno = koffi.errno()
  if (errno === constants.errno.EWOULDBLOCK) return false
  throw new Error(describeErrno(errno).reason)
}

/** Opens and locks a file and returns its descriptor, or undefined if somebody else holds the lock. */
const lockFile = (path: string, mode: Mode): number | undefined => {
  const fd = openSync(path, "a", 0o600)
  let isLocked = false
  try {
    isLocked = tryLock(fd, mode)
  } finally {
    if (!isLocked) closeSync(fd)
  }
  if (!isLocked) return undefined
  // The last holder may have removed the file between our open and our lock.
  if (fstatSync(fd).nlink > 0) return fd
  closeSync(fd)
  return lockFile(path, mode)
}

/** Holds the lock until the scope closes, or returns false at once if it cannot. The file stays. */
export const tryHold = (
  path: string,
  mode: Mode,
): Effect.Effect<boolean, Storage.StorageError, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.zipRight(
      Storage.makeFolder(dirname(path)),
      Storage.attempt("lock", path, async () => lockFile(path, mode)),
    ),
    (fd) => Effect.sync(() => fd !== undefined && closeSync(fd)),
  ).pipe(Effect.map((fd) => fd !== undefined))

/** Says whether the lock is held exclusively now. It creates no file, and never makes `tryAcquire` fail. */
export const isHeld = (path: string): Effect.Effect<boolean, Storage.StorageError> =>
  Storage.attempt("lock", path, async () => {
    const fd = openSync(path, "r")
    try {
      return !tryLock(fd, "shared")
    } finally {
      closeSync(fd)
    }
  }).pipe(Storage.optional, Effect.map(Option.contains(true)))

/** Holds the lock until the scope closes and then removes its file, or returns false if another has it. */
export const tryAcquire = (path: string): Effect.Effect<boolean, Storage.StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    // `isHeld` takes a shared lock for an instant, so only an exclusive holder is a reason to give up.
    while (!(yield* tryHold(path, "exclusive"))) {
      if (yield* isHeld(path)) return false
      yield* pause
    }
    yield* Effect.addFinalizer(() => Effect.ignore(Effect.try(() => rmSync(path))))
    return true
  }).pipe(Effect.uninterruptible)

/** A short wait for another process. It is a real timer, since that process is not on this one's `Clock`. */
export const pause: Effect.Effect<void> = Effect.promise(
  () => new Promise((resolve) => setTimeout(resolve, 25)),
)

/** Repeats `check`, with a short pause each time, until `isDone` accepts its result. */
export const poll = <A, E, R>(
  check: Effect.Effect<A, E, R>,
  isDone: (result: A) => boolean,
): Effect.Effect<A, E, R> =>
  Effect.flatMap(check, (result) =>
    isDone(result) ? Effect.succeed(result) : Effect.zipRight(pause, poll(check, isDone)),
  )

/** Waits until `tryAcquire` succeeds. */
export const acquire = (path: string): Effect.Effect<void, Storage.StorageError, Scope.Scope> =>
  poll(tryAcquire(path), Boolean)

/** Waits until `tryHold` succeeds. */
export const hold = (path: string, mode: Mode): Effect.Effect<void, Storage.StorageError, Scope.Scope> =>
  poll(tryHold(path, mode), Boolean)
