/** A proxy that answers from a recording. It ends TLS itself, since it must know what is asked for. */
import * as Cache from "@eval-guard/base/Cache"
import { Locations } from "@eval-guard/base/Locations"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Struct from "effect/Struct"
import { createHash, randomUUID } from "node:crypto"
import { once } from "node:events"
import { createReadStream, createWriteStream, statSync } from "node:fs"
import { copyFile } from "node:fs/promises"
import { createServer, type IncomingMessage, request as httpRequest, type ServerResponse } from "node:http"
import { isIP } from "node:net"
import { join } from "node:path"
import type { Duplex } from "node:stream"
import { pipeline } from "node:stream/promises"
import { connect, TLSSocket } from "node:tls"
import { type Answer, bodyKey, type Recording } from "../Recording.ts"
import { authority } from "./authority.ts"
import { type Destination, spell } from "./hosts.ts"
import { readRequest } from "./models.ts"
import { attempt, openSocket, type Proxy } from "./proxy.ts"
import { answer, Rejection } from "./rejection.ts"

const MAX_BODY_BYTES = 4 * 1024 ** 3
const MAX_MISSED = 100
const TLS_HANDSHAKE = 0x16

/** Without conditions, ranges and compression, one answer suits every client. */
const ASKED = [
  "accept",
  "authorization",
  "content-encoding",
  "content-type",
  "git-protocol",
  "user-agent",
] as const
const ANSWERED = [
  "content-disposition",
  "content-encoding",
  "content-length",
  "content-type",
  "last-modified",
  "location",
  "www-authenticate",
]

export const makeReplayer = (recording: Recording, allowed: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const [{ certificate, contextFor }, { cache }] = [yield* Effect.promise(authority), yield* Locations]
    const [missed, fork] = [new Set<string>(), yield* FiberSet.makeRuntime()]

    const download = (to: Destination, url: URL, incoming: IncomingMessage, sent: Buffer) =>
      Effect.gen(function* () {
        const [socket, draft, hash] = [
          yield* openSocket(allowed, to, url.protocol),
          join(yield* Scratch.folder, randomUUID()),
          createHash("sha256"),
        ]
        const { statusCode: status = 502, headers } = yield* attempt(to, async (signal) => {
          const channel =
            url.protocol === "https:"
              ? connect({ socket, host: to.host, ...(isIP(to.host) === 0 && { servername: to.host }) })
              : socket
          const options = {
            method: incoming.method,
            headers: { ...Struct.pick(incoming.headers, ...ASKED), host: url.host },
            signal,
          }
          const request = httpRequest({
            ...options,
            path: url.pathname + url.search,
            createConnection: () => channel,
          })
          const response = await new Promise<IncomingMessage>((resolve, reject) =>
            request.on("response", resolve).on("error", reject).end(sent),
          )
          let bytes = 0
          response.on("data", (chunk: Buffer) =>
            (bytes += chunk.length) > MAX_BODY_BYTES
              ? response.destroy(new Error("the answer is too large"))
              : hash.update(chunk),
          )
          await pipeline(response, createWriteStream(draft))
          return response
        })
        if (status >= 500 || status === 429)
          return yield* Effect.fail(
            new Rejection({ status, message: `${spell(to)} answered with status ${status}.` }),
          )
        const body = hash.digest("hex")
        yield* Cache.folder(bodyKey(body), (folder) =>
          Storage.attempt("store", folder, () => copyFile(draft, join(folder, "body"))),
        )
        return {
          status,
          body,
          headers: Object.fromEntries(
            ANSWERED.flatMap((name) => (name in headers ? [[name, `${headers[name]}`]] : [])),
          ),
        } satisfies Answer
      }).pipe(Effect.scoped)

    const respond: Proxy["forward"] = (to, url, incoming, outgoing) =>
      Effect.gen(function* () {
        const sent = yield* readRequest(incoming)
        const key = `${incoming.method} ${url.href} ${createHash("sha256").update(`${incoming.headers.accept}\n`).update(sent).digest("hex").slice(0, 16)}`
        if (recording.isOpen && !recording.answers.has(key))
          recording.answers.set(key, yield* download(to, url, incoming, sent))
        const found = recording.answers.get(key)
        const entry = found && join(cache, bodyKey(found.body))
        if (found === undefined || entry === undefined || !(yield* Cache.use(entry)))
          return yield* Effect.fail(
            new Rejection({ status: 404, message: `${url.href} is not among the recorded downloads.` }),
          )
        const length =
          incoming.method === "HEAD" ? {} : { "content-length": statSync(join(entry, "body")).size }
        outgoing.writeHead(found.status, { ...found.headers, ...length })
        yield* Effect.ignore(attempt(to, () => pipeline(createReadStream(join(entry, "body")), outgoing)))
      }).pipe(
        Effect.scoped,
        Effect.catchTag("StorageError", ({ message }) =>
          Effect.fail(new Rejection({ status: 502, message })),
        ),
        Effect.tapError(() => Effect.sync(() => missed.size < MAX_MISSED && missed.add(url.href))),
      )

    const serveWithin = (to: Destination, client: Duplex) =>
      attempt(to, async (signal) => {
        client.write("HTTP/1.1 200 Connection established\r\n\r\n")
        const secureContext = await contextFor(to.host)
        await Promise.race([once(client, "readable", { signal }), once(client, "close", { signal })])
        const first: unknown = client.read(1)
        if (!(first instanceof Buffer)) return void client.destroy()
        client.unshift(first)
        const isSecure = first[0] === TLS_HANDSHAKE
        const inner = createServer(
          { keepAliveTimeout: 0 },
          (incoming: IncomingMessage, outgoing: ServerResponse) => {
            const address = `${isSecure ? "https" : "http"}://${spell(to)}${incoming.url}`
            if (!incoming.url?.startsWith("/") || !URL.canParse(address)) return void outgoing.destroy()
            fork(
              Effect.catchAll(respond(to, new URL(address), incoming, outgoing), (rejection) =>
                Effect.sync(() => answer(outgoing, rejection)),
              ),
            )
          },
        )
        inner.emit("connection", isSecure ? new TLSSocket(client, { isServer: true, secureContext }) : client)
      })

    const proxy: Proxy = {
      forward: respond,
      tunnel: (to, client) => Effect.ignore(serveWithin(to, client)),
      reached: () => [],
    }
    return { proxy, authority: certificate, missed: (): ReadonlyArray<string> => [...missed] }
  })
