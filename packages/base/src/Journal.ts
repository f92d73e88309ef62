/** Files of JSON lines that are appended as things happen, so that a host that is killed loses nothing. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { closeSync, fstatSync, mkdirSync, openSync, writeSync } from "node:fs"
import { dirname } from "node:path"
import { setImmediate } from "node:timers/promises"
import * as Storage from "./Storage.ts"

const HEADER = '{"formatVersion":1}'
const MAX_READ_BYTES = 256 * 1024 * 1024
const LINES_AT_A_TIME = 2000

/** Both members are synchronous, and ignore a file that cannot be written. */
export interface Journal {
  readonly append: (line: string) => void
  readonly bytes: () => number
}

/** The file is made on first use, and nothing is written once the scope has closed. */
export const open = (file: string): Effect.Effect<Journal, never, Scope.Scope> =>
  Effect.gen(function* () {
    let [bytes, isClosed] = [0, false]
    // The file stays open, since opening it for each line would be a tenth of a command's cost.
    let fd: number | undefined
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isClosed = true
        if (fd !== undefined) closeSync(fd)
      }),
    )

    const write = Option.liftThrowable((text: string) => {
      if (isClosed) return
      if (fd === undefined) {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
        fd = openSync(file, "a", 0o600)
        bytes = fstatSync(fd).size
        // An earlier owner may have died in the middle of a line.
        writeSync(fd, `${bytes === 0 ? HEADER : ""}\n`)
      }
      if (text !== "") bytes += writeSync(fd, text)
    })
    return {
      append: (line) => void write(`${line}\n`),
      bytes: () => {
        write("")
        return bytes
      },
    }
  })

/** Gives the lines that fit the schema, or none without a file. A long file does not block the event loop. */
export const read = <A, I>(
  file: string,
  schema: Schema.Schema<A, I>,
): Effect.Effect<Option.Option<ReadonlyArray<A>>, Storage.StorageError> =>
  Effect.gen(function* () {
    const bytes = yield* Storage.optional(Storage.readBytes(file, { maxBytes: MAX_READ_BYTES }))
    if (Option.isNone(bytes)) return Option.none()
    const [decode, found] = [Schema.decodeOption(Schema.parseJson(schema)), new Array<A>()]
    for (const [index, line] of `${bytes.value}`.split("\n").entries()) {
      if ((index + 1) % LINES_AT_A_TIME === 0) yield* Effect.promise(() => setImmediate())
      if (line !== "" && line !== HEADER) found.push(...Option.toArray(decode(line)))
    }
    return Option.some(found)
  })
