/** Which files and links differ between two trees. */
import * as Effect from "effect/Effect"
import { real } from "./Paths.ts"
import type { StorageError } from "./Storage.ts"
import * as Tree from "./Tree.ts"

export type Leaf = Exclude<Tree.Entry, { readonly type: "folder" }> & {
  /** The hash of a file's content, or a link's target. */
  readonly identity: string
  readonly location: string
}

export type Leaves = ReadonlyMap<string, Leaf>

/** Gives the files and links of a tree by their paths. Only those that are `wanted` are read. */
export const leavesOf = (
  root: string,
  options: Tree.Options,
  wanted: (path: string) => boolean = () => true,
): Effect.Effect<Leaves, StorageError> =>
  Effect.gen(function* () {
    const [leaves, realRoot] = [new Map<string, Leaf>(), real(root)]
    const entries = (yield* Tree.scan(root, options)).filter(
      ({ type, path }) => type !== "folder" && wanted(path),
    )
    yield* Tree.eachHashed(root, entries, (entry, digest) => {
      if (entry.type === "folder") return
      const identity = entry.type === "link" ? `-> ${entry.target}` : digest
      leaves.set(entry.path, { ...entry, identity, location: `${realRoot}/${entry.path}` })
    })
    return leaves
  })

export const isExecutable = (leaf: Leaf | undefined): boolean => leaf?.type === "file" && leaf.executable

/** Lists the paths that were added, removed or changed. */
export const between = (before: Leaves, after: Leaves): ReadonlyArray<string> =>
  [...new Set([...after.keys(), ...before.keys()])].filter(
    (path) =>
      before.get(path)?.identity !== after.get(path)?.identity ||
      isExecutable(before.get(path)) !== isExecutable(after.get(path)),
  )
