/** A suite is a folder of tasks: here, at a git commit, or made from a benchmark's repository by a suite's file. */
import { expecting } from "@eval-guard/base/Decoding"
import { ownPackage } from "@eval-guard/base/Locations"
import { redact } from "@eval-guard/base/Passwords"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import type { Sources } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { minimatch } from "minimatch"
import { createHash } from "node:crypto"
import { existsSync, statSync } from "node:fs"
import { basename, join } from "node:path"
import { isTaskFolder } from "./internal/layers.ts"
import { InvalidSuite } from "./internal/suite/file.ts"
import { foreignTree } from "./internal/suite/foreignTree.ts"
import { importSuite, readSuiteFile } from "./internal/suite/importer.ts"
import type { SourceError } from "./SourceError.ts"

export { InvalidSuite }

const SHIPPED = join(ownPackage.root, "packages", "tasks", "suites")
const MAX_DEPTH = 3
const AT_COMMIT = /^(?<url>.+)[#@](?<commit>[0-9a-f]{7,40})(?::(?<folder>.*))?$/i

export const Sample = expecting("a whole number above 0", Schema.Int.pipe(Schema.positive()))

export interface Selection {
  /** Patterns for the tasks' ids, with `*` and `?`. By default all tasks are included. */
  readonly include?: ReadonlyArray<string> | undefined
  readonly exclude?: ReadonlyArray<string> | undefined
  /** Takes so many of the rest. A larger sample with the same seed holds the smaller one. */
  readonly sample?: number | undefined
  readonly seed?: number | undefined
}

export interface Options extends Selection {
  readonly sources?: Sources | undefined
  /** Resolves a relative path. By default it starts from the current folder. */
  readonly locate?: (path: string) => string
}

export type SuiteError = InvalidSuite | SourceError | Storage.StorageError

const shippedNames = Effect.map(Storage.list(SHIPPED), (names) =>
  names.filter((name) => name.endsWith(".toml")).map((name) => basename(name, ".toml")),
)

/** The suites that come with eval-guard. Listing them fetches nothing. */
export const shipped: Effect.Effect<
  ReadonlyArray<{
    readonly name: string
    readonly description: string
    readonly needs: ReadonlyArray<string>
  }>,
  InvalidSuite | Storage.StorageError
> = Effect.flatMap(
  shippedNames,
  Effect.forEach((name) =>
    Effect.map(readSuiteFile(join(SHIPPED, `${name}.toml`)), ([{ description, needs }]) => ({
      name,
      description,
      needs,
    })),
  ),
)

const tasksBeneath = (folder: string, depth = MAX_DEPTH): Effect.Effect<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    if (yield* isTaskFolder(folder)) return [folder]
    const names = depth === 0 ? [] : yield* Effect.orElseSucceed(Storage.list(folder), () => [])
    const found = yield* Effect.forEach(
      names.filter((name) => !name.startsWith(".") && name !== "node_modules"),
      (name) => tasksBeneath(join(folder, name), depth - 1),
    )
    return found.flat()
  })

const atCommit = (reference: string, { sources, locate = Paths.absolute }: Options) =>
  Effect.gen(function* () {
    const { url = "", commit = "", folder = "" } = AT_COMMIT.exec(reference)?.groups ?? {}
    const invalid = (reason: string): InvalidSuite => new InvalidSuite({ file: redact(reference), reason })
    if (commit.length !== 40) return yield* invalid("give all 40 digits of a commit, as in URL#COMMIT")
    const remotes = { origin: /^[^/]+:/.test(url) ? url : locate(url) }
    const tree = yield* foreignTree(
      reference,
      { commit: commit.toLowerCase(), remotes },
      { ...sources, remote: "" },
    )
    const root = join(tree, folder)
    if (!Paths.isWithin(root, tree) || !existsSync(root)) return yield* invalid(`it has no folder ${folder}`)
    const found = yield* tasksBeneath(root)
    return found.length > 0 ? found : yield* invalid("it has no folder with a task.toml")
  })

/** Gives the folders of all the suite's tasks, or none if the reference names no suite. */
const allOf = (reference: string, options: Options) =>
  Effect.gen(function* () {
    const { sources = {}, locate = Paths.absolute } = options
    const found = existsSync(locate(reference)) ? statSync(locate(reference)) : undefined
    const [name = "", ...inner] = reference.toLowerCase().split("/")
    if (found?.isDirectory() && (yield* isTaskFolder(locate(reference)))) return []
    if (found?.isFile() && /(?<!(^|\/)task)\.toml$/i.test(reference))
      return yield* tasksBeneath((yield* importSuite(locate(reference), sources)).folder)

    const local = found?.isDirectory() ? yield* tasksBeneath(locate(reference)) : []
    if (local.length > 0) return local
    if (AT_COMMIT.test(reference) || /^(\w+:\/\/|git@)/.test(reference))
      return yield* atCommit(reference, options)
    if (!(yield* shippedNames).includes(name)) return []

    const { folder, prefix } = yield* importSuite(join(SHIPPED, `${name}.toml`), sources)
    const [all, wanted] = [yield* tasksBeneath(folder), inner.join("/")]
    const one = all.filter((each) => wanted === "" || [wanted, prefix + wanted].includes(basename(each)))
    return one.length > 0 ? one : yield* new InvalidSuite({ file: name, reason: `it has no task ${wanted}` })
  })

const byId = (a: string, b: string): number => basename(a).localeCompare(basename(b), "en", { numeric: true })

const matches = (folder: string) => (pattern: string) =>
  minimatch(basename(folder), pattern.trim(), { nocase: true })

/** The draw depends on the seed and the ids alone, so it is the same on every machine. */
const drawn = (folders: ReadonlyArray<string>, sample: number, seed: number): ReadonlyArray<string> =>
  folders
    .map((folder) => ({
      folder,
      lot: createHash("sha256")
        .update(`${seed}/${basename(folder)}`)
        .digest(),
    }))
    .toSorted((a, b) => a.lot.compare(b.lot))
    .slice(0, sample)
    .map(({ folder }) => folder)

/**
 * Gives the folders of a suite's chosen tasks, in the order of their ids, or `None` if the reference names no suite. What
 * had to be fetched is safe from pruning while the scope is open.
 */
export const find = (
  reference: string,
  options: Options = {},
): Effect.Effect<Option.Option<ReadonlyArray<string>>, SuiteError, Scope.Scope> =>
  Effect.gen(function* () {
    const all = yield* allOf(reference, options)
    if (all.length === 0) return Option.none()
    const { include = [], exclude = [], sample, seed = 1 } = options
    const invalid = (reason: string): InvalidSuite => new InvalidSuite({ file: redact(reference), reason })
    const idle = [...include, ...exclude].find((pattern) => !all.some((folder) => matches(folder)(pattern)))
    if (idle !== undefined)
      return yield* invalid(`${idle} matches none of its ids, which are like ${basename(all[0] ?? "")}`)
    const chosen = all.filter(
      (folder) => (include.length === 0 || include.some(matches(folder))) && !exclude.some(matches(folder)),
    )
    if (chosen.length === 0) return yield* invalid("its filters leave no task")
    const ids = new Set<string>()
    const twin = chosen.map((folder) => basename(folder)).find((id) => ids.has(id) || !ids.add(id))
    if (twin !== undefined) return yield* invalid(`two of its tasks are called ${twin}`)
    return Option.some((sample === undefined ? chosen : drawn(chosen, sample, seed)).toSorted(byId))
  })
