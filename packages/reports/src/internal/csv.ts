type Cell = string | number | null | undefined

/** Spreadsheets take text that starts with one of these for a formula, even in quotes. */
const FORMULA = /^[\s\p{Cc}]*[=+\-@＝＋－＠]|^[\t\r\n]/u

const csvCell = (value: Cell): string =>
  typeof value === "string"
    ? `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`
    : `${value ?? ""}`

/** The first line's keys are the header. */
export const csvOf = (lines: ReadonlyArray<Readonly<Record<string, Cell>>>): string =>
  [Object.keys(lines[0] ?? {}), ...lines.map((line) => Object.values(line).map(csvCell))]
    .map((cells) => `${cells.join(",")}\r\n`)
    .join("")
