import { expecting } from "@eval-guard/base/Decoding"
import type { Phrase } from "@eval-guard/base/Phrase"
import { MAX_MINUTES } from "@eval-guard/core/Settings"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { say } from "./phrases.ts"

const MAX_SECONDS = MAX_MINUTES * 60

export const Seconds = expecting(
  say.seconds({ most: MAX_SECONDS }),
  Schema.Number.pipe(Schema.filter((seconds) => seconds > 0 && seconds <= MAX_SECONDS)),
)

/** Harbor's keys that describe a task or its container. They are accepted and have no effect. */
const harborKeys = {
  schema_version: Schema.Unknown,
  version: Schema.Unknown,
  source: Schema.Unknown,
  task: Schema.Unknown,
  metadata: Schema.Unknown,
  environment: Schema.Unknown,
}

const table = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.partialWith(Schema.Struct(fields).annotations({ identifier: "a table" }), { exact: true })

const matching = (what: Phrase, pattern: RegExp) =>
  expecting(what, Schema.String.pipe(Schema.pattern(pattern)))
const optional = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { exact: true })

export const Commit = matching(say.fullCommit, /^[0-9a-f]{40}$/)
const Sha256 = matching(say.sha256, /^[0-9a-f]{64}$/)
const MinorVersion = matching(say.version({ example: "3.10" }), /^3\.\d+$/)
const LineNumber = Schema.Int.pipe(Schema.positive())

/** A path that stays inside a tree. */
export const InnerPath = matching(say.innerPath, /^(?!(.*\/)?\.\.?(\/|$))[^/]+(\/[^/]+)*$/)

/** An `InnerPath` as people also write it: `./tests/`. */
const TidiedPath = Schema.transform(Schema.String, InnerPath, {
  decode: (path) => path.trim().replace(/^\.\/|\/+$/g, ""),
  encode: (path) => path,
}).pipe(Schema.filter((path) => !/[*?\\]/.test(path) || "expected a path with / and no wildcard"))

export const Addresses = expecting(
  say.addresses,
  Schema.Record({ key: Schema.String, value: Schema.Trim }).pipe(
    Schema.filter((addresses) => Object.keys(addresses).length > 0),
  ),
)

export const Repository = Schema.Struct({
  commit: Commit,
  /** The commit that holds the answer. By default `commit`, for tasks that are made by taking code out. */
  reference_commit: optional(Commit),
  /** The remotes that are known to have both commits, by name. The first is the default. */
  remotes: Addresses,
  remove: optional(Schema.Array(InnerPath)),
  unpack: optional(Schema.Array(InnerPath.pipe(Schema.endsWith(".bz2")))),
  blank: optional(
    Schema.Array(
      Schema.Struct({
        path: InnerPath,
        lines: Schema.Array(Schema.Tuple(LineNumber, LineNumber)),
        sha256: Schema.String,
      }),
    ),
  ),
})
export type Repository = typeof Repository.Type

export const PythonNeeds = Schema.Struct({
  min_version: MinorVersion,
  max_version: optional(MinorVersion),
  /** Pins for every package, including dependencies, since pip installs nothing that is not listed. */
  requirements: Schema.NonEmptyArray(matching(say.pin, /^\w[\w.-]*==[\w.+!]+( *;.*)?$/)),
  /** The package that the agent works on. */
  package: matching(say.packageName, /^\w+$/),
  /** The folder that holds that package, if it is not the root. */
  import_path: optional(InnerPath),
})
export type PythonNeeds = typeof PythonNeeds.Type

export const PyTorchNeeds = Schema.Struct({
  /** The version to install if no Python on the host has PyTorch. */
  version: matching(say.version({ example: "2.13.0" }), /^\d+\.\d+\.\d+$/),
  /** An index with CPU-only builds, for when the user's has none. */
  cpu_index: optional(Schema.String),
})
export type PyTorchNeeds = typeof PyTorchNeeds.Type

/** An archive in the binary format of CIFAR-10: five batches for training, and one for testing. */
export const Dataset = Schema.Struct({
  sha256: Sha256,
  batch_images: Schema.Int.pipe(Schema.positive()),
  mirrors: Addresses,
})
export type Dataset = typeof Dataset.Type

const Pattern = Schema.String.pipe(
  Schema.filter(
    (source) => Either.isRight(Either.try(() => new RegExp(source, "u"))) || "expected a regular expression",
  ),
)

/** A contest's package: one folder of a repository, which the agent gets as `workspace.zip`. */
export const Kit = Schema.Struct({
  commit: matching(say.shortCommit, /^[0-9a-f]{7,40}$/),
  remotes: Addresses,
  /** The kit's folder in the repository. All the other paths except `hidden` are relative to it. */
  folder: InnerPath,
  /** The files and folders that the agent gets. */
  files: Schema.Array(InnerPath),
  /** More folders of the repository, for grading alone. */
  hidden: optional(Schema.Array(InnerPath)),
  sha256: optional(Schema.Record({ key: Schema.String, value: Sha256 })),
  /** The sources of the program `baseline`. */
  baseline: optional(Schema.NonEmptyArray(InnerPath)),
  /** Edits for each file: regular expressions, each with the text that replaces its matches. */
  edits: optional(
    Schema.Record({ key: Schema.String, value: Schema.Array(Schema.Tuple(Pattern, Schema.String)) }),
  ),
})
export type Kit = typeof Kit.Type

export const Manifest = table({
  title: Schema.String,
  description: Schema.String,
  translations: Schema.Record({
    key: Schema.String,
    value: table({ title: Schema.String, description: Schema.String }),
  }),
  kind: Schema.String,
  image: matching(say.image, /^(\.(\/(?!\.\.?(\/|$))[^/]+)+\/?|[^\s./]\S*)$/),
  protected: Schema.Array(TidiedPath),
  agent: table({ timeout_sec: Seconds, timeout_enabled: Schema.Boolean }),
  verifier: table({
    timeout_sec: Seconds,
    memory_mb: expecting(say.positiveInteger, Schema.Int.pipe(Schema.positive())),
    env: Schema.Record({ key: Schema.String, value: Schema.String }),
  }),
  repository: Repository,
  python: PythonNeeds,
  pytorch: PyTorchNeeds,
  dataset: Dataset,
  kit: Kit,
  ...harborKeys,
})
