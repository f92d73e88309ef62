/** Downloads one large file, and picks up where a broken attempt stopped. */
import { phraseError } from "@eval-guard/base/Errno"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { createHash } from "node:crypto"
import { statSync } from "node:fs"
import * as fs from "node:fs/promises"
import { unescape } from "node:querystring"
import { say } from "./phrases.ts"

const MEBIBYTE = 1024 * 1024
const MAX_BYTES = 1024 * MEBIBYTE
const MAX_ATTEMPTS = 20
const BYTES_PER_LOG_LINE = 16 * MEBIBYTE

export interface Road {
  /** The proxy, or empty for a direct connection. The environment's proxies are never used. */
  readonly proxy: string
  readonly stallSeconds: number
}

/** `what` follows the server's address in a sentence. */
export class DownloadFailed extends Data.TaggedError("DownloadFailed")<{ readonly what: Phrase }> {}

/** Records which download a partial file belongs to. The address is hashed, as it may hold a password. */
const origin = Storage.document(Schema.Struct({ address: Schema.String, version: Schema.String }))
const originFile = (file: string): string => `${file}.json`

export const discard = (file: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.forEach([file, originFile(file)], Storage.remove, { discard: true })

const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0
const inMebibytes = (bytes: number): string => `${(bytes / MEBIBYTE).toFixed(0)} MiB`

const get = (address: string, { proxy, stallSeconds }: Road, headers: Readonly<Record<string, string>>) =>
  Effect.gen(function* () {
    const undici = yield* Effect.promise(() => import("undici"))
    const silence = stallSeconds * 1000
    const limits = { connectTimeout: silence, headersTimeout: silence, bodyTimeout: silence }
    const agent = yield* Effect.acquireRelease(
      Effect.try(() =>
        proxy === ""
          ? new undici.Agent(limits)
          : new undici.ProxyAgent({
              uri: proxy.replace(/^socks5h:/, "socks5:"),
              proxyTunnel: false,
              ...limits,
            }),
      ),
      (open) => Effect.promise(() => open.destroy()),
    )
    const dispatcher = agent.compose(undici.interceptors.redirect({ maxRedirections: 10 }))
    const { username, password } = new URL(address)
    const login = username && {
      authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}`,
    }
    const response = yield* Effect.tryPromise((signal) =>
      undici.request(address, {
        dispatcher,
        signal,
        headers: { "user-agent": "eval-guard", ...login, ...headers },
      }),
    )
    // An unread body emits an error when undici's agent is destroyed, which would crash the process.
    response.body.on("error", () => {})
    return response
  }).pipe(
    Effect.mapError(
      ({ error }) => new DownloadFailed({ what: say.serverDown({ reason: phraseError(error) }) }),
    ),
  )

const attempt = (address: string, road: Road, file: string) =>
  Effect.gen(function* () {
    const hashed = createHash("sha256").update(address).digest("hex")
    const earlier = Option.filter(
      yield* Effect.orElseSucceed(origin.read(originFile(file)), Option.none),
      (known) => known.address === hashed && sizeOf(file) > 0,
    )
    // The download resumes one byte back, so that even a complete file asks for a range that exists.
    const start = Option.isSome(earlier) ? sizeOf(file) - 1 : 0
    const { statusCode, headers, body } = yield* get(
      address,
      road,
      Option.match(earlier, {
        onNone: () => ({}),
        onSome: ({ version }) => ({
          range: `bytes=${start}-`,
          ...(version !== "" && { "if-range": version }),
        }),
      }),
    )

    const isResumed = statusCode === 206 && `${headers["content-range"]}`.startsWith(`bytes ${start}-`)
    if (statusCode !== 200 && !isResumed) {
      if (statusCode === 206 || statusCode === 416) yield* discard(file)
      return yield* new DownloadFailed({ what: say.httpStatus({ status: statusCode }) })
    }
    let size = isResumed ? start : 0
    const total = size + Number(headers["content-length"])
    const tooLarge = new DownloadFailed({ what: say.downloadTooLarge({ size: inMebibytes(MAX_BYTES) }) })
    if (total > MAX_BYTES) return yield* tooLarge
    if (isResumed) yield* Progress.log(`Resuming after ${inMebibytes(size)}`)

    const output = yield* Effect.acquireRelease(
      Storage.attempt("write", file, () => fs.open(file, "a")),
      (open) => Effect.promise(() => open.close()),
    )
    yield* Storage.attempt("write", file, () => output.truncate(size))
    yield* origin.write(originFile(file), {
      address: hashed,
      version: `${headers["etag"] ?? headers["last-modified"] ?? ""}`,
    })

    // The iterator's `return` is dropped, since it would make a cancelled download wait for a silent server.
    const iterator = body[Symbol.asyncIterator]()
    const chunks = Stream.fromAsyncIterable<Uint8Array, DownloadFailed>(
      { [Symbol.asyncIterator]: () => ({ next: () => iterator.next() }) },
      (error) =>
        new DownloadFailed({ what: say.brokeOff({ size: inMebibytes(size), reason: phraseError(error) }) }),
    )
    yield* Stream.runForEach(chunks, (chunk) =>
      Effect.gen(function* () {
        if ((size += chunk.length) > MAX_BYTES) return yield* tooLarge
        yield* Storage.attempt("write", file, () => output.appendFile(chunk))
        if (total > 0) yield* Progress.advance((100 * size) / total)
        if (size % BYTES_PER_LOG_LINE < chunk.length)
          yield* Progress.log(`${inMebibytes(size)}${total > 0 ? ` of ${inMebibytes(total)}` : ""}`)
      }),
    )
  }).pipe(Effect.scoped)

/** Tries again for as long as each attempt gets further. What was received stays for the next call. */
export const download = (
  address: string,
  road: Road,
  file: string,
): Effect.Effect<void, DownloadFailed | Storage.StorageError> =>
  Effect.suspend(() => {
    let furthest = sizeOf(file)
    const gotFurther = (): boolean => {
      const before = furthest
      furthest = Math.max(before, sizeOf(file))
      return furthest > before
    }
    return Effect.retry(attempt(address, road, file), {
      times: MAX_ATTEMPTS - 1,
      while: (error) => error._tag === "DownloadFailed" && gotFurther(),
    })
  })
