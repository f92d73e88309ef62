/** Decodes what people write, and states each problem in one line. */
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { inspect } from "node:util"
import { say } from "./internal/phrases.ts"
import * as Phrase from "./Phrase.ts"

const encodingOf = (bytes: Uint8Array): string => {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le"
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8"
}

/** Decodes UTF-8 or UTF-16, drops a BOM and turns CRLF into LF. Gives `None` if the bytes are not text. */
export const text: (bytes: Uint8Array) => Option.Option<string> = Option.liftThrowable((bytes: Uint8Array) =>
  new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replaceAll("\r\n", "\n"),
)

const COMPLAINT = Symbol.for("eval-guard/Decoding/complaint")

/** Gives every failure of a schema the one phrase that `complain` makes of the input. */
export const failingWith = <A, I>(
  complain: (actual: unknown) => Phrase.Phrase,
  schema: Schema.Schema<A, I>,
): Schema.Schema<A, I> =>
  schema.annotations({
    [COMPLAINT]: complain,
    message: ({ actual }) => ({ message: complain(actual).text, override: true }),
  })

/** Gives every failure of a schema one message: "expected …, got …". */
export const expecting = <A, I>(what: Phrase.Text, schema: Schema.Schema<A, I>): Schema.Schema<A, I> =>
  failingWith(
    (actual) =>
      say.expected({ what, got: typeof actual === "string" ? JSON.stringify(actual) : inspect(actual) }),
    schema,
  )

/** Finds the phrase that `failingWith` attached to a schema on the path to the first problem, if any. */
const complaintIn = (issue: ParseResult.ParseIssue): Phrase.Phrase | undefined => {
  const complain = "ast" in issue && "annotations" in issue.ast ? issue.ast.annotations[COMPLAINT] : undefined
  if (Predicate.isFunction(complain)) return Schema.validateSync(Phrase.Phrase)(complain(issue.actual))
  if (issue._tag === "Composite") return complaintIn("_tag" in issue.issues ? issue.issues : issue.issues[0])
  return "issue" in issue ? complaintIn(issue.issue) : undefined
}

export interface Problem {
  readonly path: ReadonlyArray<PropertyKey>
  /** The problem together with its key, for a message about a file or a flag. */
  readonly phrase: Phrase.Text
  /** The problem without its key where possible, for a form that shows it beside the field. */
  readonly complaint: Phrase.Text
  /** `phrase` in English. */
  readonly text: string
}

const explain = (error: ParseResult.ParseError): Problem => {
  const [{ _tag, path = [], message = error.message } = {}] =
    ParseResult.ArrayFormatter.formatErrorSync(error)
  const key = path.join(".")
  const problem = (phrase: Phrase.Text, complaint = phrase): Problem => ({
    path,
    phrase,
    complaint,
    text: Phrase.inEnglish(phrase),
  })
  if (_tag === "Missing") return problem(say.keyMissing({ key }))
  if (_tag === "Unexpected") {
    const known = message.replace(/^.*expected: /, "").replaceAll(" | ", ", ")
    return problem(say.keyUnknown({ key, known: known.replaceAll('"', "") }))
  }
  const [, what, got] = /^Expected (.*?), actual (.*)$/s.exec(message) ?? []
  const complaint = complaintIn(error.issue) ?? (what && got ? say.expected({ what, got }) : message)
  return problem(key === "" ? complaint : say.atKey({ key, problem: complaint }), complaint)
}

/** Decodes `input` or locates its first problem. Unknown keys are refused, so no typo goes unnoticed. */
export const locate = <A, I>(schema: Schema.Schema<A, I>, input: unknown): Either.Either<A, Problem> =>
  Either.mapLeft(Schema.decodeUnknownEither(schema)(input, { onExcessProperty: "error" }), explain)

/** Decodes as `locate` does, and gives the problem as a phrase. */
export const check = <A, I>(schema: Schema.Schema<A, I>, input: unknown): Either.Either<A, Phrase.Text> =>
  Either.mapLeft(locate(schema, input), (problem) => problem.phrase)

/** Decodes as `locate` does, and gives the problem in English. */
export const decode = <A, I>(schema: Schema.Schema<A, I>, input: unknown): Either.Either<A, string> =>
  Either.mapLeft(locate(schema, input), (problem) => problem.text)
