/** What was said to the model and by it, as far as the host reports that. */
import * as Journal from "@eval-guard/base/Journal"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { join } from "node:path"
import { OutputBuffer } from "./internal/outputBuffer.ts"

export const Said = Schema.Struct({ role: Schema.Literal("user", "assistant", "tool"), text: Schema.String })
export type Said = typeof Said.Type

/** The time is in ISO 8601. */
export const Entry = Schema.Struct({ time: Schema.String, ...Said.fields })
export type Entry = typeof Entry.Type

const MAX_ENTRY_BYTES = 16 * 1024
const MAX_BYTES = 8 * 1024 * 1024
const FULL = "[The transcript is full. Later entries are dropped.]"

const fileIn = (folder: string): string => join(folder, "transcript.jsonl")

const clip = (text: string): string => {
  const kept = new OutputBuffer(MAX_ENTRY_BYTES)
  kept.append(Buffer.from(text))
  return kept.output().text
}

/** Holds entries from elsewhere to the limits of a session's own transcript. */
export const limit = (entries: ReadonlyArray<Entry>): ReadonlyArray<Entry> => {
  const kept: Array<Entry> = []
  let bytes = 0
  for (const entry of entries) {
    if (bytes > MAX_BYTES) return [...kept, { ...entry, text: FULL }]
    const text = clip(entry.text)
    bytes += Buffer.byteLength(text)
    kept.push({ ...entry, text })
  }
  return kept
}

/** Gives a function that appends an entry. A long text keeps its start and its end. */
export const open = (folder: string): Effect.Effect<(said: Said) => void, never, Scope.Scope> =>
  Effect.zipWith(Journal.open(fileIn(folder)), Effect.clock, (journal, clock) => ({ role, text }) => {
    if (journal.bytes() > MAX_BYTES) return
    const time = new Date(clock.unsafeCurrentTimeMillis()).toISOString()
    journal.append(JSON.stringify({ time, role, text: clip(text) }))
    if (journal.bytes() > MAX_BYTES) journal.append(JSON.stringify({ time, role, text: FULL }))
  })

export const read = (folder: string): Effect.Effect<ReadonlyArray<Entry>, StorageError> =>
  Effect.map(
    Journal.read(fileIn(folder), Entry),
    Option.getOrElse(() => []),
  )
