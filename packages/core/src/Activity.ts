/**
 * When a session could have changed a file: while its sandbox had a process, or a file tool was writing.
 * Unlike the timeline this has no limit, and the sandbox keeps it up without the host.
 */
import * as Journal from "@eval-guard/base/Journal"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { join } from "node:path"

/** A period of time, in epoch milliseconds. `to` is infinite if no end is on record. */
export interface Span {
  readonly from: number
  readonly to: number
}

const Line = Schema.Struct({ from: Schema.Number, to: Schema.optional(Schema.Number) })

const fileIn = (folder: string): string => join(folder, "activity.jsonl")

export interface Log {
  /** See `Recorder.activityFile`. */
  readonly file: string
  /** Notes a span that lasts until the scope closes. */
  readonly during: Effect.Effect<void, never, Scope.Scope>
}

export const open = (folder: string): Effect.Effect<Log, never, Scope.Scope> =>
  Effect.map(Journal.open(fileIn(folder)), ({ append }) => {
    const note = (line: typeof Line.Type) => Effect.sync(() => append(JSON.stringify(line)))
    return {
      file: fileIn(folder),
      // Spans are compared with the times of files, so they do not come from `Clock`.
      during: Effect.acquireRelease(
        Effect.tap(Effect.sync(Date.now), (from) => note({ from })),
        (from) => note({ from, to: Date.now() }),
      ),
    }
  })

/** Gives nothing for a session that has no such record. */
export const read = (folder: string): Effect.Effect<Option.Option<ReadonlyArray<Span>>, StorageError> =>
  Effect.map(
    Journal.read(fileIn(folder), Line),
    Option.map((lines) => {
      const [ended, unended] = [new Array<Span>(), new Set<number>()]
      for (const { from, to } of lines) {
        if (to === undefined) {
          unended.add(from)
        } else {
          unended.delete(from)
          ended.push({ from, to })
        }
      }
      return [...ended, ...[...unended].map((from) => ({ from, to: Infinity }))]
    }),
  )
