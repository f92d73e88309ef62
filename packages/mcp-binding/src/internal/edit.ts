/** Replaces text in a file's bytes, and leaves every other byte as it is. */
import { diffArrays } from "diff"
import * as Effect from "effect/Effect"
import { isAscii, isUtf8 } from "node:buffer"
import * as Encoding from "./encoding.ts"
import { Mistake } from "./tool.ts"

export interface Change {
  readonly from: string
  readonly to: string
  readonly everywhere: boolean
}

type Span = readonly [start: number, end: number]

const LINE_END = /\r?\n/g
const NAME_ENCODING = `The file is not UTF-8 text: give its encoding, ${Encoding.EXAMPLES}.`

/** `read` hides the carriage return of a CRLF, so a line break matches either kind unless `from` spells one out. */
const find = (text: string, from: string): { readonly spans: Array<Span>; readonly isUnique: boolean } => {
  const isLiteral = from.includes("\r")
  const shown = isLiteral ? text : text.replaceAll("\r\n", "\n")
  let [inShown, inText] = [0, 0]
  const advanceTo = (index: number): number => {
    for (; inShown < index; inShown++) inText += !isLiteral && text.startsWith("\r\n", inText) ? 2 : 1
    return inText
  }
  const spans: Array<Span> = []
  for (let at = shown.indexOf(from); at >= 0; at = shown.indexOf(from, at + from.length))
    spans.push([advanceTo(at), advanceTo(at + from.length)])
  return { spans, isUnique: shown.indexOf(from) === shown.lastIndexOf(from) }
}

/** Gives the end of the line at `index`, or of the line before if that one has none. */
const lineEndNear = (text: string, index: number): string => {
  const next = text.indexOf("\n", index)
  return text[(next < 0 ? text.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n"
}

/** A line that stays keeps its end. A new line ends like the one that it replaces, or else like the one before. */
const withLineEnds = (text: string, [start, end]: Span, to: string): string => {
  if (!to.includes("\n")) return to
  const old = text.slice(start, end)
  const ends = old.match(LINE_END) ?? [lineEndNear(text, end)]
  if (new Set(ends).size === 1) return to.replaceAll("\n", ends[0])

  const lines = to.split("\n")
  const chosen: Array<string | undefined> = []
  let [passed, replaced] = [0, ends.slice(0, 0)]
  for (const { added, removed, value } of diffArrays(old.split(LINE_END), lines)) {
    const theirs = added ? replaced : ends.slice(passed, (passed += value.length))
    if (!removed)
      for (const index of value.keys()) chosen.push(theirs[index] ?? ends[Math.min(passed, ends.length) - 1])
    replaced = removed ? theirs : []
  }
  return lines.map((line, index) => (index === 0 ? line : `${chosen[index - 1] ?? ends[0]}${line}`)).join("")
}

const replace = (text: string, { from, to, everywhere }: Change, hint = "") =>
  Effect.gen(function* () {
    const { spans, isUnique } = find(text, from)
    if (spans.length === 0) return yield* new Mistake({ message: `old_string is not in the file.${hint}` })
    if (!isUnique && !everywhere)
      return yield* new Mistake({
        message: `old_string is in the file ${Math.max(2, spans.length)} times. Give more of it, or replace_all.`,
      })
    const isLiteral = `${from}${to}`.includes("\r")
    const pieces = spans.map(
      (span, index) =>
        text.slice(spans[index - 1]?.[1], span[0]) + (isLiteral ? to : withLineEnds(text, span, to)),
    )
    return { spans, result: pieces.join("") + text.slice(spans.at(-1)?.[1]) }
  })

const inEncoding = (bytes: Buffer, change: Change, encoding: string) =>
  Effect.gen(function* () {
    const text = Encoding.decode(bytes, encoding)
    const again = yield* Effect.orElseSucceed(Encoding.encode(text, encoding), () => undefined)
    if (again?.equals(bytes) !== true)
      return yield* new Mistake({
        message: `Saving the file as ${encoding} would change other bytes too. Give another encoding, or use bash.`,
      })
    return yield* Encoding.encode((yield* replace(text, change)).result, encoding)
  })

/** Latin-1 has one character for each byte, so bytes of any encoding pass through unchanged. */
const bytewise = (bytes: Buffer, change: Change) =>
  Effect.gen(function* () {
    const [from, to] = [yield* Encoding.encode(change.from), yield* Encoding.encode(change.to)]
    const [text, isForeign] = [bytes.toString("latin1"), !isUtf8(bytes)]
    const { spans, result } = yield* replace(
      text,
      { ...change, from: from.toString("latin1"), to: to.toString("latin1") },
      isForeign ? ` ${NAME_ENCODING}` : "",
    )
    // In GBK, Shift JIS and UTF-16, a byte that looks like ASCII can be one half of a character.
    const maySplit = ([start]: Span): boolean =>
      start > 0 && /[\x80-\xff][0-9@-~]/.test(text.slice(start - 1, start + 1))
    if (isForeign && (!isAscii(to) || text.includes("\0") || spans.some(maySplit)))
      return yield* new Mistake({ message: `Nothing was changed. ${NAME_ENCODING}` })
    return Buffer.from(result, "latin1")
  })

export const edited = (bytes: Buffer, change: Change, encoding?: string): Effect.Effect<Buffer, Mistake> =>
  encoding === undefined ? bytewise(bytes, change) : inEncoding(bytes, change, encoding)
