/** Gathers ripgrep's output into as many lines as one answer holds. */
import { fromRaw, type Raw, showName } from "./search.ts"
import { MAX_OUTPUT_BYTES } from "./tool.ts"

const MAX_LINE_BYTES = 1000
const BYTES_BEFORE_MATCH = 200

/** These flags give the output that `RECORD` reads. The limits bound what ripgrep and the host hold in memory. */
export const FORMAT = [
  "--with-filename",
  "--null",
  "--line-number",
  "--column",
  "--no-heading",
  "--no-context-separator",
  "--color=never",
  `--max-columns=${32 * 1024 * 1024}`,
]

/** A matching line has a column, a line of context has none, and a binary file has neither. */
export const RECORD = {
  record: /([^\0]*?)(?:\0(\d+)(?::(\d+):|-)([^\n]*)|: binary file matches \(found [^\n]*)\n/gy,
  terminator: "\n",
}

/** Shows a long line around its first match. */
const excerpt = (line: Raw, column: number): string => {
  if (line.length <= MAX_LINE_BYTES) return fromRaw(line)
  const start = Math.max(0, Math.min(line.length, column) - BYTES_BEFORE_MATCH)
  const end = start + MAX_LINE_BYTES
  const dropped = (bytes: number): string => (bytes > 0 ? `[${bytes} bytes dropped]` : "")
  // A cut may fall within a character.
  const kept = fromRaw(line.slice(start, end)).replace(/^\ufffd+|\ufffd+$/g, "")
  return `${dropped(start)}${kept}${dropped(line.length - end)}`
}

const isBinary = (line: Raw): boolean => line.includes("\0") && /[^\0\t -~\x80-\xff]|\0\0/.test(line)

export class Matches {
  readonly lines: Array<string> = []
  readonly #namesOnly: boolean
  readonly #finished = new Set<Raw>()
  #current = new Map<Raw, Array<string>>()
  #room = MAX_OUTPUT_BYTES

  constructor(namesOnly: boolean) {
    this.#namesOnly = namesOnly
  }

  get isFull(): boolean {
    return this.#room < 0
  }

  /** Takes one record, and says whether there is room for another. */
  readonly take = ([, spelled = "", number, column, text = ""]: RegExpMatchArray): boolean => {
    const path = spelled.replace(/^\.\//, "")
    if (this.#finished.has(path)) return true
    const [name, line] = [showName(path), text.replace(/\r$/, "")]
    const isText = number !== undefined && !isBinary(line)
    if (column === undefined && number !== undefined && !isText) return true
    const mark = column === undefined ? "-" : ":"
    const full = isText
      ? `${name}${mark}${number}${mark}${excerpt(line, Number(column ?? 0))}`
      : `${name}: binary file matches`
    if (!isText || this.#namesOnly) this.#finished.add(path)

    const shown = this.#namesOnly ? name : full
    if ((this.#room -= Buffer.byteLength(shown) + 1) < 0) return false
    this.#current.set(path, [...(this.#current.get(path) ?? []), shown])
    return true
  }

  /** Adds the files of one run of ripgrep to `lines`, sorted by name. Later runs add nothing to those files. */
  endRun(): void {
    for (const path of [...this.#current.keys()].toSorted()) {
      this.lines.push(...(this.#current.get(path) ?? []))
      this.#finished.add(path)
    }
    this.#current = new Map()
  }
}
