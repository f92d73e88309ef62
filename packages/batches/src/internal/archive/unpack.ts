/** Unpacks somebody else's tar.gz into an empty folder. Nothing is written outside it, or through a link. */
import * as Disk from "@eval-guard/base/Disk"
import { errorCode } from "@eval-guard/base/Errno"
import * as Storage from "@eval-guard/base/Storage"
import { bytes as spellBytes, count } from "@eval-guard/base/Text"
import * as Effect from "effect/Effect"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { Parser, type ReadEntry } from "tar"

const MAX_ENTRIES = 5_000_000
const MAX_BYTES = 64e9
const ENTRY_BYTES = 4096

const innerPath = (name: string): string => {
  const names = name.split("/").filter((each) => each !== "" && each !== ".")
  if (name.startsWith("/") || names.includes("..")) throw new Error(`${name} lies outside the archive`)
  return names.join("/") || "."
}

const makeTaker = (root: string, maxBytes: number, mayBeLink: (path: string) => boolean) => {
  const [folders, files] = [new Set(["."]), new Set<string>()]
  const leaves: Array<string> = []
  let [entries, bytes] = [0, 0]

  const spend = (size: number): void => {
    if (++entries > MAX_ENTRIES) throw new Error(`it has more than ${count(MAX_ENTRIES)} entries`)
    if ((bytes += size) > maxBytes) throw new Error(`it unpacks to more than ${spellBytes(maxBytes)}`)
  }
  /** Every folder on the way is one that was made here, since making one fails where anything else is. */
  const makeFolder = (path: string): void => {
    if (folders.has(path)) return
    makeFolder(dirname(path))
    spend(ENTRY_BYTES)
    fs.mkdirSync(join(root, path))
    folders.add(path)
  }

  const take = (entry: ReadEntry): void => {
    const [path, { type, linkpath = "", mode = 0o644, mtime = new Date(0) }] = [innerPath(entry.path), entry]
    if (type === "Directory") return makeFolder(path)
    makeFolder(dirname(path))
    leaves.push(path)
    spend(type === "Link" ? 0 : Math.max(entry.size, ENTRY_BYTES))
    if (type === "SymbolicLink" && mayBeLink(path)) return fs.symlinkSync(linkpath, join(root, path))
    if (type === "Link" && files.has(innerPath(linkpath)))
      fs.linkSync(join(root, innerPath(linkpath)), join(root, path))
    else if (type === "File" || type === "OldFile") {
      const fd = fs.openSync(join(root, path), "wx", (mode & 0o777) | 0o600)
      entry.on("data", (chunk) => fs.writeFileSync(fd, chunk))
      entry.on("end", () => {
        fs.futimesSync(fd, mtime, mtime)
        fs.closeSync(fd)
      })
    } else throw new Error(`${path} is of the type ${type}, which is not allowed there`)
    files.add(path)
  }
  return { take, leaves }
}

/** Gives the paths of the files and links. */
export const unpack = (
  file: string,
  root: string,
  mayBeLink: (path: string) => boolean,
): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.gen(function* () {
    const { take, leaves } = makeTaker(
      root,
      Math.min(MAX_BYTES, (yield* Disk.freeBytes(root)) / 2),
      mayBeLink,
    )
    const parser = new Parser({
      strict: true,
      maxDecompressionRatio: Infinity,
      onReadEntry: (entry) => {
        take(entry)
        entry.resume()
      },
    })
    parser.on("error", (error) => {
      throw /^(TAR|Z)_/.test(errorCode(error) ?? "")
        ? new Error("it is damaged, cut short, or no tar.gz")
        : error
    })
    parser.on("ignoredEntry", ({ path }: ReadEntry) => {
      throw new Error(`${path} is of an unknown type`)
    })
    // The parser works within `write`, so whatever goes wrong is thrown here.
    yield* Effect.tryPromise({
      try: async (signal) => {
        for await (const chunk of fs.createReadStream(file, { signal })) parser.write(chunk)
        parser.end()
      },
      catch: (error) => Storage.StorageError.of("unpack", file, error),
    })
    return leaves
  })
