/** Reads and copies single files of a tree that a running program may be changing. */
import { createHash, hash } from "node:crypto"
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  futimesSync,
  openSync,
  read,
  readlinkSync,
  readSync,
  type Stats,
  utimesSync,
  writeFileSync,
} from "node:fs"
import * as fs from "node:fs/promises"
import { promisify } from "node:util"
import { refusal } from "../Errno.ts"
import { say } from "./phrases.ts"

const CHUNK_BYTES = 1024 * 1024
/** Up to this size a file is handled synchronously, since trips to the thread pool would take most of the time. */
const SMALL_BYTES = 128 * 1024

const small = Buffer.allocUnsafe(SMALL_BYTES)

/** A running program could swap a folder on the way for a link, so the opened file's path is checked. */
const withFile = async <A>(path: string, use: (fd: number, stats: Stats) => A | Promise<A>): Promise<A> => {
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

/** The bytes are valid until the next call. */
const readSmall = (fd: number, size: number): Buffer => {
  let [length, more] = [0, 1]
  while (length < size && more > 0) length += more = readSync(fd, small, length, size - length, length)
  return small.subarray(0, length)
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
    if (size <= SMALL_BYTES) return hash("sha256", readSmall(fd, size))
    const total = createHash("sha256")
    for await (const [chunk] of chunksOf(fd, size)) total.update(chunk)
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

export interface Copied {
  readonly executable: boolean
  /** The size and hash of a small file. Those of a larger one must be read from the copy. */
  readonly content?: { readonly size: number; readonly digest: string }
}

/** The copy keeps the times, because build tools compare them. */
export const copyFile = (from: string, to: string): Promise<Copied> =>
  withFile(from, async (fd, { mode, atime, mtime, size, blocks }) => {
    const [permissions, executable] = [(mode & 0o777) | 0o600, (mode & 0o100) !== 0]
    if (size > SMALL_BYTES) {
      if (size - 512 * blocks > CHUNK_BYTES) await copySparse(fd, size, to)
      else await fs.copyFile(`/proc/self/fd/${fd}`, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE)
      chmodSync(to, permissions)
      utimesSync(to, atime, mtime)
      return { executable }
    }
    const [bytes, copy] = [readSmall(fd, size), openSync(to, "wx", 0o600)]
    try {
      writeFileSync(copy, bytes)
      fchmodSync(copy, permissions)
      futimesSync(copy, atime, mtime)
    } finally {
      closeSync(copy)
    }
    return { executable, content: { size: bytes.length, digest: hash("sha256", bytes) } }
  })
