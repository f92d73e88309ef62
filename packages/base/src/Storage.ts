/**
 * Files that several processes share: replaced atomically, versioned, and decoded on the way in. `FileSystem` of
 * @effect/platform does not serve, since it has no O_NOFOLLOW or O_NONBLOCK, and an interruption abandons its calls.
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { execFile } from "node:child_process"
import { randomBytes } from "node:crypto"
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFile,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs"
import * as fs from "node:fs/promises"
import { dirname } from "node:path"
import { promisify } from "node:util"
import * as Decoding from "./Decoding.ts"
import { errorCode, phraseError, refusal } from "./Errno.ts"
import { say } from "./internal/phrases.ts"
import { giveWay } from "./Pacing.ts"
import * as Phrase from "./Phrase.ts"

export class StorageError extends Schema.TaggedError<StorageError>()("StorageError", {
  /** A verb, such as "read". */
  action: Schema.String,
  path: Schema.String,
  ...Phrase.Reason,
  /** The errno name, if the system refused. */
  code: Schema.optional(Schema.String),
}) {
  /** Wraps what a file operation threw. */
  static of(action: string, path: string, error: unknown): StorageError {
    return new StorageError({ action, path, ...Phrase.because(phraseError(error)), code: errorCode(error) })
  }
  get phrase(): Phrase.Phrase {
    return say.storageFailed({ action: this.action, path: this.path, reason: this.because ?? this.reason })
  }
  override get message(): string {
    return this.phrase.text
  }
}

/** Runs file operations to their end, so that clean-up after an interruption never races them. */
export const attempt = <A>(
  action: string,
  path: string,
  operation: () => Promise<A>,
): Effect.Effect<A, StorageError> =>
  Effect.tryPromise({
    try: operation,
    catch: (error) => StorageError.of(action, path, error),
  }).pipe(Effect.uninterruptible)

const BATCH_MILLIS = 10

/**
 * Like an `attempt` for each item, but many in one, since an effect for each would cost more than a small file does.
 * Other work, and an interruption, get their turn between the batches.
 */
export const attemptEach = <A>(
  action: string,
  items: Iterable<A>,
  pathOf: (item: A) => string,
  operation: (item: A) => Promise<unknown> | void,
): Effect.Effect<void, StorageError> =>
  Effect.gen(function* () {
    const rest = items[Symbol.iterator]()
    let next = rest.next()
    const batch = async (): Promise<void> => {
      await giveWay()
      for (
        const end = performance.now() + BATCH_MILLIS;
        !next.done && performance.now() < end;
        next = rest.next()
      )
        await operation(next.value)
    }
    const explain = (error: unknown): StorageError => StorageError.of(action, pathOf(next.value), error)
    while (!next.done) yield* Effect.uninterruptible(Effect.tryPromise({ try: batch, catch: explain }))
  })

/** Turns "no such file" into `None`. */
export const optional = <A, R>(
  effect: Effect.Effect<A, StorageError, R>,
): Effect.Effect<Option.Option<A>, StorageError, R> =>
  effect.pipe(
    Effect.asSome,
    Effect.catchIf(
      (error) => error.code === "ENOENT",
      () => Effect.succeedNone,
    ),
  )

export const makeFolder = (path: string): Effect.Effect<void, StorageError> =>
  attempt("create", path, async () => void mkdirSync(path, { recursive: true, mode: 0o700 }))

/** The names in a folder, sorted. A missing folder has none. */
export const list = (folder: string): Effect.Effect<ReadonlyArray<string>, StorageError> =>
  optional(attempt("list", folder, () => fs.readdir(folder))).pipe(
    Effect.map((names) => Option.getOrElse(names, () => []).toSorted()),
  )

const SMALL_BYTES = 64 * 1024

/** Reads a regular file, and refuses a larger one or anything else without blocking on it. */
export const readBytes = (
  path: string,
  options: { readonly maxBytes: number; readonly followLink?: boolean },
): Effect.Effect<Buffer, StorageError> =>
  attempt("read", path, async () => {
    const { O_RDONLY, O_NONBLOCK, O_NOFOLLOW } = fs.constants
    const fd = openSync(path, O_RDONLY | O_NONBLOCK | (options.followLink === false ? O_NOFOLLOW : 0))
    try {
      const stats = fstatSync(fd)
      if (!stats.isFile()) throw refusal(say.notRegularFile)
      if (stats.size > options.maxBytes) throw refusal(say.tooLarge({ bytes: options.maxBytes }))
      // For a small file, the trips to the thread pool would take most of the time.
      return stats.size < SMALL_BYTES ? readFileSync(fd) : await promisify(readFile)(fd)
    } finally {
      closeSync(fd)
    }
  })

/** Reads text as editors save it: UTF-8 or UTF-16, with or without a BOM, with either line ending. */
export const readText = (
  path: string,
  options: Parameters<typeof readBytes>[1],
): Effect.Effect<string, StorageError> =>
  Effect.flatMap(readBytes(path, options), (bytes) =>
    Option.match(Decoding.text(bytes), {
      onSome: Effect.succeed,
      onNone: () => new StorageError({ action: "read", path, ...Phrase.because(say.notText) }),
    }),
  )

/** Writes a file atomically: readers see the old content or the new, never a part, even after a crash. */
export const replace = (path: string, content: string | Uint8Array): Effect.Effect<void, StorageError> =>
  Effect.zipRight(
    makeFolder(dirname(path)),
    attempt("write", path, async () => {
      const draft = `${path}.${randomBytes(4).toString("hex")}.tmp`
      try {
        await fs.writeFile(draft, content, { flag: "wx", mode: 0o600, flush: true })
        await fs.rename(draft, path)
      } finally {
        await fs.rm(draft, { force: true })
      }
    }),
  )

/**
 * Like `replace`, but ten times as fast, for a few bytes that need not survive a crash. An image's other users can read
 * them, so the folder must lie in a private one.
 */
export const show = (path: string, text: string): Effect.Effect<void, StorageError> =>
  attempt("write", path, async () => {
    mkdirSync(dirname(dirname(path)), { recursive: true, mode: 0o700 })
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(`${path}.tmp`, text)
    renameSync(`${path}.tmp`, path)
  })

const STUBBORN = ["EACCES", "EPERM", "ENAMETOOLONG", "ENOTEMPTY"]

// chmod and rm walk the tree by descriptors, and so have no limit on a path's length.
const BY_FORCE = 'chmod -R u+rwX -- "$0"; rm -rf -- "$0" || unshare --map-root-user --map-auto rm -rf -- "$0"'

/**
 * Removes a file or a tree, also one that a program made unreadable or very deep, or that an image's users own. Links
 * are not followed.
 */
export const remove = (path: string): Effect.Effect<void, StorageError> =>
  attempt("remove", path, async () => {
    try {
      await fs.rm(path, { recursive: true, force: true })
    } catch (error) {
      if (!STUBBORN.includes(errorCode(error) ?? "") || !(await fs.lstat(path)).isDirectory()) throw error
      await promisify(execFile)("/bin/sh", ["-c", BY_FORCE, path]).catch(() => {
        throw error
      })
    }
  })

export interface Document<A> {
  readonly read: (path: string) => Effect.Effect<Option.Option<A>, StorageError>
  readonly write: (path: string, value: A) => Effect.Effect<void, StorageError>
}

const Versioned = Schema.parseJson(
  Schema.Struct({ formatVersion: Schema.Int }, Schema.Record({ key: Schema.String, value: Schema.Unknown })),
)

/** Turns the body of a file in one format into that of the next. */
export type Migration = (body: Readonly<Record<string, unknown>>) => Readonly<Record<string, unknown>>

/**
 * Declares a JSON file format. Its version is 1, plus one for each migration. An older file is migrated as it is read,
 * and rewritten only by the next write. A damaged file, or one from a newer release, is an error and is left as it is.
 */
export const document = <A, I extends object>(
  schema: Schema.Schema<A, I>,
  migrations: ReadonlyArray<Migration> = [],
): Document<A> => {
  const formatVersion = 1 + migrations.length
  const decode = (path: string, text: string): Effect.Effect<A, StorageError> =>
    Effect.gen(function* () {
      const { formatVersion: found, ...body } = yield* Decoding.check(Versioned, text)
      if (found < 1 || found > formatVersion)
        return yield* Effect.fail(say.otherFormat({ found, known: formatVersion }))
      return yield* Decoding.check(
        schema,
        migrations.slice(found - 1).reduce((older, migrate) => migrate(older), body),
      )
    }).pipe(
      Effect.mapError(
        (problem) => new StorageError({ action: "read", path, ...Phrase.because(say.damaged({ problem })) }),
      ),
    )
  return {
    read: (path) =>
      optional(Effect.flatMap(readText(path, { maxBytes: 256 * 1024 * 1024 }), (text) => decode(path, text))),
    write: (path, value) =>
      Effect.suspend(() =>
        replace(path, `${JSON.stringify({ formatVersion, ...Schema.encodeSync(schema)(value) }, null, 2)}\n`),
      ),
  }
}
