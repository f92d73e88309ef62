/** Reads a task's folder, and those of the tasks that it extends. */
import { ownPackage } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Toml from "@eval-guard/base/Toml"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Struct from "effect/Struct"
import { existsSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { say } from "./phrases.ts"

export const BUILT_IN = join(ownPackage.root, "packages", "tasks", "catalog")

const MAX_FILE_BYTES = 1024 * 1024

type Table = Readonly<Record<string, unknown>>

export interface Layers {
  /** The folders of the extended tasks, and last the task's own. */
  readonly folders: ReadonlyArray<string>
  readonly kind: string
  /** `task.toml` without the kind's table, which is `options`. */
  readonly common: Table
  readonly options: unknown
  readonly instruction: string | undefined
}

/** Reads a file whose name may be in any letter case, or gives undefined if there is none. */
export const readIfThere = (folder: string, name: string): Effect.Effect<string | undefined, Phrase> =>
  Effect.gen(function* () {
    const names = yield* Storage.list(folder)
    const found = names.includes(name) ? name : names.find((other) => other.toLowerCase() === name)
    return found && (yield* Storage.readText(join(folder, found), { maxBytes: MAX_FILE_BYTES }))
  }).pipe(Effect.mapError(({ because, reason }) => say.unreadableFile({ name, reason: because ?? reason })))

export const isTaskFolder = (folder: string): Effect.Effect<boolean> =>
  Storage.list(folder).pipe(
    Effect.map((names) => names.some((name) => name.toLowerCase() === "task.toml")),
    Effect.orElseSucceed(() => false),
  )

const isTable = (value: unknown): value is Table => Predicate.isRecord(value) && !(value instanceof Date)

const mergeTables = (base: Table, own: Table): Table => ({
  ...base,
  ...Object.fromEntries(Object.entries(own).map(([key, value]) => [key, merge(base[key], value)])),
})
const merge = (base: unknown, own: unknown): unknown =>
  isTable(base) && isTable(own) ? mergeTables(base, own) : own

const findBase = (
  folder: string,
  name: unknown,
  seen: ReadonlyArray<string>,
): Effect.Effect<string, Phrase> => {
  const candidates =
    typeof name === "string" && name !== "" ? [resolve(dirname(folder), name), join(BUILT_IN, name)] : []
  const base = candidates.map(Paths.real).find((path) => existsSync(path) && !seen.includes(path))
  return base === undefined
    ? Effect.fail(say.unknownBase({ name: JSON.stringify(name) }))
    : Effect.succeed(base)
}

export const readLayers = (
  folder: string,
  extendedBy: ReadonlyArray<string> = [],
): Effect.Effect<Layers, Phrase> =>
  Effect.gen(function* () {
    const text = yield* readIfThere(folder, "task.toml")
    if (text === undefined) return yield* Effect.fail(say.lacksFile({ name: "task.toml" }))
    const { extends: baseName, ...table } = yield* Effect.mapError(Toml.parse(text), (problem) =>
      say.inManifest({ problem }),
    )

    const seen = [...extendedBy, folder]
    const base =
      baseName === undefined
        ? undefined
        : yield* Effect.flatMap(findBase(folder, baseName, seen), (path) =>
            Effect.mapError(readLayers(path, seen), (problem) => say.invalidBase({ path, problem })),
          )
    const kind = typeof table["kind"] === "string" ? table["kind"] : (base?.kind ?? "script")
    const { [kind]: options = {}, ...common } = table
    const inherited = Struct.omit(base?.common ?? {}, "title", "description", "translations")
    return {
      folders: [...(base?.folders ?? []), folder],
      kind,
      common: mergeTables(inherited, common),
      options: merge(base?.options, options),
      instruction: (yield* readIfThere(folder, "instruction.md")) ?? base?.instruction,
    }
  })
