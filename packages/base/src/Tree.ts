/** Folders that someone else wrote: links are never followed, and sizes are checked before any copying. */
import * as Effect from "effect/Effect"
import { createHash } from "node:crypto"
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  read,
  readlinkSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join, relative } from "node:path"
import { promisify } from "node:util"
import { errorCode, phraseError, refusal } from "./Errno.ts"
import { say } from "./internal/phrases.ts"
import { giveWay } from "./Pacing.ts"
import { isWithin, real } from "./Paths.ts"
import * as Storage from "./Storage.ts"

const MAX_ENTRIES = 100_000
const MAX_GIBIBYTES = 4
const CHUNK_BYTES = 1024 * 1024

/** Paths are relative to the tree. Sockets, FIFOs and devices are left out. */
export type Entry =
  | { readonly type: "folder"; readonly path: string }
  | { readonly type: "link"; readonly path: string; readonly target: string }
  | { readonly type: "file"; readonly path: string; readonly size: number; readonly executable: boolean }

export interface Options {
  /** Leaves out an entry, with all that is beneath it. */
  readonly skip?: ((path: string) => boolean) | undefined
}

export const isBytecode = (path: string): boolean => /(^|\/)__pycache__$|\.py[co]$/.test(path)

/** Says whether an error means that a program which is still at work has removed or replaced the entry. */
const hasGone = (error: unknown): boolean =>
  ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL"].includes(errorCode(error) ?? "")

const entryAt = (root: string, path: string): Entry | undefined => {
  try {
    const stats = lstatSync(join(root, path))
    if (stats.isDirectory()) return { type: "folder", path }
    if (stats.isFile())
      return { type: "file", path, size: stats.size, executable: (stats.mode & 0o100) !== 0 }
    return stats.isSymbolicLink() ? { type: "link", path, target: readlinkSync(join(root, path)) } : undefined
  } catch (error) {
    if (hasGone(error)) return undefined
    throw error
  }
}

/** Lists every entry, sorted, with each folder before its contents. */
export const scan = (
  root: string,
  { skip }: Options = {},
): Effect.Effect<ReadonlyArray<Entry>, Storage.StorageError> =>
  Storage.attempt("read", root, async () => {
    const entries: Array<Entry> = []
    let [names, bytes] = [0, 0]
    const namesIn = (folder: string): Promise<ReadonlyArray<string>> =>
      fs.readdir(join(root, folder)).catch((error: unknown) => {
        if (folder === "") throw error
        if (hasGone(error)) return []
        throw refusal(say.inFolder({ folder, reason: phraseError(error) }), errorCode(error))
      })
    const visit = async (folder: string): Promise<void> => {
      const found = await namesIn(folder)
      if ((names += found.length) > MAX_ENTRIES) throw refusal(say.tooManyEntries({ most: MAX_ENTRIES }))
      for (const name of found.toSorted()) {
        await giveWay()
        const path = folder === "" ? name : `${folder}/${name}`
        const entry = skip?.(path) ? undefined : entryAt(root, path)
        if (entry === undefined) continue
        entries.push(entry)
        if (entry.type === "file" && (bytes += entry.size) > MAX_GIBIBYTES * 1024 ** 3)
          throw refusal(say.treeTooLarge({ path, most: MAX_GIBIBYTES }))
        if (entry.type === "folder") await visit(path)
      }
    }
    await visit("")
    return entries
  })

/**
 * A running program could swap a folder on the way for a link, so the opened file's path is checked. The small
 * calls are synchronous: in a tree of source files, trips to the thread pool would take most of the time.
 */
const withFile = async <A>(path: string, use: (fd: number, stats: Stats) => Promise<A>): Promise<A> => {
  await giveWay()
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    const stats = fstatSync(fd)
    if (![path, `${path} (deleted)`].includes(readlinkSync(`/proc/self/fd/${fd}`)) || !stats.isFile())
      throw refusal(say.changedMeanwhile, "ENOENT")
    return await use(fd, stats)
  } finally {
    closeSync(fd)
  }
}

/** Each chunk is valid until the next. */
async function* chunksOf(fd: number, size: number): AsyncGenerator<readonly [Buffer, number]> {
  const buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES))
  for (let offset = 0; offset < size;) {
    const { bytesRead } = await promisify(read)(fd, buffer, 0, buffer.length, offset)
    if (bytesRead === 0) return
    yield [buffer.subarray(0, bytesRead), offset]
    offset += bytesRead
  }
}

/** The SHA-256 of a regular file, named by its real path. */
export const digestOf = (path: string): Promise<string> =>
  withFile(path, async (fd, { size }) => {
    const hash = createHash("sha256")
    for await (const [chunk] of chunksOf(fd, size)) hash.update(chunk)
    return hash.digest("hex")
  })

export const hashFile = (path: string): Effect.Effect<string, Storage.StorageError> =>
  Storage.attempt("read", path, () => digestOf(path))

export const isIncidental = (path: string): boolean => /(^|\/)(\.git|__pycache__)$/.test(path)

/** Hashes names, contents, link targets and executable bits. By default it skips `.git` and `__pycache__`. */
export const hash = (
  root: string,
  { skip = isIncidental }: Options = {},
): Effect.Effect<string, Storage.StorageError> =>
  Effect.gen(function* () {
    const [total, realRoot] = [createHash("sha256"), real(root)]
    for (const entry of yield* scan(root, { skip })) {
      const content = entry.type === "file" ? yield* hashFile(join(realRoot, entry.path)) : ""
      total.update(JSON.stringify([entry, content]))
      if (entry.type !== "file") yield* Effect.promise(giveWay)
    }
    return total.digest("hex")
  })

/** Keeps the holes of a sparse file, so that a file that cost its writer no space cannot fill the disk. */
const copySparse = async (fd: number, size: number, to: string): Promise<void> => {
  const [file, zeros] = [await fs.open(to, "wx"), Buffer.alloc(CHUNK_BYTES)]
  try {
    for await (const [chunk, offset] of chunksOf(fd, size)) {
      if (chunk.equals(zeros)) continue
      for (let done = 0; done < chunk.length;)
        done += (await file.write(chunk, done, null, offset + done)).bytesWritten
    }
    await file.truncate(size)
  } finally {
    await file.close()
  }
}

const copyFile = (from: string, to: string): Promise<void> =>
  withFile(from, async (fd, { mode, atime, mtime, size, blocks }) => {
    if (size - 512 * blocks > CHUNK_BYTES) await copySparse(fd, size, to)
    else await fs.copyFile(`/proc/self/fd/${fd}`, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE)
    chmodSync(to, (mode & 0o777) | 0o600)
    // The times are kept because build tools compare them.
    utimesSync(to, atime, mtime)
  })

const copyEntry = async (root: string, to: string, entry: Entry): Promise<void> => {
  const [source, destination] = [join(root, entry.path), join(to, entry.path)]
  await giveWay()
  const present = lstatSync(destination, { throwIfNoEntry: false })
  if (present?.isDirectory() && entry.type === "folder") return
  if (present !== undefined) await fs.rm(destination, { recursive: true })
  if (entry.type === "folder") {
    const { mode } = await fs.lstat(source).catch(() => ({ mode: 0o755 }))
    mkdirSync(destination)
    return chmodSync(destination, (mode & 0o777) | 0o700)
  }
  if (entry.type === "link") {
    const staysInside = isWithin(entry.target, root)
    return symlinkSync(
      staysInside ? relative(dirname(source), entry.target) || "." : entry.target,
      destination,
    )
  }
  return copyFile(source, destination).catch((error: unknown) => {
    if (!hasGone(error)) throw error
  })
}

/**
 * Makes a copy that its owner can write, on top of what `to` already holds. Absolute links that stay inside the
 * tree become relative.
 */
export const copy = (
  from: string,
  to: string,
  options?: Options,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const root = real(from)
    const entries = yield* scan(root, options)
    yield* Storage.makeFolder(to)
    for (const entry of entries)
      yield* Storage.attempt("copy", join(root, entry.path), () => copyEntry(root, to, entry))
  })
