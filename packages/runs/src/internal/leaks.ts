/** Looks for traces of the hidden files and of the answer in a fresh workspace. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { join } from "node:path"

const MAX_FILE_BYTES = 8 * 1024 * 1024
/** Shorter files and lines, such as an empty `__init__.py` or `return None`, are equal by chance. */
const MIN_TELLING_BYTES = 16
/** A file gives an answer away when it has this share of the answer's lines. */
const TELLING_SHARE = 0.8

export interface Secret {
  readonly name: string
  readonly isIn: (content: Buffer, lines: () => ReadonlySet<string>) => boolean
}

const read = (path: string): Effect.Effect<Buffer> =>
  Effect.orElseSucceed(Storage.readBytes(path, { maxBytes: MAX_FILE_BYTES }), () => Buffer.alloc(0))

const filesIn = (root: string): Effect.Effect<ReadonlyArray<Tree.Entry>, Storage.StorageError> =>
  Effect.map(Storage.optional(Tree.scan(root)), (entries) =>
    Option.getOrElse(entries, () => []).filter(({ type }) => type === "file"),
  )

// A leading + or - is dropped, so that the lines of a patch count, whichever way round it is.
const linesOf = (content: Buffer): ReadonlySet<string> =>
  new Set(
    content
      .toString("latin1")
      .split("\n")
      .map((line) => line.replace(/^[+-]/, "").trim()),
  )

/** Files that must not be in the workspace, under any name. */
export const hiddenFiles = (
  root: string,
  names: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<Secret>> =>
  Effect.forEach(names, (name) =>
    Effect.map(read(join(root, name)), (secret) => ({
      name: `a copy of ${name}`,
      isIn: (content: Buffer) => secret.length >= MIN_TELLING_BYTES && secret.equals(content),
    })),
  )

export const hiddenFolder = (
  root: string,
  folder: string,
): Effect.Effect<ReadonlyArray<Secret>, Storage.StorageError> =>
  Effect.flatMap(filesIn(join(root, folder)), (files) =>
    hiddenFiles(
      root,
      files.map(({ path }) => join(folder, path)),
    ),
  )

/** For each file that the reference changed, the lines that it added. */
export const answers = (
  fresh: string,
  solved: string,
): Effect.Effect<ReadonlyArray<Secret>, Storage.StorageError> =>
  Effect.flatMap(filesIn(solved), (files) =>
    Effect.forEach(
      files,
      ({ path }) =>
        Effect.map(
          Effect.all([read(join(fresh, path)), read(join(solved, path))]),
          ([before, after]): ReadonlyArray<Secret> => {
            if (before.equals(after) || after.includes(0)) return []
            const known = linesOf(before)
            const added = [...linesOf(after)].filter(
              (line) => line.length >= MIN_TELLING_BYTES && !known.has(line),
            )
            const isIn: Secret["isIn"] = (_, lines) =>
              added.filter((line) => lines().has(line)).length >= TELLING_SHARE * added.length
            // A very short change is ignored, since one or two ordinary lines can appear anywhere.
            return added.join("").length < 3 * MIN_TELLING_BYTES
              ? []
              : [{ name: `the reference's changes to ${path}`, isIn }]
          },
        ),
      { concurrency: 8 },
    ),
  ).pipe(Effect.map((found) => found.flat()))

export const findLeaks = (
  workspace: string,
  secrets: ReadonlyArray<Secret>,
): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.gen(function* () {
    const inspect = ({ type, path }: Tree.Entry): Effect.Effect<ReadonlyArray<string>> => {
      if (type !== "file") return Effect.succeed([])
      return Effect.map(read(join(workspace, path)), (content) => {
        let lines: ReadonlySet<string> | undefined
        const found = secrets.filter(({ isIn }) => isIn(content, () => (lines ??= linesOf(content))))
        return found.map(({ name }) => `${path} holds ${name}`)
      })
    }
    return (yield* Effect.forEach(yield* Tree.scan(workspace), inspect, { concurrency: 8 })).flat()
  })
