/** Files for tools that run in the host. They are opened from the sandbox's own root. */
import { describeErrno } from "@eval-guard/base/Errno"
import { FileFailed, FileRefused, type Location, type OpenMode } from "@eval-guard/core/Sandbox"
import * as Either from "effect/Either"
import { closeSync, fstatSync } from "node:fs"
import { constants } from "node:os"
import { relative } from "node:path"
import { type Area, areaAt } from "../HostPaths.ts"
import { cString, type Native } from "./native.ts"

const PATH_MAX = 4096
const NATIVE_MODES: Readonly<Record<OpenMode, number>> = { read: 0, write: 1, pin: 2 }

export interface View {
  readonly native: Native
  readonly root: number
  readonly areas: ReadonlyArray<Area>
}

const failed = (path: string, errno: number): Either.Either<never, FileFailed> =>
  Either.left(new FileFailed({ path, ...describeErrno(errno) }))

const resolve = ({ native, root }: View, path: string): Either.Either<string, FileFailed> => {
  if (path.includes("\0")) return failed(path, constants.errno.EINVAL)
  if (Buffer.byteLength(path) >= PATH_MAX) return failed(path, constants.errno.ENAMETOOLONG)
  const resolved = Buffer.allocUnsafe(PATH_MAX)
  const result = native.resolve(root, path, resolved)
  return result < 0 ? failed(path, result) : Either.right(cString(resolved))
}

const areaOf = (areas: ReadonlyArray<Area>, path: string): string | undefined => {
  const area = areaAt(areas, path)
  return area?.access === "writable" ? area.path : undefined
}

export const locate = (view: View, path: string): Either.Either<Location, FileFailed> =>
  Either.map(resolve(view, path), (target) => ({
    target,
    isRefused: areaOf(view.areas, target) === undefined,
  }))

/**
 * Resolving first only picks the folder to open beneath, and lets absolute links that stay inside work.
 * If a link is swapped in afterwards, the kernel refuses it.
 */
export const open = (
  view: View,
  path: string,
  mode: OpenMode,
): Either.Either<number, FileRefused | FileFailed> =>
  Either.flatMap(resolve(view, path), (target): Either.Either<number, FileRefused | FileFailed> => {
    const area = areaOf(view.areas, target)
    if (area === undefined) return Either.left(new FileRefused({ path, target }))
    const fd = view.native.openBeneath(view.root, area, relative(area, target) || ".", NATIVE_MODES[mode])
    if (fd === -constants.errno.EXDEV) return Either.left(new FileRefused({ path, target }))
    if (fd < 0) return failed(path, fd)

    const stats = fstatSync(fd)
    if (stats.isFile() || mode === "pin") return Either.right(fd)
    closeSync(fd)
    if (stats.isDirectory()) return failed(path, constants.errno.EISDIR)
    return Either.left(new FileFailed({ path, code: "EINVAL", reason: "it is not a regular file" }))
  })
