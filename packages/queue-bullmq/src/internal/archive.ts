/** Packs a folder for a queue. Tar would not do: its readers rewrite links, and so change the hash. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { lstatSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { gunzip, gzip } from "node:zlib"

const MAX_MEBIBYTES = 256
const MAX_BYTES = MAX_MEBIBYTES * 1024 ** 2
const MAX_INDEX_BYTES = 64 * 1024 ** 2

/** The first line of an archive lists its entries. The files' contents follow in that order. */
const Index = Schema.parseJson(
  Schema.Array(
    Schema.Union(
      Schema.Struct({ type: Schema.Literal("folder"), path: InnerPath }),
      Schema.Struct({ type: Schema.Literal("link"), path: InnerPath, target: Schema.String }),
      Schema.Struct({
        type: Schema.Literal("file"),
        path: InnerPath,
        size: Schema.NonNegativeInt,
        executable: Schema.Boolean,
        modified: Schema.optional(Schema.DateFromNumber),
      }),
    ),
  ),
)

export const pack = (
  folder: string,
  options: Tree.Options = {},
): Effect.Effect<Buffer, Storage.StorageError> =>
  Effect.flatMap(Tree.scan(folder, options), (entries) =>
    Storage.attempt("send", folder, async () => {
      const files = entries.filter((entry) => entry.type === "file")
      if (files.reduce((bytes, { size }) => bytes + size, 0) > MAX_BYTES)
        throw new Error(`it is larger than ${MAX_MEBIBYTES} MiB`)
      // Build tools compare times, and so do the runs that share files.
      const index = entries.map((entry) => ({
        ...entry,
        modified: lstatSync(join(folder, entry.path)).mtime.getTime(),
      }))
      const parts = [Buffer.from(`${JSON.stringify(index)}\n`)]
      for (const { path } of files) parts.push(await fs.readFile(join(folder, path)))
      return promisify(gzip)(Buffer.concat(parts), { level: 1 })
    }),
  )

/** Unpacks into an empty folder. Whatever the archive says, nothing is written outside it or via a link. */
export const unpack = (
  archive: Buffer,
  folder: string,
  mayBeLink: (path: string) => boolean,
): Effect.Effect<void, Storage.StorageError> =>
  Storage.attempt("unpack into", folder, async () => {
    const bytes = await promisify(gunzip)(archive, { maxOutputLength: MAX_BYTES + MAX_INDEX_BYTES })
    let offset = bytes.indexOf("\n") + 1
    const folders = new Set(["."])
    for (const entry of Schema.decodeSync(Index)(bytes.toString("utf8", 0, offset))) {
      const path = join(folder, entry.path)
      if (!folders.has(dirname(entry.path)) || (entry.type === "link" && !mayBeLink(entry.path)))
        throw new Error(`${entry.path} is a link, or lies behind one`)
      if (entry.type === "folder") await fs.mkdir(path).then(() => folders.add(entry.path))
      else if (entry.type === "link") await fs.symlink(entry.target, path)
      else {
        const content = bytes.subarray(offset, (offset += entry.size))
        await fs.writeFile(path, content, { flag: "wx", mode: entry.executable ? 0o755 : 0o644 })
        if (entry.modified) await fs.utimes(path, entry.modified, entry.modified)
      }
    }
  })
