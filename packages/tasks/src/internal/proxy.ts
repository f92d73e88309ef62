/** Tells a proxy's own failure from that of the server behind it. */
import { phraseError } from "@eval-guard/base/Errno"
import { redact } from "@eval-guard/base/Passwords"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import { connect } from "node:net"
import { SourceError } from "../SourceError.ts"
import { say } from "./phrases.ts"

const CONNECT_TIMEOUT = "5 seconds"
const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443 }
const SOCKS_PORT = 1080

const checkListening = (address: string): Effect.Effect<void, Phrase> =>
  Effect.async<void, Phrase>((resume, signal) => {
    const { protocol, hostname, port } = new URL(address)
    const host = hostname.replace(/^\[|\]$/g, "")
    const socket = connect({ host, port: Number(port || (DEFAULT_PORTS[protocol] ?? SOCKS_PORT)), signal })
    socket.on("connect", () => resume(Effect.sync(() => void socket.destroy())))
    socket.on("error", (error) => resume(Effect.fail(say.proxyDown({ reason: phraseError(error) }))))
  }).pipe(Effect.timeoutFail({ duration: CONNECT_TIMEOUT, onTimeout: () => say.proxySilent }))

/**
 * Fails with `failure`, unless the proxy is at fault: it does not take a connection, or has asked for a password.
 * `cure` says where that proxy is set.
 */
export const blame = (
  failure: SourceError,
  proxy: string,
  cure: Phrase,
): Effect.Effect<never, SourceError> => {
  if (proxy === "") return failure
  const wantsLogin = /(error:|status|code|response) 407\b|407 Proxy/i.test(failure.reason)
  return (wantsLogin ? Effect.fail(say.proxyWantsLogin) : checkListening(proxy)).pipe(
    Effect.mapError((fault) => SourceError.of(say.proxyFailed({ proxy: redact(proxy), fault }), cure)),
    Effect.zipRight(failure),
  )
}
