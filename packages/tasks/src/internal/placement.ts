/**
 * Moves a prepared tree into a workspace in a way that can be taken back, even after a crash.
 *
 * A journal lists everything before anything is placed, and each file appears whole. So whatever matches the
 * journal is ours, and anything else is the user's and stays.
 */
import { errorCode } from "@eval-guard/base/Errno"
import { Locations } from "@eval-guard/base/Locations"
import { isWithin } from "@eval-guard/base/Paths"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { randomBytes } from "node:crypto"
import { copyFileSync, existsSync, linkSync, lstatSync, unlinkSync, utimesSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"

const Item = Schema.Struct({
  path: Schema.String,
  type: Schema.Literal("folder", "link", "file"),
  /** A file's hash, or a link's target. */
  content: Schema.String,
})
type Item = typeof Item.Type

const Journal = Schema.Struct({
  workspace: Schema.String,
  /** The workspace and those of its parents that did not exist, deepest first. */
  newFolders: Schema.Array(Schema.String),
  /** Where a file lies while it is being copied. */
  draft: Schema.String,
  items: Schema.Array(Item),
})
type Journal = typeof Journal.Type

const SMALL_BYTES = 128 * 1024
const ITEMS_IN_A_STEP = 100

const JOURNALS = "installing"
const document = Storage.document(Journal)

const missingFolders = (path: string): ReadonlyArray<string> =>
  existsSync(path) ? [] : [path, ...missingFolders(dirname(path))]

const itemsIn = (root: string): Effect.Effect<ReadonlyArray<Item>, Storage.StorageError> =>
  Effect.gen(function* () {
    const items: Array<Item> = []
    yield* Tree.eachHashed(root, yield* Tree.scan(root), (entry, digest) =>
      items.push({
        path: entry.path,
        type: entry.type,
        content: entry.type === "link" ? entry.target : digest,
      }),
    )
    return items
  })

// This uses a hard link, which unlike a rename cannot replace a file that the user has just put there.
const placeFile = async (source: string, draft: string, destination: string): Promise<void> => {
  const { size, mtime } = lstatSync(source)
  await (size < SMALL_BYTES ? copyFileSync : fs.copyFile)(source, draft, fs.constants.COPYFILE_FICLONE)
  // Stored runs share the files whose times agree. A time in the future would hide the agent's edits from a build tool.
  if (mtime.getTime() < Date.now()) utimesSync(draft, mtime, mtime)
  try {
    linkSync(draft, destination)
    unlinkSync(draft)
  } catch (error) {
    if (errorCode(error) !== "EPERM" || existsSync(destination)) throw error
    await fs.rename(draft, destination) // The file system has no hard links.
  }
}

const placeItem = (staged: string, { workspace, draft }: Journal, item: Item): Promise<void> => {
  const destination = join(workspace, item.path)
  if (item.type === "folder") return fs.mkdir(destination)
  if (item.type === "link") return fs.symlink(item.content, destination)
  return placeFile(join(staged, item.path), draft, destination)
}

const removeIfEmpty = (folder: string): Effect.Effect<void> =>
  Effect.ignore(Storage.attempt("remove", folder, () => fs.rmdir(folder)))

const takeBackItem = (workspace: string, item: Item): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const path = join(workspace, item.path)
    if (item.type === "folder") return yield* removeIfEmpty(path)
    const content =
      item.type === "file" ? Tree.hashFile(path) : Storage.attempt("read", path, () => fs.readlink(path))
    if (Option.contains(yield* Effect.option(content), item.content)) yield* Storage.remove(path)
  })

/** Undoes an unfinished placement, if there is one. The caller holds the workspace's lock. */
export const takeBack = (workspace: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const file = yield* Workspaces.stateFile(JOURNALS, workspace)
    const journal = Option.getOrUndefined(yield* document.read(file))
    if (journal === undefined) return
    if (isWithin(journal.draft, workspace)) yield* Storage.remove(journal.draft)
    for (const item of journal.items.toReversed()) yield* takeBackItem(workspace, item)
    yield* Effect.forEach(journal.newFolders, removeIfEmpty)
    yield* Workspaces.forget(workspace)
    yield* Storage.remove(file)
  })

/** Undoes the placements of processes that died. */
export const takeBackAbandoned: Effect.Effect<void> = Effect.gen(function* () {
  const folder = join((yield* Locations).state, JOURNALS)
  const names = yield* Effect.orElseSucceed(Storage.list(folder), () => [])
  for (const name of names.filter((candidate) => candidate.endsWith(".json"))) {
    yield* Effect.flatten(document.read(join(folder, name))).pipe(
      Effect.flatMap(({ workspace }) => Effect.zipRight(Workspaces.lock(workspace), takeBack(workspace))),
      Effect.scoped,
      Effect.catchTag("StorageError", (error) => Effect.logWarning(error.message)),
      Effect.ignore,
    )
  }
})

/** Places all of `staged` and remembers the installation, or leaves nothing. The caller holds the workspace's lock. */
export const place = (
  staged: string,
  installation: Workspaces.Installation,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const { workspace } = installation
    const file = yield* Workspaces.stateFile(JOURNALS, workspace)
    const journal: Journal = {
      workspace,
      newFolders: missingFolders(workspace),
      draft: join(workspace, `.eval-guard-${randomBytes(6).toString("hex")}`),
      items: yield* itemsIn(staged),
    }
    yield* document.write(file, journal)
    yield* Storage.attempt("create", workspace, () => fs.mkdir(workspace, { recursive: true }))
    for (let done = 0; done < journal.items.length; done += ITEMS_IN_A_STEP) {
      yield* Progress.advance((100 * done) / journal.items.length)
      yield* Storage.attemptEach(
        "write",
        journal.items.slice(done, done + ITEMS_IN_A_STEP),
        ({ path }) => join(workspace, path),
        (item) => placeItem(staged, journal, item),
      )
    }
    yield* Workspaces.remember(installation)
    yield* Storage.remove(file)
  }).pipe(Effect.onError(() => Effect.ignoreLogged(takeBack(installation.workspace))))
