/** Parses TOML, and finds the line of each problem. */
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as toml from "smol-toml"

export const parse = (text: string): Either.Either<Readonly<Record<string, unknown>>, string> =>
  Either.try({
    try: () => toml.parse(text),
    catch: (error) =>
      error instanceof toml.TomlError
        ? `line ${error.line}: ${error.message.split("\n")[0]?.replace("Invalid TOML document: ", "")}`
        : String(error),
  })

const has = (value: unknown, [key, ...rest]: ReadonlyArray<PropertyKey>): boolean =>
  key === undefined || (Predicate.hasProperty(value, key) && has(value[key], rest))

/** Finds the line of a key, or else of its table, by parsing each prefix: the parser keeps no positions. */
export const lineOf = (text: string, path: ReadonlyArray<PropertyKey>): number | undefined => {
  if (path.length === 0) return undefined
  const lines = text.split("\n")
  let start = 1
  for (let count = 1; count <= lines.length; count++) {
    const parsed = parse(lines.slice(0, count).join("\n"))
    if (Either.isLeft(parsed)) continue
    if (has(parsed.right, path)) return start
    start = count + 1
  }
  return lineOf(text, path.slice(0, -1))
}
