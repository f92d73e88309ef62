/** Agents as they ship. Each is one TOML file, and a user's own file works like a built-in one. */
import { ownPackage } from "@eval-guard/base/Locations"
import * as Storage from "@eval-guard/base/Storage"
import * as TomlFile from "@eval-guard/base/TomlFile"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { statSync } from "node:fs"
import { basename, join } from "node:path"
import { AgentFile, problemIn } from "./internal/agentFile.ts"

export type { AgentFile }

const BUILT_IN = join(ownPackage.root, "packages", "runs", "agents")

/** An agent whose own program runs in the sandbox, and reaches its model through the gateway. */
export interface Installed {
  readonly kind: "installed"
  /** The file's name, without `.toml`. */
  readonly name: string
  readonly file: string
  /** Covers what the file says and the files that it includes. Comments and line ends do not change it. */
  readonly hash: string
  readonly definition: AgentFile
  /** The absolute paths of the files and folders that the file includes. */
  readonly included: ReadonlyArray<string>
}

export class InvalidAgent extends Schema.TaggedError<InvalidAgent>()("InvalidAgent", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `In ${this.file}, ${this.reason.replace(/\.$/, "")}.`
  }
}

export class UnknownAgent extends Schema.TaggedError<UnknownAgent>()("UnknownAgent", {
  agent: Schema.String,
  known: Schema.Array(Schema.String),
}) {
  override get message(): string {
    return `There is no agent "${this.agent}". Give the path of an agent file, or one of: ${this.known.join(", ")}.`
  }
}

export type FindError = InvalidAgent | UnknownAgent | Storage.StorageError

export const isPath = (reference: string): boolean => /\/|\.toml$/i.test(reference)

const hashOf = (path: string): Effect.Effect<string, Storage.StorageError> =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() ? Tree.hash(path) : Tree.hashFile(path)

const load = (path: string): Effect.Effect<Installed, InvalidAgent | Storage.StorageError> =>
  Effect.gen(function* () {
    const [definition, { file, locate, invalid }] = yield* TomlFile.read(path, AgentFile, InvalidAgent)
    const problem = problemIn(definition)
    if (problem !== undefined) return yield* invalid(...problem)
    const included = definition.include.map(locate)
    const hashes = yield* Effect.mapError(Effect.forEach(included, hashOf), ({ message }) =>
      invalid(["include"], message),
    )
    const hash = createHash("sha256")
      .update(JSON.stringify([definition, hashes]))
      .digest("hex")
    return {
      kind: "installed",
      name: basename(file).replace(/\.toml$/i, ""),
      file,
      hash,
      definition,
      included,
    }
  })

const builtInNames: Effect.Effect<ReadonlyArray<string>, Storage.StorageError> = Effect.map(
  Storage.list(BUILT_IN),
  (files) => files.map((file) => basename(file, ".toml")),
)

/** Finds a built-in agent by its name, or reads an agent file. An unknown name's message also lists `others`. */
export const find = (
  reference: string,
  others: ReadonlyArray<string> = [],
): Effect.Effect<Installed, FindError> =>
  Effect.gen(function* () {
    if (isPath(reference)) return yield* load(reference)
    const [names, name] = [yield* builtInNames, reference.toLowerCase()]
    if (names.includes(name)) return yield* load(join(BUILT_IN, `${name}.toml`))
    return yield* new UnknownAgent({ agent: reference, known: [...names, ...others] })
  })

export const list: Effect.Effect<ReadonlyArray<Installed>, FindError> = Effect.flatMap(
  builtInNames,
  Effect.forEach((name) => find(name)),
)
