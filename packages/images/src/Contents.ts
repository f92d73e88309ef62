/** Says what a saved layer changes in its image. Nothing is unpacked, and no link is followed. */
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { lstatSync, type Stats } from "node:fs"
import { basename, dirname, join } from "node:path"
import { list, type ReadEntry } from "tar"

export interface Change {
  readonly path: string
  readonly change: "modified" | "added" | "removed"
  readonly isExecutable: boolean
  readonly size: number
  readonly linkTarget: string | undefined
  /** A hard link has a target too. */
  readonly isLink: boolean
  /** The image's own file, on the host. */
  readonly original: string | undefined
  /** It is there only if it was asked for. */
  content?: Buffer
}

const lstat = Option.liftThrowable((path: string) => lstatSync(path, { throwIfNoEntry: false }))

/** Gives a function that finds a path in the topmost layer that has it. Most layers lack its folder. */
const finderIn = (layers: ReadonlyArray<string>) => {
  const holders = new Map([["/", layers.toReversed()]])
  const statusIn = (layer: string, path: string): Stats | undefined =>
    Option.getOrUndefined(lstat(join(layer, path)))
  const holdersOf = (folder: string): ReadonlyArray<string> => {
    const found =
      holders.get(folder) ??
      holdersOf(dirname(folder)).filter((layer) => statusIn(layer, folder)?.isDirectory())
    holders.set(folder, found)
    return found
  }
  return (path: string): string | undefined => {
    const layer = holdersOf(dirname(path)).find((each) => statusIn(each, path) !== undefined)
    return layer === undefined || statusIn(layer, path)?.isCharacterDevice() ? undefined : join(layer, path)
  }
}

const MAX_PATH = 4096

/** Lists all but the folders that the layer merely passes through. */
export const changesIn = (
  archive: string,
  layers: ReadonlyArray<string>,
  wantsContent: (change: Change) => boolean = () => false,
): Effect.Effect<ReadonlyArray<Change>, Storage.StorageError> =>
  Storage.attempt("read", archive, async () => {
    const [find, changes] = [finderIn(layers), new Array<Change>()]
    const onReadEntry = (entry: ReadEntry): void => {
      const [whole, name] = [join("/", entry.path), basename(entry.path)]
      if (entry.type === "Directory" || name === ".wh..wh..xattrs" || whole.length > MAX_PATH) return
      const isRemoval = name.startsWith(".wh.")
      const path = isRemoval
        ? join(dirname(whole), name === ".wh..wh..opq" ? "" : name.slice(".wh.".length))
        : whole
      const original = find(path)
      if (isRemoval && original === undefined) return
      const change: Change = {
        path,
        change: isRemoval ? "removed" : original === undefined ? "added" : "modified",
        isExecutable: ((entry.mode ?? 0) & 0o111) !== 0,
        size: entry.size,
        linkTarget: entry.linkpath || undefined,
        isLink: entry.type === "SymbolicLink",
        original,
      }
      changes.push(change)
      if (entry.type === "File" && wantsContent(change))
        void entry.concat().then(
          (content) => (change.content = content),
          () => {},
        )
    }
    await list({ file: archive, onReadEntry })
    await new Promise((resolve) => setImmediate(resolve))
    return changes
  })
