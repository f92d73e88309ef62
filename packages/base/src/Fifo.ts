/** Named pipes in a folder that a sandbox can write to. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import koffi from "koffi"
import { closeSync, constants, fstatSync, openSync } from "node:fs"
import { Socket } from "node:net"
import { describeErrno } from "./Errno.ts"
import * as Storage from "./Storage.ts"

const mkfifo: (path: string, mode: number) => number = koffi.load(null).func("int mkfifo(const char*, int)")

export const make = (path: string): Effect.Effect<void, Storage.StorageError> =>
  Storage.attempt("create", path, async () => {
    if (mkfifo(path, 0o600) !== 0) throw new Error(describeErrno(koffi.errno()).reason)
  })

/** With `listen` the stream does not end when the writers have gone. */
const MODES = { read: constants.O_RDONLY, write: constants.O_WRONLY, listen: constants.O_RDWR }

/** Opens one end without blocking. A link, or anything but a pipe, is refused. */
export const open = (
  path: string,
  mode: keyof typeof MODES,
): Effect.Effect<Socket, Storage.StorageError, Scope.Scope> =>
  Effect.acquireRelease(
    Storage.attempt("open", path, async () => {
      const fd = openSync(path, MODES[mode] | constants.O_NONBLOCK | constants.O_NOFOLLOW)
      if (!fstatSync(fd).isFIFO()) {
        closeSync(fd)
        throw new Error("it is no pipe")
      }
      return new Socket({ fd, readable: mode !== "write", writable: mode === "write" }).on("error", () => {})
    }),
    (socket) => Effect.sync(() => socket.destroy()),
  )
