/** An HTTP client that obeys the host's HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { getProxyForUrl } from "proxy-from-env"
import type { Dispatcher } from "undici"
import { GatewayError } from "./GatewayError.ts"

/** A request fails when its server sends nothing for `silenceMillis`. */
export const dispatcherFor = (silenceMillis: number): Effect.Effect<Dispatcher, GatewayError, Scope.Scope> =>
  Effect.gen(function* () {
    const undici = yield* Effect.promise(() => import("undici"))
    const limits = { headersTimeout: silenceMillis, bodyTimeout: silenceMillis }
    const proxies = ["https://a.invalid", "http://a.invalid"].map((url) => getProxyForUrl(url))
    if (proxies.some((uri) => uri !== "" && !URL.canParse(uri)))
      return yield* new GatewayError({
        message: "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY holds no proxy's URL.",
      })
    const factory = (origin: string | URL): Dispatcher => {
      const uri = getProxyForUrl(`${origin}`).replace(/^socks5h:/, "socks5:")
      return uri === ""
        ? new undici.Pool(origin, limits)
        : new undici.ProxyAgent({ uri, proxyTunnel: false, ...limits })
    }
    return yield* Effect.acquireRelease(
      Effect.sync(() => new undici.Agent({ factory })),
      (dispatcher) => Effect.promise(() => dispatcher.destroy()),
    )
  })
