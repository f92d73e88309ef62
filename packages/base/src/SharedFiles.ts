/**
 * Stores once the files that many trees have in common, as hard links, so that each stays a plain tree. The state folder's
 * `shared/` has one more link to each, by which the next tree finds it.
 */
import * as Effect from "effect/Effect"
import { hash, randomBytes } from "node:crypto"
import { chmodSync, linkSync, lstatSync, renameSync, rmSync, type Stats } from "node:fs"
import { join } from "node:path"
import { digestOf } from "./internal/files.ts"
import { Locations } from "./Locations.ts"
import * as Paths from "./Paths.ts"
import * as Storage from "./Storage.ts"
import * as Tree from "./Tree.ts"

const OWNER_WRITES = 0o200
/** ext4 allows 65,000. */
const MAX_LINKS = 60_000

const pool = Effect.map(Locations, ({ state }) => join(Paths.real(state), "shared"))

/** Build tools compare times, so files count as the same only if those agree too. */
const identityOf = ({ size, mode, mtime }: Stats): string =>
  `${size}/${mode | OWNER_WRITES}/${mtime.getTime()}`

const shareFile = async (file: string, stats: Stats, pooled: string, draft: string): Promise<void> => {
  const linkOver = (from: string, to: string): void => {
    linkSync(from, draft)
    renameSync(draft, to)
  }
  const found = lstatSync(pooled, { throwIfNoEntry: false })
  if (found === undefined) return linkOver(file, pooled)
  if (found.ino === stats.ino) return
  const isSame =
    identityOf(found) === identityOf(stats) && (await digestOf(pooled)) === (await digestOf(file))
  if (!isSame || found.nlink >= MAX_LINKS) return linkOver(file, pooled)
  // An edit in one tree would now change the others.
  if (found.mode & OWNER_WRITES) chmodSync(pooled, found.mode & 0o777 & ~OWNER_WRITES)
  linkOver(pooled, file)
}

/** Shares the files of a tree that were last changed before `time`. Where that cannot be done, they stay as they are. */
export const share = (tree: string, time: Date): Effect.Effect<void> =>
  Effect.gen(function* () {
    const [root, folder] = [Paths.real(tree), yield* pool]
    const [entries, draft] = [yield* Tree.scan(root), join(folder, `${randomBytes(8).toString("hex")}.tmp`)]
    yield* Storage.makeFolder(folder)
    const files = entries.filter((entry) => entry.type === "file" && entry.size > 0)
    yield* Storage.attemptEach(
      "share",
      files,
      () => root,
      async ({ path }) => {
        const stats = lstatSync(`${root}/${path}`)
        const key = hash("sha256", `${identityOf(stats)}/${path}`).slice(0, 24)
        if (stats.mtime < time) await shareFile(`${root}/${path}`, stats, `${folder}/${key}`, draft)
      },
    )
  }).pipe(Effect.ignore)

/** Removes the files that no tree has any more. */
export const sweep: Effect.Effect<void, Storage.StorageError> = Effect.gen(function* () {
  const folder = yield* pool
  const paths = (yield* Storage.list(folder)).map((name) => `${folder}/${name}`)
  yield* Storage.attemptEach("remove", paths, String, (path) => {
    if (lstatSync(path, { throwIfNoEntry: false })?.nlink === 1) rmSync(path, { force: true })
  })
})
