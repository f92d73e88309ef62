/** What a core test must print. It is read from the test's source, where a comment follows each `SHOW`. */

export interface Check {
  readonly expression: string
  readonly expected: string
}

export interface CoreTest {
  readonly name: string
  readonly checks: ReadonlyArray<Check>
}

const CHECK = /SHOW\((.*?)\);\s*\/\/ => ([^\n]*)/gs

export const parse = (source: string): ReadonlyArray<CoreTest> =>
  source
    .split(/^TEST\(/m)
    .slice(1)
    .map((body) => ({
      name: body.slice(0, body.indexOf(")")),
      checks: Array.from(body.matchAll(CHECK), ([, expression = "", expected = ""]) => ({
        expression: expression.replace(/\s+/g, " "),
        expected: expected.trim(),
      })),
    }))

const wordMatches = (expected: string, shown: string): boolean => {
  const [low, high] = expected.split("..")
  if (high === undefined) return shown === expected
  return Number(low) <= parseFloat(shown) && parseFloat(shown) <= Number(high)
}

/** Compares word for word, except that `low..high` stands for any number in that range. */
export const matches = (expected: string, shown: string): boolean => {
  const [expectedWords, shownWords] = [expected.split(" "), shown.split(" ")]
  return (
    expectedWords.length === shownWords.length &&
    expectedWords.every((word, i) => wordMatches(word, shownWords[i] ?? ""))
  )
}
