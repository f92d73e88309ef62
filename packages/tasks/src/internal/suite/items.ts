/** Finds what becomes a task in a benchmark's repository. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { minimatch } from "minimatch"
import { basename, join } from "node:path"
import { promisify } from "node:util"
import { gunzip } from "node:zlib"
import type { Folders, Records } from "./file.ts"
import { fill, type Values } from "./placeholders.ts"

const MAX_RECORDS_BYTES = 256 * 1024 * 1024
export const MAX_TEXT_BYTES = 1024 * 1024

export interface Item {
  readonly name: string
  readonly values: Values
  /** The files that the task takes as they are. */
  readonly copies: ReadonlyArray<{ readonly from: string; readonly to: string }>
}

const Fields = Schema.parseJson(Schema.Record({ key: Schema.String, value: Schema.Unknown }))

const fieldsIn = (text: string, place: string) =>
  Effect.mapError(Decoding.decode(Fields, text), (problem) => `${place} is no JSON object: ${problem}`)

const ofFolder = (folder: string, { fields: file, editable: patterns, copy }: Folders) =>
  Effect.gen(function* () {
    const paths = (yield* Tree.scan(folder)).filter(({ type }) => type === "file").map(({ path }) => path)
    const read = (path: string) =>
      paths.includes(path)
        ? Storage.readText(join(folder, path), { maxBytes: MAX_TEXT_BYTES })
        : Effect.succeed("")
    const fields = file === undefined ? {} : yield* fieldsIn(yield* read(file), join(basename(folder), file))
    const editable = yield* Effect.forEach(patterns, (pattern) => fill(pattern, { fields, read }))
    const placed = paths.flatMap((path) => {
      const rule = Object.entries(copy).find(([, globs]) => globs.some((glob) => minimatch(path, glob)))
      return rule === undefined ? [] : [{ path, place: rule[0] }]
    })
    const given = placed
      .filter(({ path, place }) => place === "workspace" && !editable.includes(path))
      .map(({ path }) => path)
    return {
      name: basename(folder),
      values: { fields: { ...fields, editable, given }, read },
      copies: placed.map(({ path, place }) => ({ from: join(folder, path), to: join(place, path) })),
    } satisfies Item
  })

export const inFolders = (tree: string, folders: Folders) =>
  Effect.flatMap(Tree.scan(join(tree, folders.path), { skip: (path) => /^\.|\//.test(path) }), (entries) =>
    Effect.forEach(
      entries.filter(({ type }) => type === "folder"),
      ({ path }) => ofFolder(join(tree, folders.path, path), folders),
    ),
  )

export const inRecords = (tree: string, { path, name }: Records) =>
  Effect.gen(function* () {
    const stored = yield* Storage.readBytes(join(tree, path), { maxBytes: MAX_RECORDS_BYTES })
    const bytes = path.endsWith(".gz")
      ? yield* Storage.attempt("unpack", path, () =>
          promisify(gunzip)(stored, { maxOutputLength: MAX_RECORDS_BYTES }),
        )
      : stored
    const lines = new TextDecoder().decode(bytes).split("\n")
    return yield* Effect.forEach(
      [...lines.entries()].filter(([, line]) => line.trim() !== ""),
      ([index, line]) =>
        Effect.gen(function* () {
          const fields = yield* fieldsIn(line, `line ${index + 1} of ${path}`)
          const values = { fields, read: () => Effect.succeed("") }
          return { name: basename(yield* fill(`{{${name}}}`, values)), values, copies: [] } satisfies Item
        }),
    )
  })
