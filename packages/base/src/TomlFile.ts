/** A TOML file that a person wrote. Every problem names its line and key. */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import { dirname, resolve } from "node:path"
import * as Decoding from "./Decoding.ts"
import * as Paths from "./Paths.ts"
import * as Storage from "./Storage.ts"
import * as Toml from "./Toml.ts"

const MAX_BYTES = 64 * 1024

export interface Source<Invalid> {
  /** The real path of the file. */
  readonly file: string
  /** Resolves a path that the file names, relative to the file's own folder. */
  readonly locate: (path: string) => string
  readonly invalid: (key: ReadonlyArray<PropertyKey>, problem: string) => Invalid
}

export const read = <A, I, Invalid>(
  path: string,
  schema: Schema.Schema<A, I>,
  Invalid: new (fields: { readonly file: string; readonly reason: string }) => Invalid,
): Effect.Effect<readonly [A, Source<Invalid>], Invalid | Storage.StorageError> =>
  Effect.gen(function* () {
    const file = Paths.real(Paths.absolute(path))
    const text = yield* Storage.readText(file, { maxBytes: MAX_BYTES })
    const at = (key: ReadonlyArray<PropertyKey>, problem: string): Invalid => {
      const line = Toml.lineOf(text, key)
      return new Invalid({ file, reason: line === undefined ? problem : `line ${line}: ${problem}` })
    }
    const table = yield* Effect.mapError(Toml.parse(text), (reason) => new Invalid({ file, reason }))
    const value = yield* Effect.mapError(Decoding.locate(schema, table), (problem) =>
      at(problem.path, problem.text),
    )
    const source: Source<Invalid> = {
      file,
      locate: (inner) => (inner.startsWith("~") ? Paths.absolute(inner) : resolve(dirname(file), inner)),
      invalid: (key, problem) => at(key, `${key.map(String).join(".")}: ${problem}`),
    }
    return [value, source]
  })
