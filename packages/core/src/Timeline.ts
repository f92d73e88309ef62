/** What a session did, in order. It is appended as it happens, so that a host that is killed loses nothing. */
import { Text } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { closeSync, fstatSync, mkdirSync, openSync, writeSync } from "node:fs"
import { join } from "node:path"

const tokens = {
  /** The count includes input tokens that came from a cache. */
  inputTokens: Schema.NonNegativeInt,
  outputTokens: Schema.NonNegativeInt,
}

export const Usage = Schema.Struct(tokens)
export type Usage = typeof Usage.Type

/** The tokens that one or more replies of a model used. */
export const ModelUsage = Schema.Struct({ model: Schema.optional(Schema.String), ...tokens })
export type ModelUsage = typeof ModelUsage.Type

const event = <const Types extends ReadonlyArray<string>, Fields extends Schema.Struct.Fields>(
  types: Types,
  fields: Fields,
) => Schema.Struct({ time: Schema.String, type: Schema.Literal(...types), ...fields })

/** Times are in ISO 8601. */
export const Event = Schema.Union(
  /** A user's message started a turn. */
  event(["message"], { timeLimitMinutes: Schema.NullOr(Schema.Number) }),
  event(["command"], { id: Schema.String, text: Schema.String }),
  /** A command ended. A command that the host spawned by itself has no such event. */
  event(["exit"], {
    id: Schema.String,
    code: Schema.NullOr(Schema.Int),
    signal: Schema.NullOr(Schema.String),
  }),
  event(["read", "write"], { path: Schema.String }),
  event(["usage"], ModelUsage.fields),
  /** The host found that the guard was not in force. */
  event(["breach"], { problem: Text }),
  /** A further turn began, the turn ended, the deadline came, the master was switched off, or the record is full. */
  event(["active", "idle", "expired", "lifted", "full"], {}),
)
export type Event = typeof Event.Type

type Untimed<E> = E extends Event ? Omit<E, "time"> : never

/** Appends an event. It is synchronous so that `wrap` can use it, and ignores a failure to write. */
export type Note = (event: Untimed<Event>) => void

const HEADER = '{"formatVersion":1}'
const MAX_BYTES = 16 * 1024 * 1024
const MAX_TEXT = 2000

const fileIn = (folder: string): string => join(folder, "timeline.jsonl")

export const isAction = ({ type }: Pick<Event, "type">): boolean =>
  type === "command" || type === "exit" || type === "read" || type === "write"

export const open = (folder: string): Effect.Effect<Note, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Effect.clock
    let [bytes, isClosed] = [0, false]
    // The file stays open, since opening it for each event would be a tenth of a command's cost.
    let fd: number | undefined
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isClosed = true
        if (fd !== undefined) closeSync(fd)
      }),
    )

    const append: Note = Option.liftThrowable((untimed: Untimed<Event>) => {
      if (fd === undefined) {
        mkdirSync(folder, { recursive: true, mode: 0o700 })
        fd = openSync(fileIn(folder), "a", 0o600)
        bytes = fstatSync(fd).size
        // An earlier owner may have died in the middle of a line.
        writeSync(fd, `${bytes === 0 ? HEADER : ""}\n`)
      }
      const timed = { time: new Date(clock.unsafeCurrentTimeMillis()).toISOString(), ...untimed }
      const line = JSON.stringify(timed)
      bytes += writeSync(fd, `${line.length > MAX_TEXT ? JSON.stringify(timed, clip) : line}\n`)
    })
    return (untimed) => {
      const wasFull = bytes > MAX_BYTES
      if (isClosed || (wasFull && isAction(untimed))) return
      append(untimed)
      if (!wasFull && bytes > MAX_BYTES) append({ type: "full" })
    }
  })

const clip = (_: string, value: unknown): unknown =>
  typeof value === "string" && value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT)}…` : value

const decodeLine = Schema.decodeOption(Schema.parseJson(Event))

export const read = (folder: string): Effect.Effect<ReadonlyArray<Event>, Storage.StorageError> =>
  Storage.optional(Storage.readBytes(fileIn(folder), { maxBytes: 16 * MAX_BYTES })).pipe(
    Effect.map((bytes) => Option.match(bytes, { onNone: () => [], onSome: (all) => `${all}`.split("\n") })),
    Effect.map((lines) => lines.flatMap((line) => Option.toArray(decodeLine(line)))),
  )

export const merge = (timelines: ReadonlyArray<ReadonlyArray<Event>>): ReadonlyArray<Event> =>
  timelines.flat().toSorted((a, b) => Date.parse(a.time) - Date.parse(b.time))

/** Writes an argv as a person would type it. For `sh -c SCRIPT` it gives the script alone. */
export const spell = (argv: ReadonlyArray<string>): string => {
  const [program = "", flag = "", script, ...rest] = argv
  if (/(^|\/)(ba|da|z)?sh$/.test(program) && /^-l?c$/.test(flag) && script !== undefined && rest.length === 0)
    return script
  return argv
    .map((word) => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ")
}

/** Sums the reported tokens, and lists the models in the order of their first reply. */
export const consumption = (
  events: ReadonlyArray<Event>,
): { readonly usage: Usage | null; readonly models: ReadonlyArray<string> } => {
  const reports = events.filter((each) => each.type === "usage")
  const total = (key: keyof Usage): number => reports.reduce((sum, report) => sum + report[key], 0)
  return {
    usage:
      reports.length === 0
        ? null
        : { inputTokens: total("inputTokens"), outputTokens: total("outputTokens") },
    models: [...new Set(reports.flatMap(({ model }) => model ?? []))],
  }
}
