/** A TOML file that a person wrote. Every problem names its line and key. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Toml from "@eval-guard/base/Toml"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { dirname, resolve } from "node:path"

const MAX_BYTES = 64 * 1024

export class InvalidPlan extends Schema.TaggedError<InvalidPlan>()("InvalidPlan", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `In ${this.file}, ${this.reason.replace(/\.$/, "")}.`
  }
}

export interface Source {
  /** The real path of the file. */
  readonly file: string
  /** Resolves a path that the file names, relative to the file's own folder. */
  readonly locate: (path: string) => string
  readonly invalid: (key: ReadonlyArray<PropertyKey>, problem: string) => InvalidPlan
}

export const read = <A, I>(
  path: string,
  schema: Schema.Schema<A, I>,
): Effect.Effect<readonly [A, Source], InvalidPlan | Storage.StorageError> =>
  Effect.gen(function* () {
    const file = Paths.real(Paths.absolute(path))
    const text = yield* Storage.readText(file, { maxBytes: MAX_BYTES })
    const at = (key: ReadonlyArray<PropertyKey>, problem: string): InvalidPlan => {
      const line = Toml.lineOf(text, key)
      return new InvalidPlan({ file, reason: line === undefined ? problem : `line ${line}: ${problem}` })
    }
    const table = yield* Effect.mapError(Toml.parse(text), (reason) => new InvalidPlan({ file, reason }))
    const value = yield* Effect.mapError(Decoding.locate(schema, table), (problem) =>
      at(problem.path, problem.text),
    )
    const source: Source = {
      file,
      locate: (inner) => (inner.startsWith("~") ? Paths.absolute(inner) : resolve(dirname(file), inner)),
      invalid: (key, problem) => at(key, `${key.map(String).join(".")}: ${problem}`),
    }
    return [value, source]
  })
