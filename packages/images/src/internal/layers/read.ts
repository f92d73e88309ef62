/** Puts a tar archive's entries into the root that this process is locked into. Devices are left out. */
import { Decompress } from "fzstd"
import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { Parser, type ReadEntry } from "tar"
import * as System from "./system.ts"
import { statusOf } from "./write.ts"

const ZSTD = Buffer.from([0x28, 0xb5, 0x2f, 0xfd])
const MAX_ATTRIBUTE_BYTES = 64 * 1024 * 1024

export interface Options {
  readonly maxBytes: number
  /** Where an entry of this name goes. */
  readonly placeOf: (name: string) => string
  /** In a layer, whiteouts count. Files that are added to a root leave its links to folders as they are. */
  readonly isLayer: boolean
  readonly keepsSetId: boolean
  readonly owner?: readonly [uid: number, gid: number] | undefined
  readonly mode?: number | undefined
}

/** An id that the container lacks stays root's. */
export const tryChown = (path: string, uid: number, gid: number): void => {
  try {
    fs.lchownSync(path, uid, gid)
  } catch (error) {
    if (!(error instanceof Error && "code" in error && error.code === "EINVAL")) throw error
  }
}

const restoreAttributes = (json: string, { placeOf }: Options): void => {
  const rows: unknown = JSON.parse(json)
  for (const row of Array.isArray(rows) ? rows : []) {
    const [path = "", name = "", value = ""] = Array.isArray(row) ? row.map(String) : []
    if (System.isKept(name)) System.setAttribute(placeOf(path), name, Buffer.from(value, "base64"))
  }
}

const makeTaker = (options: Options) => {
  const { placeOf, isLayer, keepsSetId, maxBytes } = options
  const folders: Array<readonly [string, Date]> = []
  let [entries, bytes] = [0, 0]

  const describe = (
    path: string,
    {
      type,
      uid = 0,
      gid = 0,
      mtime = new Date(0),
      ...entry
    }: Pick<ReadEntry, "type" | "uid" | "gid" | "mtime" | "mode">,
  ): void => {
    const mode = options.mode ?? entry.mode ?? 0o644
    tryChown(path, ...(options.owner ?? [uid, gid]))
    if (type !== "SymbolicLink")
      fs.chmodSync(path, keepsSetId || type === "Directory" ? mode : System.withoutSetId(mode))
    if (type === "Directory") folders.push([path, mtime])
    else fs.lutimesSync(path, mtime, mtime)
  }

  const takeMark = (entry: ReadEntry, path: string): void => {
    const [folder, name] = [dirname(path), basename(path)]
    const hidden = name.slice(System.WHITEOUT.length)
    if (name === System.ATTRIBUTES && entry.size < MAX_ATTRIBUTE_BYTES) {
      const chunks: Array<Buffer> = []
      entry
        .on("data", (chunk) => chunks.push(chunk))
        .on("end", () => restoreAttributes(Buffer.concat(chunks).toString(), options))
    } else if (!isLayer || ["", ".", ".."].includes(hidden)) return
    else if (name === System.OPAQUE)
      System.setAttribute(fs.realpathSync(folder), System.OPAQUE_ATTRIBUTE, Buffer.from("y"))
    // A whiteout hides only what lower layers have.
    else if (!hidden.startsWith(System.WHITEOUT) && statusOf(join(folder, hidden)) === undefined)
      System.makeWhiteout(join(folder, hidden))
  }

  const take = (entry: ReadEntry): void => {
    if (++entries > System.MAX_ENTRIES)
      throw new System.Refused(`it has more than ${System.MAX_ENTRIES} entries`)
    if ((bytes += entry.size) > maxBytes)
      throw new System.Refused(`with ${entry.path} it unpacks to more than ${maxBytes} bytes`)
    const [path, { type, linkpath = "" }] = [placeOf(entry.path), entry]
    if (path === "/") return
    fs.mkdirSync(dirname(path), { recursive: true })
    if (basename(path).startsWith(System.WHITEOUT)) return takeMark(entry, path)

    const present = statusOf(path)
    if (type === "Directory" && present?.isSymbolicLink() && !isLayer && fs.existsSync(`${path}/`)) return
    if (type === "Directory" && present?.isDirectory()) return describe(path, entry)
    if (present !== undefined) fs.rmSync(path, { recursive: true })
    if (type === "Link") return fs.linkSync(placeOf(linkpath), path)
    if (type === "Directory") fs.mkdirSync(path)
    else if (type === "SymbolicLink") fs.symlinkSync(linkpath, path)
    else if (type === "FIFO") System.makeFifo(path)
    else if (["File", "OldFile", "ContiguousFile"].includes(type)) {
      const fd = fs.openSync(path, "wx", 0o600)
      entry.on("data", (chunk) => fs.writeFileSync(fd, chunk))
      return void entry.on("end", () => {
        fs.closeSync(fd)
        describe(path, entry)
      })
    } else return
    describe(path, entry)
  }

  // Each new entry has changed the time of its folder.
  const finish = (): void =>
    folders.forEach(([path, time]) => statusOf(path) && fs.lutimesSync(path, time, time))
  return { take, finish }
}

/** The archive may be plain, gzip or zstd. */
export const readArchive = async (fd: number, options: Options): Promise<void> => {
  const { take, finish } = makeTaker(options)
  const parser = new Parser({
    maxDecompressionRatio: Infinity,
    onReadEntry: (entry) => {
      take(entry)
      entry.resume()
    },
  })
  const ended = new Promise((resolve, reject) => {
    parser.on("end", resolve).on("error", (error: Error) => reject(new System.Refused(error.message)))
    parser.on("warn", (code: string, message: string) => {
      // An archive with no entry is an empty layer.
      if (code !== "TAR_ENTRY_UNSUPPORTED" && message !== "Unrecognized archive format")
        reject(new System.Refused(message))
    })
  })
  let zstd: Decompress | undefined
  // Small pieces keep what one of them decompresses to small.
  for (let [chunk, position] = [Buffer.alloc(16 * 1024), 0]; ; chunk = Buffer.allocUnsafe(chunk.length)) {
    const part = chunk.subarray(0, fs.readSync(fd, chunk))
    if (position === 0 && part.subarray(0, ZSTD.length).equals(ZSTD))
      zstd = new Decompress((plain) => void parser.write(Buffer.from(plain)))
    position += part.length
    if (zstd !== undefined) zstd.push(part, part.length === 0)
    else if (part.length > 0) parser.write(part)
    if (part.length === 0) break
  }
  parser.end()
  await ended
  finish()
}
