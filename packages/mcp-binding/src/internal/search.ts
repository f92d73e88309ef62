/** What `grep` and `glob` share. They search with commands, so that the kernel confines them. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as Paths from "eval-guard/Paths"
import * as Process from "eval-guard/Process"
import { isUtf8 } from "node:buffer"
import { stat } from "node:fs/promises"
import { join, relative } from "node:path"
import { type Answer, described, Mistake, type Session } from "./tool.ts"

/** A search runs two long commands in turn, and many clients give up on a call after 60 seconds. */
const TIMEOUT_SECONDS = 25
const MAX_COMPLAINT_BYTES = 2000
const NAMES_SHOWN = 10

export const place = {
  path: Schema.optional(described(Schema.String, "Where to search. By default the workspace.")),
}

/** Bytes as a string with one character for each. Names and lines need not be UTF-8. */
export type Raw = string
export const toRaw = (text: string): Raw => Buffer.from(text).toString("latin1")
export const fromRaw = (raw: Raw): string => Buffer.from(raw, "latin1").toString()

/** Shows a name as it is, or in bash's `$'...'` if it holds a control character or is not UTF-8. */
export const showName = (raw: Raw): string => {
  if (isUtf8(Buffer.from(raw, "latin1")) && !/[^ -~\x80-\xff]/.test(raw)) return fromRaw(raw)
  const escaped = raw.replace(/[^ -~]|['\\]/g, (byte) => `\\x${Buffer.from(byte, "latin1").toString("hex")}`)
  return `$'${escaped}'`
}

/** Spells an absolute path as the other tools take it: from the workspace, if it lies within. */
export const fromWorkspace = ({ workspace }: Session, path: string): string =>
  Paths.isWithin(path, workspace) ? relative(workspace, path) : path

/** Gives a path's real place and its type, or fails with the reason why the session cannot use it. */
export const inspect = (session: Session, path: string) =>
  Effect.gen(function* () {
    const pinned = yield* session.pin(path)
    return { root: (yield* session.locate(path)).target, stats: yield* Effect.promise(() => stat(pinned)) }
  }).pipe(Effect.scoped)

/** The forbidden paths beneath `root`. A search leaves them alone, since a look at one would be on record. */
export const forbiddenIn = (session: Session, root: string): ReadonlyArray<string> =>
  session
    .hiddenPaths()
    .map((path) => join(session.workspace, path))
    .filter((path) => Paths.isWithin(path, root))

export const literally = (path: string): string => path.replace(/[\\*?[\]{}\s]/g, "\\$&")

export interface Ending {
  /** The exit status, or null if the program did not get to its end. */
  readonly code: number | null
  /** Says what went wrong, or is empty. */
  readonly complaint: string
}

/**
 * Runs a program, and gives `take` each record of its output. `record` is sticky, and ends in `terminator`.
 * The program is stopped when `take` returns false.
 */
export const scan = (
  session: Session,
  argv: ReadonlyArray<string>,
  { record, terminator }: { readonly record: RegExp; readonly terminator: string },
  take: (fields: RegExpMatchArray) => boolean,
) =>
  Effect.gen(function* () {
    const { stdout, stderr, closeInput, exit, kill } = yield* session.spawn(argv)
    yield* closeInput
    const errors = yield* Effect.forkScoped(Process.capture(stderr, MAX_COMPLAINT_BYTES))
    let [pending, wantsMore] = ["", true]
    const feed = (chunk: Uint8Array): boolean => {
      const raw = Buffer.from(chunk).toString("latin1")
      pending += raw
      if (!raw.includes(terminator)) return true
      let used = 0
      for (const fields of pending.matchAll(record)) {
        used += fields[0].length
        if (!(wantsMore = take(fields))) break
      }
      pending = pending.slice(used)
      return wantsMore
    }
    const reading = Stream.runForEachWhile(stdout, (chunk) => Effect.sync(() => feed(chunk)))
    const isLate = Option.isNone(yield* Effect.timeoutOption(reading, TIMEOUT_SECONDS * 1000))
    if (isLate || !wantsMore) yield* kill("SIGKILL")

    const ended = yield* exit
    const said = (yield* Fiber.join(errors)).text.trim()
    const hasFailed = wantsMore && (ended.code === null || (ended.code > 1 && said === ""))
    const failure = isLate ? `was stopped after ${TIMEOUT_SECONDS} seconds` : Process.describe(ended)
    const complaint = [said, hasFailed ? `The search ${failure}.` : ""].join("\n").trim()
    return { code: ended.code, complaint } satisfies Ending
  }).pipe(Effect.scoped)

/** Makes a note that names some paths, or none if there are none. */
export const naming = (what: string, paths: ReadonlyArray<Raw>): ReadonlyArray<string> => {
  const names = [...new Set(paths)].toSorted()
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : ""
  return names.length === 0
    ? []
    : [`[${what}: ${names.slice(0, NAMES_SHOWN).map(showName).join(", ")}${more}.]`]
}

export const forbiddenNote = (session: Session, roots: ReadonlyArray<string>): ReadonlyArray<string> =>
  naming(
    "Not searched, since they are forbidden",
    roots.flatMap((root) => forbiddenIn(session, root)).map((path) => toRaw(fromWorkspace(session, path))),
  )

/** A search that found nothing and had trouble is an error, and never "no match". */
export const report = (
  found: ReadonlyArray<string>,
  notes: ReadonlyArray<string>,
  complaints: ReadonlyArray<string>,
): Answer => {
  const trouble = [...new Set(complaints.flatMap((text) => text.split("\n")))].join("\n").trim()
  if (trouble === "")
    return Effect.succeed([...(found.length > 0 ? found : ["[No match.]"]), ...notes].join("\n"))
  const text = [...found, ...notes, "[The search is incomplete.]", trouble].join("\n")
  return found.length > 0 ? Effect.succeed(text) : new Mistake({ message: text })
}
