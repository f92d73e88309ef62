/**
 * Keeps a copy of what sandboxes get of /etc and /var. One mount shows all of it, and a secret that is written on the
 * host later cannot appear in it. The copy is made once for each state of the machine, and all processes of a user
 * share it.
 */
import { ownPackage } from "@eval-guard/base/Locations"
import { isWithin } from "@eval-guard/base/Paths"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import type { SystemFiles } from "../Sandbox.ts"
import { PACKAGE_LIST } from "./installed.ts"
import { namesIn, statusOf, textOf } from "./reading.ts"
import { type Entry, ESSENTIAL, ROOTS, scan, stampOf } from "./systemScan.ts"

export interface SystemView {
  readonly files: SystemFiles
  /** These are too large to copy, and hold nothing that is withheld. They are shown as they are. */
  readonly uncopied: ReadonlyArray<string>
  /** The few of `files` that a backend must show even if it knows no copy. */
  readonly essentials: ReadonlyArray<string>
}

/** No workspace can contain this folder, since none may contain /tmp. */
export const SHARED_FOLDER = `/tmp/eval-guard-${process.getuid?.() ?? 0}`

const MAX_COPIED = { bytes: 8 * 2 ** 20, files: 200 }
const DAY_MILLIS = 86_400_000

/** systemd removes what has lain in /tmp for ten days, so no copy is handed out for that long. */
const RENEWAL_MILLIS = 5 * DAY_MILLIS
const REMOVAL_MILLIS = 30 * DAY_MILLIS

/** A host that opens many sandboxes compares every file this often. In between, an edit is unseen but not leaked. */
const RECHECK_MILLIS = 5000

/** Each list is one string, since decoding a thousand small ones would slow every start. */
const Index = Schema.Struct({
  formatVersion: Schema.Literal(1),
  copy: Schema.String,
  watched: Schema.String,
  digest: Schema.String,
  paths: Schema.String,
  uncopied: Schema.String,
  links: Schema.String,
  originals: Schema.String,
  standIns: Schema.String,
})
type Index = typeof Index.Type
const decodeIndex = Schema.decodeOption(Schema.parseJson(Index))

const pack = (items: ReadonlyArray<string | number>): string => items.join("\0")
const unpack = (text: string): ReadonlyArray<string> => (text === "" ? [] : text.split("\0"))
const unpackPairs = <A>(text: string, make: (first: string, second: string) => A): ReadonlyArray<A> => {
  const items = unpack(text)
  return Array.from({ length: items.length / 2 }, (_, n) => make(items[2 * n] ?? "", items[2 * n + 1] ?? ""))
}

const hash = (items: ReadonlyArray<string | number>): string =>
  createHash("sha256").update(pack(items)).digest("hex").slice(0, 24)

const digestOf = (stamps: ReadonlyArray<number>): string =>
  hash([Math.floor(Date.now() / RENEWAL_MILLIS), ...stamps])

const digestNow = (paths: ReadonlyArray<string>): string =>
  digestOf(paths.map((path) => stampOf(statusOf(path))))

const flatten = (entry: Entry): ReadonlyArray<Entry> =>
  entry.type === "folder" ? [entry, ...entry.children.flatMap(flatten)] : [entry]

/** The largest pieces from which nothing is withheld. */
const wholePieces = (entry: Entry): ReadonlyArray<Entry> =>
  entry.type === "folder" && !entry.isWhole ? entry.children.flatMap(wholePieces) : [entry]

const isTooLarge = (piece: Entry): boolean => {
  const sizes = flatten(piece).flatMap((entry) => (entry.type === "file" ? [entry.status.size] : []))
  return sizes.length > MAX_COPIED.files || sizes.reduce((sum, size) => sum + size, 0) > MAX_COPIED.bytes
}

/** Writes the very bytes that were checked. Times are kept, since tools compare them with those of their caches. */
const write = (root: string, entry: Entry): void => {
  const path = root + entry.path
  if (entry.type === "link") return fs.symlinkSync(entry.target, path)
  if (entry.type === "folder") {
    fs.mkdirSync(path)
    return entry.children.forEach((child) => write(root, child))
  }
  fs.writeFileSync(path, entry.bytes ?? fs.readFileSync(entry.path), { mode: entry.status.mode & 0o755 })
  fs.utimesSync(path, new Date(), entry.status.mtime)
}

const removeOld = (folder: string): void => {
  for (const path of namesIn(folder).map((name) => join(folder, name))) {
    if (Date.now() - stampOf(statusOf(path)) > REMOVAL_MILLIS)
      fs.rmSync(path, { recursive: true, force: true })
  }
}

/** The copy and its index each appear whole. Of several processes that make the same copy, the first wins. */
const build = (folder: string, indexFile: string, excluded: ReadonlyArray<string>): Index => {
  const { entries, stamps, standIns } = scan(excluded)
  const pieces = entries.flatMap(wholePieces)
  const uncopied = pieces.filter(isTooLarge)
  const copied = pieces.filter((piece) => !uncopied.includes(piece))
  const digest = digestOf([...stamps.values()])
  const index: Index = {
    formatVersion: 1,
    copy: hash([digest, ...pieces.map(({ path }) => path)]),
    watched: pack([...stamps.keys()]),
    digest,
    paths: pack(copied.flatMap(({ type, path }) => (type === "link" ? [] : [path]))),
    uncopied: pack(uncopied.map(({ path }) => path)),
    links: pack(copied.flatMap((entry) => (entry.type === "link" ? [entry.path, entry.target] : []))),
    originals: pack(
      copied
        .flatMap(flatten)
        .flatMap((entry) => (entry.type === "file" ? [entry.path, stampOf(entry.status)] : [])),
    ),
    standIns: pack(standIns.flatMap(({ path, text }) => [path, text])),
  }
  const [draft, copy] = [fs.mkdtempSync(join(folder, "draft-")), join(folder, index.copy)]
  try {
    fs.mkdirSync(join(draft, "copy"))
    for (const piece of fs.existsSync(copy) ? [] : copied) {
      fs.mkdirSync(join(draft, "copy", dirname(piece.path)), { recursive: true })
      write(join(draft, "copy"), piece)
    }
    try {
      fs.renameSync(join(draft, "copy"), copy)
    } catch (error) {
      if (!fs.existsSync(copy)) throw error
    }
    fs.writeFileSync(join(draft, "index"), JSON.stringify(index))
    fs.renameSync(join(draft, "index"), indexFile)
  } finally {
    fs.rmSync(draft, { recursive: true, force: true })
  }
  removeOld(folder)
  return index
}

/** Another user could have made a folder of that name first. */
const claim = (folder: string): void => {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  const status = fs.lstatSync(folder)
  if (!status.isDirectory() || status.uid !== process.getuid?.() || (status.mode & 0o022) !== 0)
    throw new Error(`${folder} is not ours alone`)
}

const load = Option.liftThrowable((folder: string, excluded: ReadonlyArray<string>): SystemView => {
  claim(folder)
  // Another installation may decide by other rules.
  const indexFile = join(folder, `${hash([ownPackage.root, ownPackage.version, ...excluded])}.json`)
  const index = decodeIndex(textOf(indexFile)).pipe(
    Option.filter(
      ({ copy, watched, digest }) =>
        fs.existsSync(join(folder, copy)) && digestNow(unpack(watched)) === digest,
    ),
    Option.getOrElse(() => build(folder, indexFile, excluded)),
  )
  const [paths, links] = [unpack(index.paths), unpackPairs(index.links, (path, target) => ({ path, target }))]
  return {
    uncopied: unpack(index.uncopied),
    essentials: [...paths, ...links.map(({ path }) => path)].filter((path) => ESSENTIAL.test(path)),
    files: {
      copy: join(folder, index.copy),
      paths,
      links,
      originals: unpackPairs(index.originals, (path, stamp) => ({ path, changedAt: Number(stamp) })),
      standIns: unpackPairs(index.standIns, (path, text) => ({ path, text })),
    },
  }
})

/** In /var, the whole folder around a workspace or a hidden path is left out, since its neighbours are there too. */
const exclusionsFor = (paths: ReadonlyArray<string>): ReadonlyArray<string> => {
  const relevant = paths.filter((path) => ROOTS.some((root) => isWithin(path, root) || isWithin(root, path)))
  return [...new Set(relevant.map((path) => /^\/var\/\w+\/[^/]+/.exec(path)?.[0] ?? path))].toSorted()
}

const signsOf = ({ files, uncopied }: SystemView): string =>
  digestNow([...ROOTS, PACKAGE_LIST, files.copy, ...uncopied])

const recent = new Map<string, { readonly view: SystemView; readonly signs: string; readonly at: number }>()

/** Gives nothing if neither the shared folder nor the cache can be written. */
export const systemView = (cache: string, withheld: ReadonlyArray<string>): SystemView | undefined => {
  const excluded = exclusionsFor(withheld)
  const known = recent.get(pack(excluded))
  if (known && performance.now() - known.at < RECHECK_MILLIS && signsOf(known.view) === known.signs)
    return known.view
  const view = Option.getOrUndefined(
    Option.orElse(load(SHARED_FOLDER, excluded), () => load(join(cache, "system"), excluded)),
  )
  if (view !== undefined) recent.set(pack(excluded), { view, signs: signsOf(view), at: performance.now() })
  return view
}
