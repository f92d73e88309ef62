/**
 * The images in the cache. A name's entry lists its layers, and each layer is an entry of its own, so that images share
 * them and `prune` removes what has not been used.
 */
import * as Cache from "@eval-guard/base/Cache"
import * as Disk from "@eval-guard/base/Disk"
import { Locations } from "@eval-guard/base/Locations"
import * as Storage from "@eval-guard/base/Storage"
import { imagesOf, Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { createHash } from "node:crypto"
import { existsSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { Image, ImageError } from "../Image.ts"
import { filesOf } from "../Layers.ts"
import { parseReference } from "./reference.ts"

const MAX_LAYER_BYTES = 32 * 1024 ** 3

const document = Storage.document(Image)

const folderOf = (part: "names" | "layers"): Effect.Effect<string> =>
  Effect.map(Locations, ({ cache }) => join(cache, "images", part))

export const hashOf = (...parts: ReadonlyArray<unknown>): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex")

/** The files of a layer belong to this user's further ids, so another set of those needs another copy. */
const keyOf = (identity: string) =>
  Effect.map(Effect.flatMap(Sandbox, imagesOf), ({ ids }) => hashOf(identity, ids).slice(0, 32))

/** One layer may not take more than half of what is free. */
export const roomIn = (folder: string): Effect.Effect<number> =>
  Effect.map(Disk.freeBytes(folder), (free) => Math.min(MAX_LAYER_BYTES, Math.floor(free / 2)))

/** Gives a layer's files. `fill` makes them as `upper` in an empty folder, if the store lacks them. */
export const layer = <E, R>(identity: string, fill: (changes: string) => Effect.Effect<void, E, R>) => {
  // Overlayfs leaves a folder there that even its owner may not read.
  const fillAndTidy = (changes: string) =>
    Effect.zipRight(fill(changes), Storage.remove(join(changes, "work")))
  return Effect.flatMap(keyOf(identity), (key) =>
    Effect.map(Cache.folder(join("images", "layers", key), fillAndTidy), filesOf),
  )
}

const entryOf = (identity: string) =>
  Effect.zipWith(folderOf("names"), keyOf(identity), (names, key) => join(names, key))

/** Layers are stored by their keys, so that the cache can be moved. */
const readEntry = (entry: string): Effect.Effect<Option.Option<Image>> =>
  Effect.zipWith(
    Effect.orElseSucceed(document.read(join(entry, "image.json")), Option.none),
    folderOf("layers"),
    (found, layers) =>
      Option.map(found, (image) => ({
        ...image,
        layers: image.layers.map((key) => filesOf(join(layers, key))),
      })),
  )

/** Gives the image that was stored under this identity, if all of its layers are still there. */
export const find = (identity: string) =>
  Effect.gen(function* () {
    const entry = yield* entryOf(identity)
    const image = Option.getOrUndefined(yield* readEntry(entry))
    const isWhole =
      image !== undefined && (yield* Effect.every([entry, ...image.layers.map(dirname)], Cache.use))
    return isWhole ? image : undefined
  })

const entriesOf = (part: "names" | "layers"): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.flatMap(folderOf(part), (folder) =>
    Effect.map(Storage.list(folder), (names) =>
      names.filter((name) => !name.includes(".")).map((name) => join(folder, name)),
    ),
  )

const stored = Effect.flatMap(entriesOf("names"), (entries) =>
  Effect.map(
    Effect.forEach(entries, (entry) =>
      Effect.map(
        readEntry(entry),
        Option.map((image) => ({ entry, image })),
      ),
    ),
    (found) => found.flatMap(Option.toArray),
  ),
)

/** Once a name means another image, what was built from the earlier one is built anew. */
export const remember = (identity: string, image: Image) =>
  Effect.gen(function* () {
    const entry = yield* entryOf(identity)
    const earlier = Option.getOrUndefined(yield* readEntry(entry))?.digest
    if (earlier !== undefined && earlier !== image.digest)
      for (const built of (yield* stored).filter((each) => each.image.bases?.includes(earlier)))
        yield* Storage.remove(join(built.entry, "image.json"))
    yield* document.write(join(entry, "image.json"), {
      ...image,
      layers: image.layers.map((files) => basename(dirname(files))),
    })
    return yield* Effect.as(Cache.use(entry), image)
  })

export interface Listed {
  readonly name: string
  readonly digest: string
  readonly layers: number
  /** In ISO 8601. */
  readonly usedAt: string
}

export const list: Effect.Effect<ReadonlyArray<Listed>, Storage.StorageError> = Effect.map(stored, (all) =>
  all
    .filter(({ image }) => image.layers.every((files) => existsSync(files)))
    .map(({ entry, image: { name, digest, layers } }) => {
      const used = statSync(entry + Cache.USED, { throwIfNoEntry: false })?.mtime ?? new Date(0)
      return { name, digest, layers: layers.length, usedAt: used.toISOString() }
    })
    .toSorted((a, b) => a.name.localeCompare(b.name)),
)

/** Removes images by name or by the start of a digest, and then every layer that no image has and nobody uses. */
export const remove = (
  wanted: string,
): Effect.Effect<ReadonlyArray<string>, ImageError | Storage.StorageError> =>
  Effect.gen(function* () {
    const [names, hex] = [
      [wanted, Either.getOrUndefined(parseReference(wanted))?.name],
      wanted.replace(/^sha256:/, ""),
    ]
    const doomed = (yield* stored).filter(
      ({ image }) =>
        names.includes(image.name) || (hex.length >= 6 && image.digest.startsWith(`sha256:${hex}`)),
    )
    if (doomed.length === 0)
      return yield* new ImageError({
        message: `There is no image ${wanted}. \`eval-guard images\` lists them.`,
      })
    for (const { entry, image } of doomed)
      if (!(yield* Cache.evict(entry)))
        return yield* new ImageError({ message: `${image.name} is in use. Wait for that work to end.` })
    const needed = new Set((yield* stored).flatMap(({ image }) => image.layers.map(dirname)))
    yield* Effect.forEach(
      (yield* entriesOf("layers")).filter((entry) => !needed.has(entry)),
      Cache.evict,
    )
    return doomed.map(({ image }) => image.name)
  })

const RESERVED_BYTES = 256 * 1024 ** 2

/** Succeeds when the disk has only a reserve left, or half of what it had if that is less. */
export const diskNearlyFull = (folder: string): Effect.Effect<void> =>
  Effect.flatMap(Disk.freeBytes(folder), (start) =>
    Effect.repeat(Effect.delay(Disk.freeBytes(folder), "250 millis"), {
      until: (free) => free < Math.min(RESERVED_BYTES, start / 2),
    }),
  ).pipe(Effect.asVoid)
