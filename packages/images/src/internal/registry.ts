/** A client for one repository of an OCI registry, with the tokens that the registry asks for. */
import { redact } from "@eval-guard/base/Passwords"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import { dispatcherFor } from "@eval-guard/gateway/Dispatcher"
import { explain } from "@eval-guard/gateway/Verdicts"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { createWriteStream } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"
import { unescape } from "node:querystring"
import { fetch, type Response } from "undici"
import { ImageError } from "../Image.ts"
import { MAX_DOCUMENT_BYTES, type Source } from "./manifest.ts"
import type { Reference } from "./reference.ts"

const ACCEPT = [
  "oci.image.index.v1",
  "oci.image.manifest.v1",
  "docker.distribution.manifest.list.v2",
  "docker.distribution.manifest.v2",
]
  .map((type) => `application/vnd.${type}+json`)
  .join(", ")

const Token = Schema.Struct({
  token: Schema.optional(Schema.String),
  access_token: Schema.optional(Schema.String),
})
const Logins = Schema.parseJson(
  Schema.Struct({
    auths: Schema.Record({
      key: Schema.String,
      value: Schema.Struct({ auth: Schema.optional(Schema.String) }),
    }),
  }),
)

/** As for Docker, a registry on this machine has no TLS. */
export const addressOf = ({ registry }: Reference): string =>
  `${/^(localhost|127(\.\d+){3})(:|$)/.test(registry) ? "http" : "https"}://${registry === "docker.io" ? "registry-1.docker.io" : registry}`

/** Gives the login in the address, or else the one that `docker login` has stored. */
const loginFor = ({ host, username, password }: URL): Effect.Effect<string | undefined> => {
  if (username !== "")
    return Effect.succeed(Buffer.from(unescape(`${username}:${password}`)).toString("base64"))
  const file = join(process.env["DOCKER_CONFIG"] ?? join(homedir(), ".docker"), "config.json")
  return Storage.readText(file, { maxBytes: MAX_DOCUMENT_BYTES }).pipe(
    Effect.flatMap(Schema.decode(Logins)),
    Effect.map(
      ({ auths }) => auths[host === "registry-1.docker.io" ? "https://index.docker.io/v1/" : host]?.auth,
    ),
    Effect.orElseSucceed(() => undefined),
  )
}

async function* atMost(bytes: number, { body }: Response): AsyncGenerator<Uint8Array> {
  let left = bytes
  for await (const chunk of body ?? []) {
    if (!(chunk instanceof Uint8Array) || (left -= chunk.length) < 0)
      throw new Error(`it sent more than ${bytes} bytes`)
    yield chunk
  }
}

const whole = async (response: Response): Promise<Buffer> => {
  const chunks: Array<Uint8Array> = []
  for await (const chunk of atMost(MAX_DOCUMENT_BYTES, response)) chunks.push(chunk)
  return Buffer.concat(chunks)
}

export const connect = (address: string, { name, repository }: Reference, stallSeconds: number) =>
  Effect.gen(function* () {
    const [url, runFork] = [new URL(address), Runtime.runFork(yield* Effect.runtime())]
    const failure = (error: unknown) =>
      new ImageError({
        message: `${name} could not be pulled from ${url.origin}: ${redact(explain(error))}.`,
      })
    const [dispatcher, login] = [
      yield* Effect.mapError(dispatcherFor(stallSeconds * 1000), failure),
      yield* loginFor(url),
    ]
    const basic = login === undefined ? {} : { authorization: `Basic ${login}` }
    let authorization: { readonly authorization?: string } = {}

    const answerChallenge = async (challenge: string, signal: AbortSignal): Promise<typeof authorization> => {
      const { realm, ...rest } = Object.fromEntries(
        [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = "", value = ""]) => [key, value]),
      )
      if (!/^bearer/i.test(challenge) || realm === undefined) return basic
      const asking = new URL(realm)
      if (rest["service"] !== undefined) asking.searchParams.set("service", rest["service"])
      asking.searchParams.set("scope", rest["scope"] ?? `repository:${repository}:pull`)
      const text = await whole(await fetch(asking, { dispatcher, headers: basic, signal }))
      const given = Option.getOrUndefined(Schema.decodeOption(Schema.parseJson(Token))(text.toString()))
      return { authorization: `Bearer ${given?.token ?? given?.access_token ?? ""}` }
    }

    /** `fetch` follows a redirect to a blob's storage, and leaves the token behind. */
    const get = async (path: string, signal: AbortSignal): Promise<Response> => {
      const target = `${url.origin}/v2${url.pathname.replace(/\/+$/, "")}/${repository}/${path}`
      const send = () => fetch(target, { dispatcher, signal, headers: { accept: ACCEPT, ...authorization } })
      let response = await send()
      if (response.status === 401) {
        await response.body?.cancel()
        authorization = await answerChallenge(response.headers.get("www-authenticate") ?? "", signal)
        response = await send()
      }
      if (response.ok) return response
      await response.body?.cancel()
      const meaning = {
        401: "it does not exist there, or needs a login",
        403: "access is denied",
        404: "it does not exist there",
        429: "the registry's rate limit is reached",
      }[response.status]
      throw new Error(`${meaning ?? "the registry failed"} (status ${response.status})`)
    }

    return {
      document: (kind, version) =>
        Effect.tryPromise({
          try: async (signal) => whole(await get(`${kind}/${version}`, signal)),
          catch: failure,
        }),
      layer: ({ digest, size }, file) =>
        Effect.tryPromise({
          try: async (signal) => {
            const hash = createHash("sha256")
            async function* counted(): AsyncGenerator<Uint8Array> {
              let [bytes, shown] = [0, -1]
              for await (const chunk of atMost(size, await get(`blobs/${digest}`, signal))) {
                hash.update(chunk)
                const percent = Math.floor((100 * (bytes += chunk.length)) / size)
                if (percent > shown)
                  runFork(
                    Progress.log(
                      `Layer ${digest.slice(7, 19)}: ${(shown = percent)}% of ${Math.ceil(size / 1e6)} MB`,
                    ),
                  )
                yield chunk
              }
            }
            await pipeline(counted, createWriteStream(file, { mode: 0o600 }), { signal })
            return { file, digest: `sha256:${hash.digest("hex")}` }
          },
          catch: failure,
        }),
    } satisfies Source
  })
