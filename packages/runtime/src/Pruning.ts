/** Finds what is old and not in use in the state and cache folders, and removes it. */
import { discard, DOOMED, USED } from "@eval-guard/base/Cache"
import { isId } from "@eval-guard/base/Ids"
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Scratch from "@eval-guard/base/Scratch"
import * as SharedFiles from "@eval-guard/base/SharedFiles"
import * as Storage from "@eval-guard/base/Storage"
import * as Batch from "@eval-guard/batches/Batch"
import * as Workspaces from "@eval-guard/core/Workspaces"
import * as Jobs from "@eval-guard/runs/Jobs"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { lstatSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, dirname, join } from "node:path"

export const KINDS = ["jobs", "runs", "workspaces", "sessions", "cache", "batches"] as const
export type Kind = (typeof KINDS)[number]

interface Item {
  readonly path: string
  /** The item stays while somebody holds this lock. */
  readonly lock: string
  /** A cache entry has this file as well, and stays while somebody shares the lock on it. */
  readonly used?: string
}

export interface Options {
  /** By default every kind is pruned. */
  readonly kinds?: ReadonlyArray<Kind>
  /** Only what has been unchanged and unused for so many days is removed. */
  readonly days: number
  /** Unless this is set, things are only counted. */
  readonly remove: boolean
}

export interface Tally {
  readonly kind: Kind
  readonly count: number
  readonly bytes: number
}

const DAY_MILLIS = 86_400_000
const CACHE_DEPTH = 3

const foldersIn = (parent: string, isOurs: (name: string) => boolean) =>
  Effect.map(Storage.list(parent), (names) => names.filter(isOurs).map((name) => join(parent, name)))

const cacheEntries = (folder: string, depth: number): Effect.Effect<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const paths: ReadonlyArray<string> = yield* Effect.orElseSucceed(
      foldersIn(folder, () => true),
      () => [],
    )
    const entries = paths.filter((path) => paths.includes(path + USED))
    const others = paths.filter(
      (path) =>
        depth > 1 && !entries.includes(path) && lstatSync(path, { throwIfNoEntry: false })?.isDirectory(),
    )
    return [...entries, ...(yield* Effect.forEach(others, (other) => cacheEntries(other, depth - 1))).flat()]
  })

/** Gives a test for the runs that no batch needs. If a batch's record is damaged, every run is kept. */
const spareRuns: Effect.Effect<(id: string) => boolean> = Batch.stored.pipe(
  Effect.flatMap(
    Effect.forEach(({ folder, hasPlan }) => (hasPlan ? Batch.runsOf(folder) : Effect.succeed([]))),
  ),
  Effect.map((lists) => new Set(lists.flat())),
  Effect.map((needed) => (id: string) => isId(id) && !needed.has(id)),
  Effect.catchAll(({ message }) =>
    Effect.as(Effect.logWarning(`All runs are kept. ${message}`), () => false),
  ),
)

const itemsOf = (kind: Kind): Effect.Effect<ReadonlyArray<Item>, Storage.StorageError> =>
  Effect.gen(function* () {
    const { state, cache } = yield* Locations
    const locked = (path: string): Item => ({ path, lock: `${path}.lock` })
    const parent = join(state, kind)
    switch (kind) {
      case "jobs":
        return (yield* foldersIn(parent, isId)).map((path) => ({ path, lock: Jobs.lockOf(path) }))
      case "runs":
        return (yield* foldersIn(parent, yield* spareRuns)).map(locked)
      case "batches":
        return (yield* Batch.stored).filter(({ hasPlan }) => !hasPlan).map(({ folder }) => locked(folder))
      case "workspaces":
        return (yield* foldersIn(parent, isId)).map((path) => ({
          path,
          lock: join(state, "runs", `${basename(path)}.lock`),
        }))
      case "sessions": {
        // Until a workspace is gone, its sessions are the evidence for its next evaluation.
        const needed = yield* Workspaces.allVisitors
        const all = yield* foldersIn(parent, (name) => /^[0-9a-f]{32}$/.test(name))
        return all.filter((path) => !needed.has(basename(path))).map(locked)
      }
      case "cache":
        return (yield* cacheEntries(cache, CACHE_DEPTH)).map((path) => ({
          ...locked(path),
          used: path + USED,
        }))
    }
  })

/** The latest time at which the item or one of its direct children was changed, or the item was used. */
const lastChange = ({ path, used = path }: Item): Effect.Effect<number> =>
  Effect.map(
    Effect.orElseSucceed(
      foldersIn(path, () => true),
      () => [],
    ),
    (children) =>
      [path, ...children, used].reduce(
        (latest, each) => Math.max(latest, lstatSync(each, { throwIfNoEntry: false })?.mtimeMs ?? 0),
        0,
      ),
  )

const sizeOf = async (path: string): Promise<number> => {
  const stats = await fs.lstat(path).catch(() => undefined)
  const names = stats?.isDirectory() ? await fs.readdir(path).catch(() => []) : []
  // Each run counts its part of a file that it shares. One link is that of `shared/`.
  let bytes = Math.round(((stats?.blocks ?? 0) * 512) / (stats?.isFile() ? Math.max(1, stats.nlink - 1) : 1))
  for (const name of names) bytes += await sizeOf(join(path, name))
  return bytes
}

const pruneKind = (kind: Kind, { days, remove }: Options): Effect.Effect<Tally, Storage.StorageError> =>
  Effect.gen(function* () {
    const items = yield* itemsOf(kind)
    const latest = (yield* Clock.currentTimeMillis) - days * DAY_MILLIS
    const prune = (item: Item) =>
      Effect.gen(function* () {
        if ((yield* lastChange(item)) > latest || (yield* Lock.isHeld(item.lock))) return Option.none()
        if (item.used !== undefined && !(yield* Lock.tryHold(item.used, "exclusive"))) return Option.none()
        const bytes = yield* Effect.promise(() => sizeOf(item.path))
        if (!remove) return Option.some(bytes)
        if (!(yield* Lock.tryAcquire(item.lock))) return Option.none()
        yield* discard(item.path)
        if (item.used !== undefined) yield* Storage.remove(item.used)
        return Option.some(bytes)
      }).pipe(Effect.scoped)
    for (const parent of remove ? new Set(items.map(({ path }) => dirname(path))) : [])
      yield* Effect.flatMap(
        foldersIn(parent, (name) => name.endsWith(DOOMED)),
        Effect.forEach(Storage.remove),
      )
    const sizes = (yield* Effect.forEach(items, prune)).flatMap(Option.toArray)
    if (remove && kind === "runs") yield* SharedFiles.sweep
    return { kind, count: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0) }
  })

export const prune = (options: Options): Effect.Effect<ReadonlyArray<Tally>, Storage.StorageError> =>
  Effect.gen(function* () {
    if (options.remove) yield* Scratch.sweep
    const pruneAndForget = (kind: Kind) =>
      Effect.zipLeft(pruneKind(kind, options), options.remove ? Workspaces.forgetAbsent : Effect.void)
    return yield* Effect.forEach(
      KINDS.filter((kind) => options.kinds?.includes(kind) ?? true),
      pruneAndForget,
    )
  })
