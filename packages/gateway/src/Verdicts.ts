/** Tells a provider's fault from the agent's own, in the APIs of OpenAI, Anthropic and Gemini. */
import { errorCode } from "@eval-guard/base/Errno"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { parse } from "./internal/json.ts"

const MAX_QUOTED = 300

/** A model may think in silence, so that is a fault only after this long, or half of the agent's time. */
export const LONGEST_SILENCE_MILLIS = 5 * 60_000

const loose = Schema.optional(Schema.Unknown)
const Problem = Schema.Union(Schema.String, Schema.Struct({ message: loose, code: loose, type: loose }))
const Frame = Schema.Struct({
  type: loose,
  message: loose,
  error: Schema.optional(Schema.NullOr(Problem)),
  response: Schema.optional(Schema.Struct({ error: Schema.optional(Schema.NullOr(Problem)) })),
  choices: Schema.optional(Schema.NullOr(Schema.Array(Schema.Struct({ finish_reason: loose })))),
  candidates: Schema.optional(Schema.Array(Schema.Struct({ finishReason: loose }))),
  promptFeedback: Schema.optional(Schema.Struct({ blockReason: loose })),
})
type Frame = typeof Frame.Type

const decodeFrame = Schema.decodeOption(Schema.parseJson(Frame))
const decodeParsed = Schema.decodeUnknownOption(Frame)

/** Some providers give these with 429 or 500, or in a stream, though the request alone is to blame. */
const THE_REQUESTS_OWN =
  /context.?(length|window|size)|(prompt|input) is too long|request.too.large|content.?(filter|policy)|was flagged|failed.to.parse.tool.call|tool_use_failed/i

/** Some give these with 400. Only the start counts, since the rest may quote what the model wrote. */
const THE_ACCOUNTS_OWN =
  /^(your credit balance|insufficient (balance|credits|quota)|you have reached your|api key (not valid|expired)|incorrect api key|model not exist|invalid model)/i

const BAD_REQUEST = [400, 413, 422]

/** How a reply ended. `fault` is absent if the model has answered, or the agent is itself to blame. */
export interface Verdict {
  readonly fault?: string
}

const describe = (problem: typeof Problem.Type): string =>
  typeof problem === "string"
    ? problem
    : [problem.message, problem.code, problem.type].filter((part) => typeof part === "string").join(" ")

const problemIn = (frame: Frame): string | undefined => {
  const problem =
    frame.error ?? frame.response?.error ?? (frame.type === "error" ? `${frame.message}` : undefined)
  return problem === undefined ? undefined : describe(problem)
}

const judge = (problem: string, isBadRequest: boolean, what: string): Verdict =>
  !THE_ACCOUNTS_OWN.test(problem) && (isBadRequest || THE_REQUESTS_OWN.test(problem))
    ? {}
    : { fault: `the model's provider ${what} (${problem.trim().slice(0, MAX_QUOTED)}).` }

/** Judges a reply whose status is an error. */
export const ofRefusal = (status: number, body: string): Verdict =>
  judge(
    Option.getOrElse(Option.flatMapNullable(decodeFrame(body), problemIn), () => body),
    BAD_REQUEST.includes(status),
    `answered with status ${status}`,
  )

/** OpenAI and others report an empty account with the status of a rate limit. Waiting does not cure that. */
export const isRateLimit = (status: number, body: string): boolean =>
  status === 429 && !/insufficient.(quota|balance|credit)/i.test(body)

/** Judges one event of a stream. It gives nothing for an event after which more must come. */
export const ofEvent = (data: string): Verdict | undefined =>
  data === "[DONE]" ? {} : ofFrame(Option.getOrUndefined(parse(data)))

/** Like `ofEvent`, for an event that has been parsed. */
export const ofFrame = (parsed: unknown): Verdict | undefined => {
  const frame = Option.getOrUndefined(decodeParsed(parsed))
  if (frame === undefined) return undefined
  const problem = problemIn(frame)
  if (problem !== undefined)
    return judge(problem, problem.endsWith("invalid_request_error"), "reported an error")
  const finish = frame.choices?.[0]?.finish_reason ?? frame.candidates?.[0]?.finishReason
  if (finish === "error" || finish === "insufficient_system_resource") return judge(finish, false, "gave up")
  const isLast = ["message_stop", "response.completed", "response.incomplete"].includes(`${frame.type}`)
  return isLast || finish || frame.promptFeedback?.blockReason ? {} : undefined
}

/** Judges a reply that was no stream of events. */
export const ofBody = (body: string): Verdict =>
  Option.isSome(parse(body))
    ? (ofEvent(body) ?? {})
    : { fault: "the model's provider sent a reply that is cut short or is no JSON." }

/** Whether an event only keeps the connection open. */
export const isKeepAlive = (data: string): boolean => /^\{\s*"type":\s*"(ping|keepalive)"/.test(data)

/** Gives the innermost cause of a failed request. */
export const explain = (error: unknown): string =>
  error instanceof Error ? explain(error.cause ?? (error.message || errorCode(error))) : String(error)
