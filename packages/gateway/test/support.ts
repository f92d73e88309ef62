/** A real gateway in front of a scripted provider. It listens on a port of the test's own, in place of a sandbox's. */
import * as Settings from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished, vi } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"
import { type Behaviour, KEYS, startProvider } from "../../../test/support/provider.ts"
import type { FormatName } from "../../../test/support/wireFormats.ts"
import * as Gateway from "../src/Gateway.ts"

export const withVariables = (variables: Record<string, string>) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

export interface Setting {
  settings?: Settings.Changes
  minutes?: number
  env?: Record<string, string>
}

export const openGateway = async (request: Gateway.Request, { settings, minutes, env }: Setting = {}) => {
  const proxies = Object.keys(process.env).filter((name) => /_proxy$/i.test(name))
  withVariables({ ...KEYS, ...Object.fromEntries(proxies.map((name) => [name, ""])), ...env })
  const [folder, scope, refusals] = [tempFolder(), Effect.runSync(Scope.make()), []]
  onTestFinished(() => Effect.runPromise(Scope.close(scope, Exit.void)))
  const session = {
    listen: (server) =>
      Effect.promise(() =>
        once(server.listen(0, "127.0.0.1"), "listening").then(() => server.address().port),
      ),
    reportRefusal: ({ access, target }) => Effect.sync(() => void refusals.push(`${access} ${target}`)),
  }
  const { open, entrance } = await Effect.gen(function* () {
    const identity = { sessionId: "run-1", name: "test", version: "1" }
    const opened = yield* (yield* Gateway.Gateway).open(request, { folder, identity, minutes })
    return { open: opened, entrance: yield* opened.serve(session) }
  }).pipe(
    Effect.provide(Gateway.layer),
    Effect.provide(Settings.layerMemory(settings)),
    Scope.extend(scope),
    Effect.runPromise,
  )
  const trajectoryFile = join(folder, "trajectory.json")
  return {
    ...entrance,
    origin: new URL(entrance.baseUrl).origin,
    refusals,
    trajectoryFile,
    trajectory: () => JSON.parse(readFileSync(trajectoryFile, "utf8")),
    spent: () => Effect.runPromise(open.spent),
    finish: (expired = false) => Effect.runPromise(open.finish({ expired })),
  }
}

const SIMPLEST = {
  chat: ["openai", "/v1/chat/completions", { model: "m", messages: [{ role: "user", content: "Hi" }] }],
  responses: ["openai", "/v1/responses", { model: "m", input: "Hi" }],
  anthropic: [
    "anthropic",
    "/v1/messages",
    { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] },
  ],
  gemini: [
    "gemini",
    "/v1beta/models/m:generateContent",
    { contents: [{ role: "user", parts: [{ text: "Hi" }] }] },
  ],
} as const

export const FORMAT_NAMES = ["chat", "responses", "anthropic", "gemini"] as const

/** A provider, a gateway to its model `m`, and ways to send the simplest request with some fields changed. */
export const scene = async (
  format: FormatName,
  behave?: Behaviour,
  request: Gateway.Request = {},
  setting?: Setting,
) => {
  const [[api, path, simplest], provider] = [SIMPLEST[format], await startProvider(behave)]
  const gateway = await openGateway(
    { api, model: "m", endpoint: provider.endpointFor(api), ...request },
    setting,
  )
  const post = (to: string, body: string, init: RequestInit = {}) =>
    fetch(gateway.origin + to, { method: "POST", body, ...init })
  const bodyWith = (changes: object) => JSON.stringify({ ...simplest, ...changes })
  const stream = (init?: RequestInit, changes = {}) =>
    format === "gemini"
      ? post("/v1beta/models/m:streamGenerateContent?alt=sse", bodyWith(changes), init)
      : post(path, bodyWith({ stream: true, ...changes }), init)
  const ask = async (changes = {}, init?: RequestInit) => {
    const response = await post(path, bodyWith(changes), init)
    return { status: response.status, headers: response.headers, text: await response.text() }
  }
  return { provider, gateway, path, post, ask, stream }
}
