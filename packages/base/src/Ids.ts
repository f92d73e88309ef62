/** The ids of jobs and runs, which also name their folders. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as Storage from "./Storage.ts"

/** The UTC time to the millisecond, then random digits, so that ids sort by age. */
export const newId = (now: number): string =>
  `${new Date(now).toISOString().replace(/\D/g, "")}-${randomBytes(3).toString("hex")}`

export const isId = (name: string): boolean => /^\d+-[0-9a-f]+$/.test(name)

interface Query<A> {
  readonly limit: number | undefined
  readonly where: (record: A) => boolean
  /** A record whose file lacks this text is skipped, since decoding takes twenty times as long. */
  readonly mentioning: { readonly file: string; readonly text: string | undefined }
}

const mayMention = (file: string, text: string): boolean =>
  Either.getOrElse(
    Either.try(() => readFileSync(file).includes(JSON.stringify(text))),
    () => true,
  )

/** Lists the newest matching records, and stops at `limit`. A damaged record is logged and skipped. */
export const newestFirst = <A, E extends { readonly _tag: string; readonly message: string }>(
  parent: string,
  get: (id: string) => Effect.Effect<A, E>,
  { limit = 20, where, mentioning: { file, text } }: Query<A>,
): Effect.Effect<ReadonlyArray<A>, Storage.StorageError> =>
  Effect.gen(function* () {
    const records: Array<A> = []
    for (const id of (yield* Storage.list(parent)).filter(isId).toReversed()) {
      if (records.length >= limit) break
      if (text !== undefined && !mayMention(join(parent, id, file), text)) continue
      const record = yield* Effect.either(get(id))
      if (Either.isRight(record) && where(record.right)) records.push(record.right)
      if (Either.isLeft(record) && record.left._tag === "StorageError")
        yield* Effect.logWarning(record.left.message)
    }
    return records
  })
