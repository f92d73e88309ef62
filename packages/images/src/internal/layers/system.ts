/** The calls that Node lacks, and the marks by which overlayfs and OCI archives say that something is gone. */
import koffi from "koffi"
import { constants } from "node:fs"
import { getSystemErrorName } from "node:util"

export const WHITEOUT = ".wh."
export const OPAQUE = ".wh..wh..opq"
/** The `tar` library cannot write extended attributes, so they follow as JSON in this last entry. */
export const ATTRIBUTES = ".wh..wh..xattrs"
export const OPAQUE_ATTRIBUTE = "user.overlay.opaque"

export const MAX_ENTRIES = 2_000_000

/** The archive or the layer is to blame. */
export class Refused extends Error {}

const libc = koffi.load(null)
const call = {
  chroot: libc.func("int chroot(const char *)"),
  // Before glibc 2.33 there is no function `mknod`.
  system: libc.func("long syscall(long, long, const char *, long, long)"),
  listAttributes: libc.func("long llistxattr(const char *, void *, size_t)"),
  getAttribute: libc.func("long lgetxattr(const char *, const char *, void *, size_t)"),
  setAttribute: libc.func("int lsetxattr(const char *, const char *, const void *, size_t, int)"),
}
const MKNODAT = process.arch === "arm64" ? 33 : 259
const CURRENT_FOLDER = -100

const checked = (name: string, result: unknown): void => {
  if (Number(result) >= 0) return
  const code = getSystemErrorName(-koffi.errno())
  throw Object.assign(new Error(`${name} failed with ${code}`), { code })
}

/** From here on, every path and every link stays within the folder. */
export const lockInto = (folder: string): void => {
  checked("chroot", call.chroot(folder))
  process.chdir("/")
}

export const makeWhiteout = (path: string): void =>
  checked("mknod", call.system(MKNODAT, CURRENT_FOLDER, path, constants.S_IFCHR, 0))

export const makeFifo = (path: string): void =>
  checked("mknod", call.system(MKNODAT, CURRENT_FOLDER, path, constants.S_IFIFO | 0o600, 0))

export const setAttribute = (path: string, name: string, value: Buffer): void =>
  checked("setxattr", call.setAttribute(path, name, value, value.length, 0))

const room = Buffer.alloc(64 * 1024)

export const attributesOf = (path: string): ReadonlyMap<string, Buffer> => {
  const filled = (length: unknown): Buffer => Buffer.from(room.subarray(0, Math.max(0, Number(length))))
  const names = filled(call.listAttributes(path, room, room.length))
    .toString()
    .split("\0")
    .filter(Boolean)
  return new Map(names.map((name) => [name, filled(call.getAttribute(path, name, room, room.length))]))
}

/** Access lists and the users' own attributes are kept. Those of overlayfs would let an archive steer the kernel. */
export const isKept = (name: string): boolean => /^(system\.posix_acl_|user\.(?!overlay\.))/.test(name)

export const withoutSetId = (mode: number): number => mode & 0o1777
