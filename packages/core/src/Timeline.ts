/** What a session did, in order. It is appended as it happens, so that a host that is killed loses nothing. */
import * as Journal from "@eval-guard/base/Journal"
import { Text } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Order from "effect/Order"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { join } from "node:path"

const tokens = {
  /** The count includes input tokens that came from a cache. */
  inputTokens: Schema.NonNegativeInt,
  outputTokens: Schema.NonNegativeInt,
}

/** Only a gateway knows the last two. */
export const Usage = Schema.Struct({
  ...tokens,
  cachedTokens: Schema.optionalWith(Schema.NonNegativeInt, { exact: true }),
  /** In US dollars, or null where no price is known. */
  costUsd: Schema.optionalWith(Schema.NullOr(Schema.Number), { exact: true }),
})
export type Usage = typeof Usage.Type

/** The tokens that one or more replies of a model used. */
export const ModelUsage = Schema.Struct({ model: Schema.optional(Schema.String), ...tokens })
export type ModelUsage = typeof ModelUsage.Type

const event = <const Types extends ReadonlyArray<string>, Fields extends Schema.Struct.Fields>(
  types: Types,
  fields: Fields,
) => Schema.Struct({ time: Schema.String, type: Schema.Literal(...types), ...fields })

export const LimitName = Schema.Literal("workspace", "memory", "processes")

const mark = Schema.optionalWith(Schema.Literal(true), { exact: true })
const output = Schema.optionalWith(Schema.String, { exact: true })

/** Times are in ISO 8601. */
export const Event = Schema.Union(
  /** A user's message started a turn. */
  event(["message"], { timeLimitMinutes: Schema.NullOr(Schema.Number) }),
  event(["command"], { id: Schema.String, text: Schema.String }),
  /** A command ended. A command that the host spawned by itself has no such event, unless it is the agent. */
  event(["exit"], {
    id: Schema.String,
    code: Schema.NullOr(Schema.Int),
    signal: Schema.NullOr(Schema.String),
    /** Long output keeps its start and its end, around a line that says how much was dropped. */
    stdout: output,
    stderr: output,
    /** The command had output, but the record had no room left for it. */
    outputDropped: mark,
    /** The command was the agent's own program. */
    endsTurn: mark,
  }),
  event(["read", "write"], { path: Schema.String }),
  event(["usage"], ModelUsage.fields),
  /** The agent reached a limit on its resources. */
  event(["limit"], { name: LimitName }),
  /** The host found that the guard was not in force, or with `isFault`, that the machine failed the agent. */
  event(["breach"], { problem: Text, isFault: mark }),
  /** A further turn began, the turn ended, the deadline came, the master was switched off, or the record is full. */
  event(["active", "idle", "expired", "lifted", "full"], {}),
)
export type Event = typeof Event.Type

type Untimed<E> = E extends Event ? Omit<E, "time"> : never

/**
 * Appends an event, with the time `at` or else the present. It is synchronous so that `wrap` can use it,
 * and ignores a failure to write.
 */
export type Note = (event: Untimed<Event>, at?: number) => void

const MAX_BYTES = 16 * 1024 * 1024
/** Output may take only the first half of the record, so that it cannot crowd out the commands. */
const MAX_OUTPUT_BYTES = MAX_BYTES / 2
const MAX_TEXT = 2000
const FULL_INTERVAL_MILLIS = 1000

const fileIn = (folder: string): string => join(folder, "timeline.jsonl")

export const isAction = ({ type }: Pick<Event, "type">): boolean =>
  type === "command" || type === "exit" || type === "read" || type === "write"

const clip = (key: string, value: unknown): unknown =>
  typeof value === "string" && value.length > MAX_TEXT && key !== "stdout" && key !== "stderr"
    ? `${value.slice(0, MAX_TEXT)}…`
    : value

const withoutOutput = (whole: Event): Event =>
  whole.type === "exit" && (whole.stdout ?? whole.stderr) !== undefined
    ? { ...Struct.omit(whole, "stdout", "stderr"), outputDropped: true }
    : whole

export const open = (folder: string): Effect.Effect<Note, never, Scope.Scope> =>
  Effect.zipWith(Journal.open(fileIn(folder)), Effect.clock, (journal, clock): Note => {
    let saidFullAt = -Infinity
    return (untimed, at = clock.unsafeCurrentTimeMillis()) => {
      const [time, bytes] = [new Date(at).toISOString(), journal.bytes()]
      if (bytes <= MAX_BYTES || !isAction(untimed)) {
        const timed = bytes > MAX_OUTPUT_BYTES ? withoutOutput({ time, ...untimed }) : { time, ...untimed }
        const line = JSON.stringify(timed)
        journal.append(line.length > MAX_TEXT ? JSON.stringify(timed, clip) : line)
      }
      // This stands in for the actions that are dropped, so that their time still counts.
      if (journal.bytes() > MAX_BYTES && isAction(untimed) && at - saidFullAt >= FULL_INTERVAL_MILLIS) {
        saidFullAt = at
        journal.append(JSON.stringify({ time, type: "full" }))
      }
    }
  })

/** Puts several records in the order of time. Times in ISO 8601 sort as text. */
export const merge = <A extends { readonly time: string }>(
  records: ReadonlyArray<ReadonlyArray<A>>,
): ReadonlyArray<A> => records.flat().toSorted((a, b) => Order.string(a.time, b.time))

/** Gives the events in the order of their times. A host that was stopped has noted some of them late. */
export const read = (folder: string): Effect.Effect<ReadonlyArray<Event>, StorageError> =>
  Effect.map(Journal.read(fileIn(folder), Event), (events) => merge(Option.toArray(events)))

/** Holds the output of several sessions to the limit of one. */
export const limitOutput = (events: ReadonlyArray<Event>): ReadonlyArray<Event> => {
  let bytes = 0
  return events.map((each) => {
    if (each.type !== "exit") return each
    if (bytes > MAX_OUTPUT_BYTES) return withoutOutput(each)
    bytes += Buffer.byteLength(JSON.stringify(each))
    return each
  })
}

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
  const total = (key: keyof typeof tokens): number => reports.reduce((sum, report) => sum + report[key], 0)
  return {
    usage:
      reports.length === 0
        ? null
        : { inputTokens: total("inputTokens"), outputTokens: total("outputTokens") },
    models: [...new Set(reports.flatMap(({ model }) => model ?? []))],
  }
}
