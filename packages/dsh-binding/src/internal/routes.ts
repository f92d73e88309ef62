/** Serves the API under `/api/eval-guard/`, to DSH's own page and to no other site. */
import * as Effect from "effect/Effect"
import type { Catalog } from "eval-guard/Catalog"
import type { Jobs } from "eval-guard/Jobs"
import * as Phrase from "eval-guard/Phrase"
import * as RunReport from "eval-guard/RunReport"
import { Runs } from "eval-guard/Runs"
import type { Settings } from "eval-guard/Settings"
import { redact, redactPhrase } from "eval-guard/Sources"
import * as Staleness from "eval-guard/Staleness"
import { Dsh } from "./dsh.ts"
import { BadRequest, type Endpoint, type Failure } from "./endpoint.ts"
import { makeGuardApi } from "./guardApi.ts"
import { runner } from "./hooks.ts"
import { say } from "./phrases.ts"
import { taskApi } from "./taskApi.ts"
import { type Incoming, mount } from "./versions.ts"

const MAX_BODY_BYTES = 1024 * 1024

type Needs = Catalog | Jobs | Runs | Settings

interface Route {
  readonly path: string
  readonly method: "GET" | "POST"
  readonly answer: (request: Incoming) => Effect.Effect<Response, Failure, Needs>
}

const failure = (
  status: number,
  type: string,
  phrase: Phrase.Text,
  message = Phrase.inEnglish(phrase),
): Response =>
  Response.json({ error: { type, message: redact(message), phrase: redactPhrase(phrase) } }, { status })

const hostOf = (url: string): URL | undefined => (URL.canParse(url) ? new URL(url) : undefined)

// A foreign Host is DNS rebinding. A foreign Origin, or a form's content type, is another site's page.
const objectionTo = ({ method, header }: Incoming, route: Route): Response | undefined => {
  const [host, origin] = [hostOf(`http://${header("host")}`), header("origin")]
  if (host === undefined || !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(host.hostname)) {
    return failure(403, "Forbidden", say.localhostOnly)
  }
  if (
    (origin !== undefined && hostOf(origin)?.host !== host.host) ||
    header("sec-fetch-site") === "cross-site"
  ) {
    return failure(403, "Forbidden", say.otherSite)
  }
  if (method !== route.method) return failure(405, "BadRequest", `Use ${route.method}.`)
  return method === "GET" || /^application\/json\s*(;|$)/i.test(header("content-type") ?? "")
    ? undefined
    : failure(415, "BadRequest", "Send application/json.")
}

const readJson = async ({ body }: Incoming): Promise<unknown> => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of body) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw new Error(`it is larger than ${MAX_BODY_BYTES} bytes`)
    chunks.push(chunk)
  }
  return JSON.parse(Buffer.concat(chunks).toString())
}

const posting = (name: string, endpoint: Endpoint<unknown, unknown, Needs>): Route => ({
  path: `/api/eval-guard/${name}`,
  method: "POST",
  answer: (request) =>
    Effect.tryPromise({
      try: () => readJson(request),
      catch: (error) => {
        const phrase = say.badBody({ reason: String(error) })
        return new BadRequest({ message: phrase.text, phrase })
      },
    }).pipe(
      Effect.flatMap(endpoint.answer),
      Effect.map((value) => Response.json({ value })),
    ),
})

/** A report quotes the agent, so the browser is told to give it none of the rights of DSH's own page. */
const report: Route = {
  path: "/api/eval-guard/report",
  method: "GET",
  answer: ({ query }) =>
    Effect.gen(function* () {
      const runs = yield* Runs
      const run = yield* Effect.flatMap(runs.get(query.get("run") ?? ""), Staleness.markRun)
      return new Response(RunReport.html(run, yield* runs.details(run.id)), {
        headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": "sandbox" },
      })
    }),
}

export const serveApi = (profile: string) =>
  Effect.gen(function* () {
    const [dsh, guardApi, services, run] = yield* Effect.all([
      Dsh,
      makeGuardApi(profile),
      Effect.context<Needs>(),
      runner,
    ])
    const endpoints = Object.entries({ ...guardApi, ...taskApi })
    const routes = [...endpoints.map(([name, endpoint]) => posting(name, endpoint)), report]

    const handle =
      (route: Route) =>
      async (request: Incoming): Promise<Response> =>
        objectionTo(request, route) ??
        run(
          Effect.catchAll(Effect.provide(route.answer(request), services), (error) =>
            Effect.succeed(failure(400, error._tag, Phrase.ofError(error), error.message)),
          ),
        )

    // The headless profile has neither service, so it serves no routes.
    dsh.inject(["webServer", "connection"], (web) => {
      for (const route of routes) web.effect(() => mount(web, route, handle(route)))
    })
  })
