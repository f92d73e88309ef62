/** Writes a tar.gz. Links stay as they are spelled, and a file that several runs share is written once. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { createReadStream, createWriteStream, lstatSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import { pipeline } from "node:stream/promises"
import { createGzip } from "node:zlib"
import { Header, type HeaderData, Pax } from "tar"

const BLOCK_BYTES = 512
/** A link to a smaller file would save next to nothing. */
const MIN_SHARED_BYTES = 1024

/** A folder's entries, and the place that they get in the archive. */
export interface Part extends Tree.Options {
  readonly folder: string
  readonly name: string
}

const padding = (size: number): Buffer => Buffer.alloc((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES)

const blockOf = (data: HeaderData): readonly [block: Buffer, needsMore: boolean] => {
  const block = Buffer.alloc(BLOCK_BYTES)
  return [block, new Header({ uid: 0, gid: 0, size: 0, ...data }).encode(block)]
}

const longName = (
  type: "NextFileHasLongPath" | "NextFileHasLongLinkpath",
  name: string,
): ReadonlyArray<Buffer> => {
  const bytes = Buffer.from(`${name}\0`)
  return [
    blockOf({ type, path: "././@LongLink", mode: 0o644, size: bytes.length })[0],
    bytes,
    padding(bytes.length),
  ]
}

const headerOf = (data: HeaderData): ReadonlyArray<Buffer> => {
  const [[block, needsMore], { path = "", linkpath }] = [blockOf(data), data]
  // The library's reader loses a name with a line break from a PAX record, but not from GNU's.
  if (`${path}${linkpath}`.includes("\n"))
    return [
      ...longName("NextFileHasLongPath", path),
      ...(linkpath ? longName("NextFileHasLongLinkpath", linkpath) : []),
      block,
    ]
  // A plain header has whole seconds, and build tools compare finer times.
  return needsMore || data.type === "File" ? [new Pax(data).encode(), block] : [block]
}

async function* blocksOf(
  parts: ReadonlyArray<readonly [Part, ReadonlyArray<Tree.Entry>]>,
): AsyncGenerator<Buffer> {
  const written = new Map<string, string>()
  for (const [{ folder, name }, entries] of parts) {
    if (name !== "") yield* headerOf({ type: "Directory", path: name, mode: 0o755, mtime: new Date() })
    for (const entry of entries) {
      const [file, path] = [join(folder, entry.path), join(name, entry.path)]
      const { mode, mtime, dev, ino } = lstatSync(file)
      const [common, first] = [{ path, mode: (mode & 0o777) | 0o600, mtime }, written.get(`${dev}/${ino}`)]
      if (entry.type === "folder") yield* headerOf({ ...common, type: "Directory" })
      else if (entry.type === "link")
        yield* headerOf({ ...common, type: "SymbolicLink", linkpath: entry.target })
      else if (first !== undefined) yield* headerOf({ ...common, type: "Link", linkpath: first })
      else {
        if (entry.size >= MIN_SHARED_BYTES) written.set(`${dev}/${ino}`, path)
        yield* headerOf({ ...common, type: "File", size: entry.size })
        if (entry.size > 0) yield* createReadStream(file, { end: entry.size - 1 })
        yield padding(entry.size)
      }
    }
  }
  yield Buffer.alloc(2 * BLOCK_BYTES)
}

/** The file appears whole or not at all. */
export const pack = (parts: ReadonlyArray<Part>, file: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const scanned = yield* Effect.forEach(parts, (part) =>
      Effect.zip(Effect.succeed(part), Tree.scan(part.folder, part)),
    )
    const draft = `${file}.${process.pid}.tmp`
    yield* Effect.addFinalizer(() => Effect.ignore(Storage.remove(draft)))
    yield* Effect.tryPromise({
      try: async (signal) => {
        await fs.mkdir(dirname(file), { recursive: true })
        await pipeline(blocksOf(scanned), createGzip(), createWriteStream(draft, { flush: true }), { signal })
        await fs.rename(draft, file)
      },
      catch: (error) => Storage.StorageError.of("write", file, error),
    })
  }).pipe(Effect.scoped)
