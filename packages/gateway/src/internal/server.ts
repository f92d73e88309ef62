/** The HTTP server that the sandbox sees. It sends each request to the model's side or to the proxy. */
import type { Refusal } from "@eval-guard/core/Audit"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from "node:http"
import type { Socket } from "node:net"
import { type Destination, destinationOf } from "./hosts.ts"
import type { Handler } from "./models.ts"
import type { Proxy } from "./proxy.ts"
import { answer, Rejection } from "./rejection.ts"

const MAX_CONNECTIONS = 512

export interface Sides {
  readonly model: Handler | undefined
  readonly proxy: Proxy
  readonly refused: (access: Refusal["access"], target: string) => Effect.Effect<void>
}

export interface Listening {
  readonly server: Server
  /** Hangs up on the agent, and takes no further connection. */
  readonly close: Effect.Effect<void>
  /** Ends what is still being done for the requests that came before. */
  readonly abandon: Effect.Effect<void>
}

const noModel = new Rejection({ status: 404, message: "This run has no model behind its gateway." })
const badTarget = new Rejection({
  status: 400,
  message: "The proxy takes an http: URL, or CONNECT with a host and port.",
})

export const makeServer = ({ model, proxy, refused }: Sides): Effect.Effect<Listening, never, Scope.Scope> =>
  Effect.gen(function* () {
    const fibers = yield* FiberSet.make<void, never>()
    const fork = yield* FiberSet.runtime(fibers)()
    const sockets = new Set<Socket>()

    const auditing = (access: Refusal["access"]) => (serving: Effect.Effect<void, Rejection>) =>
      Effect.tapError(serving, ({ attempt }) =>
        attempt === undefined ? Effect.void : refused(access, attempt),
      )
    // A program that sends everything to its proxy asks for the gateway itself that way.
    const isSelf = ({ host, port }: Destination, { socket }: IncomingMessage): boolean =>
      host === "127.0.0.1" && port === socket.localPort

    const respond = (incoming: IncomingMessage, outgoing: ServerResponse): Effect.Effect<void, Rejection> => {
      const { url = "" } = incoming
      const toModel = (path: string) =>
        (model?.(incoming, path, outgoing) ?? Effect.fail(noModel)).pipe(auditing("call"))
      if (url.startsWith("/")) return toModel(url)
      const whole = url.startsWith("http://") && URL.canParse(url) ? new URL(url) : undefined
      const to = whole && destinationOf(whole.host, 80)
      if (whole === undefined || to === undefined) return Effect.fail(badTarget)
      return isSelf(to, incoming)
        ? toModel(whole.pathname + whole.search)
        : proxy.forward(to, whole, incoming, outgoing).pipe(auditing("connect"))
    }

    // A request may wait long for its turn, and an agent may think long between two calls.
    const server = createServer(
      { requestTimeout: 0, keepAliveTimeout: 0, noDelay: true },
      (incoming, outgoing) =>
        fork(
          Effect.catchAll(respond(incoming, outgoing), (rejection) =>
            Effect.sync(() => (outgoing.headersSent ? outgoing.destroy() : answer(outgoing, rejection))),
          ).pipe(
            Effect.catchAllDefect(() => Effect.sync(() => outgoing.destroy())),
            Effect.asVoid,
          ),
        ),
    )
    server.maxConnections = MAX_CONNECTIONS
    server.on("error", () => {})
    server.on("connection", (socket) => {
      if (!sockets.has(socket))
        sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)))
    })
    server.on("connect", (incoming, client, head) => {
      client.unshift(head)
      const to = destinationOf(incoming.url ?? "", 443)
      if (to !== undefined && isSelf(to, incoming)) {
        client.write("HTTP/1.1 200 Connection established\r\n\r\n")
        return void server.emit("connection", client)
      }
      const tunnelling =
        to === undefined ? Effect.fail(badTarget) : proxy.tunnel(to, client).pipe(auditing("connect"))
      fork(
        Effect.catchAll(tunnelling, ({ status, message }) =>
          Effect.sync(
            () =>
              void client
                .resume()
                .end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n\r\neval-guard: ${message}\n`),
          ),
        ),
      )
    })

    const close = Effect.sync(() => {
      server.close()
      for (const socket of sockets) socket.destroy()
    })
    yield* Effect.addFinalizer(() => close)
    return { server, close, abandon: FiberSet.clear(fibers) }
  })
