/** Turns a request from the sandbox into the call that is sent on. No byte of the request is sent on as it came. */
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Struct from "effect/Struct"
import type { IncomingMessage } from "node:http"
import * as Shape from "./allowed/shape.ts"
import type { Definition, Route } from "./apis.ts"
import { parse } from "./json.ts"
import type { Provider } from "./provider.ts"
import { Rejection } from "./rejection.ts"

export interface Target {
  readonly route: Route
  /** The path and query that follow the endpoint. */
  readonly onward: string
  readonly model: string | undefined
}

export interface Call {
  readonly route: Route
  readonly model: string
  readonly url: string
  readonly headers: Readonly<Record<string, string>>
  /** The checked request, before the gateway set its own fields. */
  readonly request: Readonly<Record<string, unknown>>
  readonly body: string
}

export const findTarget = (
  { routes }: Definition,
  method: string,
  url: string,
): Either.Either<Target, Rejection> => {
  const [path = "", query = ""] = url.split("?")
  const route = method === "POST" ? routes.find((each) => each.path.test(path)) : undefined
  const { onward, model } = route?.path.exec(path)?.groups ?? {}
  if (route === undefined || onward === undefined) {
    const attempt = `${method} ${path}`
    return Either.left(
      new Rejection({ status: 404, message: `${attempt} does not pass the gateway.`, attempt }),
    )
  }
  const hasQuery = route.query !== undefined && query.split("&").includes(route.query)
  return Either.right({ route, model, onward: hasQuery ? `${onward}?${route.query}` : onward })
}

const malformed = (message: string): Rejection => new Rejection({ status: 400, message })

const refused = ({ path, reason }: Shape.Forbidden): Rejection =>
  path === ""
    ? malformed(`The request is refused: ${reason}.`)
    : new Rejection({ status: 400, message: `${path} is refused: ${reason}.`, attempt: path })

/** Providers refuse an empty list of tools, and a choice among none. */
const withoutEmptyTools = (request: Call["request"]): Call["request"] =>
  Array.isArray(request["tools"]) && request["tools"].length === 0
    ? Struct.omit(request, "tools", "tool_choice", "toolConfig", "parallel_tool_calls")
    : request

export const inspect = (
  { definition, endpoint, key, models }: Provider,
  { route, onward, ...target }: Target,
  { headers, text }: Pick<IncomingMessage, "headers"> & { readonly text: string },
  inspection: Shape.Inspection,
): Either.Either<Call, Rejection> =>
  Either.gen(function* () {
    const parsed = Option.getOrUndefined(parse(text))
    const checked = Predicate.isRecord(parsed)
      ? yield* Either.mapLeft(Shape.check(route.shape, parsed, inspection), refused)
      : undefined
    if (!Predicate.isRecord(checked))
      return yield* Either.left(malformed("The request must be one JSON object, not compressed."))

    const asked = target.model ?? checked["model"]
    const model = models.find((each) => each === asked)
    if (model === undefined) {
      const message = `The model ${asked} is refused. This run has ${models.join(" and ")}.`
      return yield* Either.left(new Rejection({ status: 400, message, attempt: `model=${asked}` }))
    }

    const request = withoutEmptyTools(checked)
    const serialize = () =>
      JSON.stringify({
        ...request,
        // A server might take "false" or 0 either way, and the usage must not depend on that.
        ...("stream" in request && { stream: Boolean(request["stream"]) }),
        ...route.overrides?.(request),
      })
    const given = (name: string): string => `${headers[name] ?? ""}`
    return {
      route,
      model,
      request,
      url: endpoint + onward,
      body: yield* Either.try({
        try: serialize,
        catch: () => malformed("The request is nested too deeply."),
      }),
      headers: {
        "content-type": "application/json",
        "user-agent": /^[ -~]{1,200}$/.exec(given("user-agent"))?.[0] ?? "eval-guard",
        ...definition.headers(key, given, inspection),
      },
    }
  })
