/** An HTTP proxy to the hosts that the user allows. It goes through the host's own proxy where there is one. */
import { redact } from "@eval-guard/base/Passwords"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { lookup } from "node:dns/promises"
import { once } from "node:events"
import * as http from "node:http"
import * as https from "node:https"
import { connect, isIP } from "node:net"
import type { Duplex } from "node:stream"
import { pipeline } from "node:stream/promises"
import { unescape } from "node:querystring"
import { getProxyForUrl } from "proxy-from-env"
import { explain } from "../Verdicts.ts"
import { ANY_PUBLIC_HOST, type Destination, isListed, mayReach, spell } from "./hosts.ts"
import { Rejection } from "./rejection.ts"

const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "upgrade",
] as const
const MAX_REACHED = 1000

export interface Proxy {
  /** Serves a CONNECT. */
  readonly tunnel: (to: Destination, client: Duplex) => Effect.Effect<void, Rejection>
  /** Serves a request for an http: URL. */
  readonly forward: (
    to: Destination,
    url: URL,
    incoming: http.IncomingMessage,
    outgoing: http.ServerResponse,
  ) => Effect.Effect<void, Rejection>
  readonly reached: () => ReadonlyArray<string>
}

export const attempt = <A>(
  to: Destination,
  operation: (signal: AbortSignal) => Promise<A>,
): Effect.Effect<A, Rejection> =>
  Effect.tryPromise({
    try: operation,
    catch: (error) =>
      new Rejection({ status: 502, message: `${spell(to)} cannot be reached: ${redact(explain(error))}.` }),
  })

const refuse = (to: Destination, reason: string): Effect.Effect<never, Rejection> =>
  Effect.fail(
    new Rejection({ status: 403, message: `${spell(to)} is refused: ${reason}.`, attempt: spell(to) }),
  )

/** Behind a proxy, this machine often cannot resolve names at all. That proxy then decides what they lead to. */
const checkedAddresses = (allowed: ReadonlyArray<string>, to: Destination, hasProxy: boolean) =>
  Effect.gen(function* () {
    if (!allowed.includes(ANY_PUBLIC_HOST) && !isListed(allowed, to))
      return yield* refuse(to, "it is not among the allowed hosts")
    const resolving = attempt(to, () => lookup(to.host, { all: true }))
    const found = yield* hasProxy ? Effect.orElseSucceed(resolving, () => []) : resolving
    const usable = found.filter(({ address }) => mayReach(allowed, address, to.port))
    if (usable.length === found.length || (usable.length > 0 && !hasProxy)) return usable
    return yield* refuse(
      to,
      "it leads to an address of this machine or its network, which was not allowed itself",
    )
  })

/** The connection goes to the addresses that were checked, so a second answer of the name server changes nothing. */
const connectDirectly = async (
  { host, port }: Destination,
  addresses: Array<{ address: string; family: number }>,
  signal: AbortSignal,
) => {
  const socket = connect({
    host,
    port,
    allowHalfOpen: true,
    autoSelectFamily: true,
    ...(isIP(host) === 0 && { lookup: (_name, _options, found) => setImmediate(found, null, addresses) }),
  }).on("error", () => {})
  await once(socket, "connect", { signal }).catch((error: unknown) => {
    socket.destroy()
    throw error
  })
  return socket
}

const requestToProxy = (
  address: string,
  options: http.RequestOptions & { readonly headers: http.OutgoingHttpHeaders },
): http.ClientRequest => {
  const { origin, protocol, username, password } = new URL(address)
  const login = username && {
    "proxy-authorization": `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}`,
  }
  return (protocol === "https:" ? https : http).request(origin, {
    ...options,
    agent: false,
    headers: { ...options.headers, ...login },
  })
}

const connectThrough = (address: string, to: Destination, signal: AbortSignal): Promise<Duplex> =>
  new Promise((resolve, reject) => {
    requestToProxy(address, { method: "CONNECT", path: spell(to), headers: { host: spell(to) }, signal })
      .on("error", reject)
      .on("connect", ({ statusCode }, socket, head) => {
        socket.unshift(head)
        if (statusCode === 200) return resolve(socket)
        socket.destroy()
        reject(new Error(`this machine's proxy answered with status ${statusCode}`))
      })
      .end()
  })

const relay = (
  request: http.ClientRequest,
  incoming: http.IncomingMessage,
  outgoing: http.ServerResponse,
): Promise<void> =>
  new Promise((resolve, reject) => {
    outgoing.on("close", () => request.destroy())
    request.on("error", reject).on("response", (response) => {
      if ((response.statusCode ?? 0) < 200) return reject(new Error("it sent no valid status"))
      outgoing.writeHead(response.statusCode ?? 502, Struct.omit(response.headers, ...HOP_BY_HOP))
      pipeline(response, outgoing).then(resolve, reject)
    })
    incoming.pipe(request)
  })

/** Opens a checked connection. `protocol` chooses among the host's own proxies. */
export const openSocket = (
  allowed: ReadonlyArray<string>,
  to: Destination,
  protocol: string,
): Effect.Effect<Duplex, Rejection, Scope.Scope> =>
  Effect.gen(function* () {
    const via = getProxyForUrl(`${protocol}//${spell(to)}`)
    const addresses = yield* checkedAddresses(allowed, to, via !== "")
    const socket = yield* attempt(to, (signal) =>
      via === "" ? connectDirectly(to, addresses, signal) : connectThrough(via, to, signal),
    )
    return yield* Effect.as(
      Effect.addFinalizer(() => Effect.sync(() => socket.destroy())),
      socket,
    )
  })

export const makeProxy = (allowed: ReadonlyArray<string>): Proxy => {
  const reached = new Set<string>()
  const noteReached = (to: Destination): Effect.Effect<void> =>
    Effect.sync(() => reached.size < MAX_REACHED && reached.add(to.host))

  const open = (to: Destination, protocol: string) =>
    Effect.zipLeft(openSocket(allowed, to, protocol), noteReached(to))

  return {
    reached: () => [...reached],
    tunnel: (to, client) =>
      Effect.gen(function* () {
        const server = yield* open(to, "https:")
        client.write("HTTP/1.1 200 Connection established\r\n\r\n")
        yield* Effect.ignore(attempt(to, () => pipeline(client, server, client)))
      }).pipe(Effect.scoped),
    forward: (to, url, incoming, outgoing) =>
      Effect.gen(function* () {
        const via = getProxyForUrl(url.href)
        // The name in the URL is the one that was checked, and another could reach a second site on that server.
        const options = {
          method: incoming.method,
          headers: { ...Struct.omit(incoming.headers, ...HOP_BY_HOP), host: url.host },
        }
        if (via !== "") {
          yield* Effect.zipRight(checkedAddresses(allowed, to, true), noteReached(to))
          const path = url.origin + url.pathname + url.search
          return yield* attempt(to, () =>
            relay(requestToProxy(via, { ...options, path }), incoming, outgoing),
          )
        }
        const socket = yield* open(to, "http:")
        const direct = { ...options, path: url.pathname + url.search, createConnection: () => socket }
        yield* attempt(to, () => relay(http.request(direct), incoming, outgoing))
      }).pipe(Effect.scoped),
  }
}
