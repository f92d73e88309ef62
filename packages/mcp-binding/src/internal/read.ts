/** Shows a file as a page of numbered lines. */
import * as Effect from "effect/Effect"
import * as Process from "eval-guard/Process"
import { isUtf8 } from "node:buffer"
import * as Encoding from "./encoding.ts"
import { type Answer, MAX_OUTPUT_BYTES, Mistake, type Session } from "./tool.ts"

const MAX_LINE = 2000
const SAMPLE = 8000
const EXCERPT_BYTES = 1024 * 1024

export interface Request {
  readonly path: string
  readonly offset: number
  readonly limit: number
  readonly encoding: string | undefined
}

function* linesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length;) {
    const found = text.indexOf("\n", start)
    const end = found < 0 ? text.length : found
    yield text.slice(start, text[found - 1] === "\r" ? end - 1 : end)
    start = end + 1
  }
}

/** The cut never splits a surrogate pair, half of which some providers refuse. */
const shortened = (line: string): string => {
  if (line.length <= MAX_LINE) return line
  const kept = line.slice(0, MAX_LINE).replace(/[\ud800-\udbff]$/, "")
  return `${kept}[${line.length - kept.length} characters dropped]`
}

/** Picks the lines that were asked for and that fit. `first` is the number of the text's first line. */
const page = (text: string, first: number, { offset, limit }: Request) => {
  const shown: Array<string> = []
  let [room, last] = [MAX_OUTPUT_BYTES, first - 1]
  for (const line of linesOf(text.replace(/^\ufeff/, ""))) {
    if (++last < offset || shown.length >= limit || room < 0) continue
    const numbered = `${last}\t${shortened(line)}`
    if ((room -= Buffer.byteLength(numbered) + 1) >= 0) shown.push(numbered)
  }
  return { shown, next: offset + shown.length, last }
}

/** Source code may hold a stray NUL. Binary files have many, or have them among bytes that are not text. */
const requireText = (text: string, { path, encoding = "UTF-8" }: Request): Effect.Effect<void, Mistake> => {
  const sample = text.slice(0, SAMPLE)
  const nuls = sample.split("\0").length - 1
  return nuls > 0 && (nuls > sample.length / 4 || sample.includes("\ufffd"))
    ? new Mistake({
        message: `${path} is not ${encoding} text. If it is text, give its encoding, ${Encoding.EXAMPLES}. Otherwise use bash.`,
      })
    : Effect.void
}

const whole = (bytes: Uint8Array, request: Request): Answer =>
  Effect.gen(function* () {
    const text = Encoding.decode(bytes, request.encoding)
    yield* requireText(text, request)
    const { shown, next, last } = page(text, 1, request)
    if (shown.length === 0) return `[The file has ${last} lines.]`
    if (next <= last) shown.push(`[Lines ${next} to ${last} are left out.]`)
    if (request.encoding === undefined && !isUtf8(bytes))
      shown.push(`[Bytes that are not UTF-8 show as \ufffd. Give the file's encoding, ${Encoding.EXAMPLES}.]`)
    return shown.join("\n")
  })

/** Has the sandbox cut a piece from a file that is too large for the host to hold. */
const excerpt = (session: Session, request: Request): Answer =>
  Effect.gen(function* () {
    const { path, offset, encoding } = request
    if (encoding !== undefined)
      return yield* new Mistake({ message: `${path} is too large to read with an encoding. Use bash.` })
    const script = `tail -n "+$2" < "$1" | head -c ${EXCERPT_BYTES + 1}`
    const outcome = yield* session.run(["sh", "-c", script, "read", path, `${offset}`], {
      maxOutputBytes: EXCERPT_BYTES + 1,
      timeout: "50 seconds",
    })
    const { text } = outcome.stdout
    if (outcome.code !== 0 || (text === "" && outcome.stderr.text !== "")) {
      const why = outcome.stderr.text.trim() || `the command ${Process.describe(outcome)}`
      return yield* new Mistake({ message: `Cannot read ${path}: ${why}.` })
    }
    if (text === "") return `[The file has fewer than ${offset} lines.]`
    yield* requireText(text, request)

    const isCut = Buffer.byteLength(text) > EXCERPT_BYTES
    const complete = isCut ? text.slice(0, text.lastIndexOf("\n") + 1) : text
    if (complete === "")
      return yield* new Mistake({ message: `Line ${offset} of ${path} is too long to read. Use bash.` })
    const { shown, next, last } = page(complete, offset, request)
    return [...shown, ...(isCut || next <= last ? [`[Lines from ${next} on are left out.]`] : [])].join("\n")
  })

export const read = (session: Session, request: Request): Answer =>
  Effect.matchEffect(session.readFile(request.path), {
    onSuccess: (bytes) => whole(bytes, request),
    onFailure: (error) =>
      error._tag === "FileFailed" && error.code === "EFBIG" ? excerpt(session, request) : Effect.fail(error),
  })
