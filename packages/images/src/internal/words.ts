/** Expands the quotes, backslashes and variables in a Dockerfile's words. Only the build's own variables are read. */
export type Variables = Readonly<Record<string, string>>

const VARIABLE = String.raw`\$(?:(?<bare>\w+)|\{(?<name>\w+)(?:(?<colon>:?)(?<sign>[-+])(?<other>(?:[^{}]|\{[^{}]*\})*))?\})`
const PIECE = new RegExp(
  String.raw`\\(?<escaped>.)|'(?<single>[^']*)'|"(?<double>(?:\\.|[^"\\])*)"|${VARIABLE}`,
  "gs",
)
const PIECE_IN_QUOTES = new RegExp(String.raw`\\(?<escaped>["$\\])|${VARIABLE}`, "gs")

const expandWith = (pattern: RegExp, text: string, variables: Variables): string => {
  let [done, position] = ["", 0]
  for (const { 0: whole, index, groups = {} } of text.matchAll(pattern)) {
    const { escaped, single, double, bare, name = bare ?? "", colon, sign, other = "" } = groups
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined
    const isSet = colon ? Boolean(value) : value !== undefined
    const substituted = (): string =>
      sign === (isSet ? "+" : "-") ? expand(other, variables) : sign === "+" ? "" : (value ?? "")
    done +=
      text.slice(position, index) +
      (escaped ?? single ?? (double === undefined ? substituted() : expandQuoted(double, variables)))
    position = index + whole.length
  }
  return done + text.slice(position)
}

export const expand = (word: string, variables: Variables): string => expandWith(PIECE, word, variables)

/** Expands as within double quotes, or in a heredoc. */
export const expandQuoted = (text: string, variables: Variables): string =>
  expandWith(PIECE_IN_QUOTES, text, variables)

/** Splits at the spaces that are not quoted. */
export const wordsOf = (text: string): ReadonlyArray<string> =>
  text.match(/(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\S)+/gs) ?? []

/** Reads the `a=1 b=2` of ENV and ARG. A name without `=` has no value. */
export const assignmentsOf = (
  text: string,
  variables: Variables,
): ReadonlyArray<readonly [string, string | undefined]> =>
  wordsOf(text).map((word) => {
    const at = word.indexOf("=")
    return at < 0
      ? [word, undefined]
      : [expand(word.slice(0, at), variables), expand(word.slice(at + 1), variables)]
  })
