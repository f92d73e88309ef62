/** Text for people. Results go to stdout, and progress and problems to stderr. */
import * as Effect from "effect/Effect"
import type { Reporter } from "eval-guard/Progress"
import { harmless } from "eval-guard/Text"
import { stripVTControlCharacters } from "node:util"

const ERASE_LINE = "\r\u001b[K"
let statusIsShown = false

const write = (stream: NodeJS.WriteStream, text: string, ending: string = "\n"): Effect.Effect<void> =>
  Effect.async((resume) => {
    if (statusIsShown) process.stderr.write(ERASE_LINE)
    statusIsShown = false
    stream.write(text + ending, () => resume(Effect.void))
  })

export const print = (text: string): Effect.Effect<void> => write(process.stdout, harmless(text))
export const tell = (text: string): Effect.Effect<void> => write(process.stderr, harmless(text))
/** Prints data for another program unchanged. Control characters are escaped only on a terminal. */
export const printExactly = (text: string): Effect.Effect<void> =>
  write(process.stdout, process.stdout.isTTY ? harmless(text.replaceAll("\r\n", "\n")) : text, "")
export const printJson = (value: unknown): Effect.Effect<void> =>
  write(process.stdout, JSON.stringify(value, null, 2))

const RELAY = { burstBytes: 4 * 1024 * 1024, bytesPerMilli: 256 }

/**
 * Passes another program's output on to stderr as it comes, without its colours and cursor movements. Of a flood,
 * which nobody could read, it passes samples.
 */
export const relay = (): ((chunk: Uint8Array) => Effect.Effect<void>) => {
  const decoder = new TextDecoder()
  let [allowance, last, skipped] = [RELAY.burstBytes, performance.now(), 0]
  return (chunk) => {
    const now = performance.now()
    allowance = Math.min(RELAY.burstBytes, allowance + (now - last) * RELAY.bytesPerMilli)
    last = now
    if (allowance < 0) return Effect.sync(() => void (skipped += chunk.length))
    const gap = skipped === 0 ? "" : `\n[${skipped} bytes not shown]\n`
    allowance -= chunk.length
    skipped = 0
    const text = stripVTControlCharacters(decoder.decode(chunk, { stream: true })).replaceAll("\r", "")
    return write(process.stderr, gap + harmless(text), "")
  }
}

/** Prints the value as JSON, or as `render` lays it out. */
export const report = <A>(json: boolean, value: A, render: (value: A) => string): Effect.Effect<void> =>
  json ? printJson(value) : print(render(value))

const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\u3000-\u303f\uff01-\uff60]/gu
const widthOf = (text: string): number => Array.from(text).length + (text.match(WIDE)?.length ?? 0)

/** Aligns rows of cells. A cell stays on one line. */
export const columns = (rows: ReadonlyArray<ReadonlyArray<string>>, indent: string = ""): string => {
  const cells = rows.map((row) => row.map((cell) => harmless(cell).replace(/[\n\t]/g, " ")))
  const widths = (cells[0] ?? []).map((_, column) =>
    Math.max(...cells.map((row) => widthOf(row[column] ?? ""))),
  )
  const pad = (cell: string, column: number): string =>
    cell + " ".repeat((widths[column] ?? 0) - widthOf(cell))
  return cells.map((row) => `${indent}${row.map(pad).join("  ")}`.trimEnd()).join("\n")
}

const showStatus = (text: string): Effect.Effect<void> =>
  Effect.sync(() => {
    if (!process.stderr.isTTY) return
    statusIsShown = true
    process.stderr.write(
      `${ERASE_LINE}        ${harmless(text)
        .replaceAll("\t", " ")
        .slice(0, process.stderr.columns - 10)}`,
    )
  })

/** Steps stay on the screen. On a terminal, a tool's latest line or percentage shows beneath them. */
export const progress: Reporter = (event) => {
  if (event.type === "step") return tell(`[${process.uptime().toFixed(0).padStart(3)} s] ${event.text}`)
  return showStatus(event.type === "log" ? event.text : `${event.percent.toFixed(0)}%`)
}
