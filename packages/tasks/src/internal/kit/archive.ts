/** `workspace.zip`: the part of a kit that the agent gets, adapted for Linux and for one timed session. */
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { unzipSync, type Zippable, zipSync } from "fflate"
import { constants } from "node:fs"
import { writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { SourceError } from "../../SourceError.ts"
import type { Task } from "../../Task.ts"
import * as TaskFiles from "../../TaskFiles.ts"
import type { Kit } from "../manifest.ts"
import { buildBaseline } from "./baseline.ts"
import { type Files, MAX_FILE_BYTES } from "./cache.ts"

export { COMPILER } from "./baseline.ts"

export const ARCHIVE = "workspace.zip"

const UNIX = 3

const read = (path: string): Effect.Effect<Buffer, Storage.StorageError> =>
  Storage.readBytes(path, { maxBytes: MAX_FILE_BYTES })

const isRelated = (a: string, b: string): boolean => `${a}/`.startsWith(`${b}/`) || b.startsWith(`${a}/`)

/** Edits a kit's file. A pattern with no match is only logged, since the prompt states the same changes. */
const edit = (folder: string, name: string, edits: ReadonlyArray<readonly [string, string]>) =>
  Effect.gen(function* () {
    let text = yield* Storage.readText(join(folder, name), { maxBytes: MAX_FILE_BYTES })
    for (const [source, replacement] of edits) {
      const pattern = new RegExp(source, "gmu")
      if (text.search(pattern) < 0) yield* Progress.log(`Nothing in ${name} matches ${source}`)
      text = text.replace(pattern, replacement)
    }
    yield* Storage.replace(join(folder, name), text)
  })

const zip = (folder: string, top: string): Effect.Effect<Uint8Array, Storage.StorageError> =>
  Effect.gen(function* () {
    const members: Zippable = {}
    for (const entry of yield* Tree.scan(folder)) {
      if (entry.type !== "file") continue
      const mode = constants.S_IFREG | (entry.executable ? 0o755 : 0o644)
      // A fixed date gives every agent the same bytes.
      const options = { os: UNIX, attrs: mode * 0x10000, mtime: "2020-01-01T00:00:00" }
      members[join(top, entry.path)] = [yield* read(join(folder, entry.path)), options]
    }
    return zipSync(members)
  })

/** Zips the kit's allowed files, its licence and its baseline, with the task's own `workspace/` on top. */
export const pack = (
  task: Task,
  kit: Kit,
  { root, folder }: Files,
  into: string,
): Effect.Effect<void, SourceError | Storage.StorageError> =>
  Effect.gen(function* () {
    const draft = yield* Scratch.folder
    yield* Tree.copy(folder, draft, {
      skip: (path) => Tree.isBytecode(path) || !kit.files.some((allowed) => isRelated(path, allowed)),
    })
    yield* Tree.copy(root, draft, { skip: (path) => !/^LICEN[CS]E/.test(path) })
    for (const [name, edits] of Object.entries(kit.edits ?? {})) yield* edit(draft, name, edits)
    if (kit.baseline) yield* buildBaseline(kit.baseline, folder, draft)
    yield* TaskFiles.copy(task, "workspace", draft)
    const archive = yield* zip(draft, "workspace")
    yield* Storage.attempt("write", ARCHIVE, () => writeFile(join(into, ARCHIVE), archive))
  }).pipe(Effect.scoped)

/** Unpacks the archive in place. It trusts the names, so use it only on what `pack` has just made. */
export const unpack = (workspace: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.flatMap(read(join(workspace, ARCHIVE)), (archive) =>
    Effect.forEach(
      Object.entries(unzipSync(archive)),
      ([name, content]) => Storage.replace(join(workspace, name), content),
      {
        discard: true,
      },
    ),
  )
