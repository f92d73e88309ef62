/** How much room a file system has left. */
import * as Effect from "effect/Effect"
import { statfs } from "node:fs/promises"

const FULL_BELOW_BYTES = 64 * 1024

/** Gives the free bytes where `path` lies: 0 if no file can be made there, and Infinity if the system does not say. */
export const freeBytes = (path: string): Effect.Effect<number> =>
  Effect.tryPromise(() => statfs(path)).pipe(
    Effect.map(({ blocks, bavail, bsize, files, ffree }) =>
      blocks === 0 ? Infinity : files > 0 && ffree === 0 ? 0 : bavail * bsize,
    ),
    Effect.orElseSucceed(() => Infinity),
  )

export const isFull = (path: string): Effect.Effect<boolean> =>
  Effect.map(freeBytes(path), (bytes) => bytes < FULL_BELOW_BYTES)
