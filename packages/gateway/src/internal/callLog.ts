/** Writes down each call as it ends. A request repeats the whole conversation, so only what is new in it is kept. */
import * as Journal from "@eval-guard/base/Journal"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import type { Reply, Told } from "./formats/format.ts"
import type { Call } from "./inspect.ts"
import type { Charge } from "./ledger.ts"

const MAX_TEXT = 64 * 1024
const MAX_NAME = 256
/** Past the first limit a call keeps only its figures, and past the second it is only in the totals. */
const MAX_BYTES_WITH_TEXT = 32 * 1024 * 1024
const MAX_BYTES = 64 * 1024 * 1024
const FULL = "[The record is full, so this text is dropped.]"

const { String: Text, Number: Figure, optional } = Schema

export const Entry = Schema.Union(
  Schema.Struct({
    time: Text,
    role: Schema.Literal("system", "user", "tool"),
    text: Text,
    callId: optional(Text),
    tool: optional(Text),
  }),
  Schema.Struct({
    time: Text,
    role: Schema.Literal("assistant"),
    text: Text,
    reasoning: Text,
    toolCalls: Schema.Array(Schema.Struct({ id: Text, name: Text, arguments: Text })),
    model: Text,
    tokens: Schema.Struct({ input: Figure, output: Figure, cacheRead: Figure }),
    costUsd: Schema.NullOr(Figure),
    isEstimated: Schema.Boolean,
    problem: optional(Text),
  }),
)
export type Entry = typeof Entry.Type

export interface CallLog {
  /** Notes the time of a call, and gives the function that writes it down. */
  readonly begin: (call: Call) => (reply: Reply, charge: Charge, problem: string | undefined) => void
  readonly entries: Effect.Effect<ReadonlyArray<Entry>, StorageError>
}

const clipped = (key: string, value: unknown): unknown => {
  const limit = ["text", "reasoning", "arguments"].includes(key) ? MAX_TEXT : MAX_NAME
  if (typeof value !== "string" || value.length <= limit) return value
  const text = `${value.slice(0, limit / 2)}\n[${value.length - limit} characters dropped]\n${value.slice(-limit / 2)}`
  // A cut may split a surrogate pair, which strict readers of JSON refuse.
  return Buffer.from(text).toString()
}

const hashOf = ({ role, callId, text }: Told): string =>
  createHash("sha1")
    .update(`${role} ${callId} ${text.length} `)
    .update(text.slice(0, MAX_TEXT))
    .digest("base64")

export const openCallLog = (file: string): Effect.Effect<CallLog, never, Scope.Scope> =>
  Effect.zipWith(Journal.open(file), Effect.clock, (journal, clock): CallLog => {
    const time = (): string => new Date(clock.unsafeCurrentTimeMillis()).toISOString()
    const append = (entry: Entry): void => journal.append(JSON.stringify(entry, clipped))
    const hasRoom = (): boolean => journal.bytes() < MAX_BYTES_WITH_TEXT

    /** How often one request has held each text. A conversation may well say the same twice. */
    const known = new Map<string, number>()
    const appendNew = (all: ReadonlyArray<Told>, sentAt: string): void => {
      const counts = new Map<string, number>()
      for (const told of all) {
        if (!hasRoom()) return
        if (told.text === "" && told.role !== "tool") continue
        const hash = hashOf(told)
        const count = (counts.get(hash) ?? 0) + 1
        counts.set(hash, count)
        if (count <= (known.get(hash) ?? 0)) continue
        known.set(hash, count)
        append({ time: sentAt, ...told })
      }
    }

    return {
      begin: ({ route, request, model }) => {
        const sentAt = time()
        return ({ text, reasoning, toolCalls }, charge, problem) => {
          if (journal.bytes() > MAX_BYTES) return
          if (hasRoom()) appendNew(route.format?.told(request) ?? [], sentAt)
          const said = hasRoom()
            ? { text, reasoning, toolCalls: [...toolCalls.values()] }
            : { text: FULL, reasoning: "", toolCalls: [] }
          append({ time: time(), role: "assistant", ...said, model, ...charge, problem })
        }
      },
      entries: Effect.map(
        Journal.read(file, Entry),
        Option.getOrElse(() => []),
      ),
    }
  })
