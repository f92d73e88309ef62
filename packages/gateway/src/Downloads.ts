/** Proxies for the code of a task itself: its build, its reference and its verifier. No agent gets one. */
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import { OUR_FOLDER } from "@eval-guard/core/Sandbox"
import { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { chmodSync } from "node:fs"
import type { Server } from "node:net"
import { join } from "node:path"
import { rootCertificates } from "node:tls"
import { ANY_PUBLIC_HOST, proxyVariables } from "./internal/hosts.ts"
import type { Proxy } from "./internal/proxy.ts"
import type { Recording } from "./Recording.ts"

/** The name under which a sandbox must be shown `folder`, in our folder of its image. */
export const FOLDER = "downloads"

const TRUST_FILE = "authorities.pem"
const TRUST_VARIABLES = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "NODE_EXTRA_CA_CERTS",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
]

export interface Downloads {
  readonly folder: string
  /** Starts to listen in a sandbox, and gives the variables that send its programs there. */
  readonly serve: <E>(session: {
    readonly listen?: (server: Server) => Effect.Effect<number, E>
  }) => Effect.Effect<Readonly<Record<string, string>>, E>
}

type Opening<A> = Effect.Effect<A, Storage.StorageError, Settings | Scope.Scope>

const allowedHosts = Effect.map(
  Effect.flatMap(Settings, ({ current }) => current),
  ({ downloadHosts }) => [ANY_PUBLIC_HOST, ...downloadHosts],
)

const open = (
  proxy: Proxy,
  allowed: ReadonlyArray<string>,
  authorities: string | undefined,
): Opening<Downloads> =>
  Effect.gen(function* () {
    const { makeServer } = yield* Effect.promise(() => import("./internal/server.ts"))
    const [{ server, close }, folder] = [
      yield* makeServer({ model: undefined, proxy, refused: () => Effect.void }),
      yield* Scratch.folder,
    ]
    yield* Storage.replace(join(folder, TRUST_FILE), authorities ?? "")
    // The image's other users read these too.
    chmodSync(folder, 0o755)
    chmodSync(join(folder, TRUST_FILE), 0o644)
    const trust =
      authorities === undefined
        ? []
        : TRUST_VARIABLES.map((name) => [name, join(OUR_FOLDER, FOLDER, TRUST_FILE)])
    return {
      folder,
      serve: ({ listen }) =>
        listen === undefined
          ? Effect.succeed({})
          : Effect.map(Effect.zipRight(close, listen(server)), (port) => ({
              ...proxyVariables(allowed, `http://127.0.0.1:${port}`),
              ...Object.fromEntries(trust),
            })),
    }
  })

/** A network that looks into TLS has an authority of its own, which the image must then trust as the host does. */
const hostAuthorities: Effect.Effect<string | undefined> = Effect.suspend(() =>
  Effect.match(Storage.readText(process.env["NODE_EXTRA_CA_CERTS"] ?? "", { maxBytes: 16 * 1024 * 1024 }), {
    onSuccess: (own) => [own, ...rootCertificates, ""].join("\n"),
    onFailure: () => undefined,
  }),
)

export const openTo = (hosts: ReadonlyArray<string>): Opening<Downloads> =>
  Effect.gen(function* () {
    const { makeProxy } = yield* Effect.promise(() => import("./internal/proxy.ts"))
    return yield* open(makeProxy(hosts), hosts, yield* hostAuthorities)
  })

/** Leads to every public host, and to those of the setting `downloadHosts`. */
export const openPassing: Opening<Downloads> = Effect.flatMap(allowedHosts, openTo)

/** Answers from a recording. Only while that is open does it reach any host. `missed` lists the URLs that it lacked. */
export const openRecorded = (
  recording: Recording,
): Opening<Downloads & { readonly missed: () => ReadonlyArray<string> }> =>
  Effect.gen(function* () {
    const { makeReplayer } = yield* Effect.promise(() => import("./internal/replay.ts"))
    const { proxy, authority, missed } = yield* makeReplayer(recording, yield* allowedHosts)
    return { ...(yield* open(proxy, yield* allowedHosts, authority)), missed }
  })
