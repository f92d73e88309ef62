/** Sends one checked call to the provider, once, and answers the agent with what comes back. */
import * as Effect from "effect/Effect"
import type { ServerResponse } from "node:http"
import type { Dispatcher } from "undici"
import * as Verdicts from "../Verdicts.ts"
import type { Faults } from "./faults.ts"
import type { Reply } from "./formats/format.ts"
import type { Call } from "./inspect.ts"
import type { Ending } from "./ledger.ts"
import { askedPause, type RateLimit } from "./rateLimit.ts"
import { answer, hasHungUp, Rejection } from "./rejection.ts"
import * as Replies from "./replies.ts"

const PASSED_HEADERS = [
  "content-type",
  "retry-after",
  "retry-after-ms",
  "x-should-retry",
  "request-id",
  "x-request-id",
]

/** Once the model has answered, these say that this one request asks for what the provider does not offer. */
const NOT_OFFERED = [404, 405, 415, 501]

export interface Line {
  readonly dispatcher: Dispatcher
  readonly conceal: (text: string) => string
  readonly faults: Faults
  readonly rateLimit: RateLimit
}

export interface Exchanged {
  /** After `limited`, the agent has had no answer, and the call is to be sent again. */
  readonly ending: Ending | "limited"
  /** Why the call got no whole answer. */
  readonly problem?: string
}

/** Reading goes on after the agent has hung up, for the sake of the usage. `reply` is filled as it comes. */
export const exchange = (
  { dispatcher, conceal, faults, rateLimit }: Line,
  { url, headers, body, route, request }: Call,
  outgoing: ServerResponse,
  reply: Reply,
): Effect.Effect<Exchanged> =>
  Effect.flatMap(Effect.clock, (clock) => {
    const isModelCall = route.format !== undefined
    const judge = (fault: string | undefined): void => {
      if (isModelCall && !hasHungUp(outgoing)) faults.judged(fault)
    }
    const fail = (ending: Ending, fault: string): Exchanged => {
      judge(fault)
      if (outgoing.headersSent) outgoing.socket?.destroySoon()
      else answer(outgoing, new Rejection({ status: 502, message: fault }))
      return { ending, problem: fault }
    }

    const passRefusal = (status: number, text: string, passed: Record<string, string>): Exchanged => {
      const isOwn = NOT_OFFERED.includes(status) && faults.hasAnswered()
      const { fault } = isOwn ? {} : Verdicts.ofRefusal(status, text)
      const pause = askedPause((name) => passed[name] ?? "", text, clock.unsafeCurrentTimeMillis())
      const isLimit = isModelCall && fault !== undefined && Verdicts.isRateLimit(status, text)
      if (isLimit && rateLimit.hit(pause, faults.callsInFlight() > 1)) return { ending: "limited" }
      judge(fault)
      // A redirect is followed by nobody: the agent cannot, and the key goes to the endpoint alone.
      outgoing.writeHead(status < 400 ? 502 : status, passed).end(text)
      return { ending: fault === undefined ? "declined" : "failed", problem: `status ${status}: ${text}` }
    }

    const passAnswer = async (
      source: Dispatcher.ResponseData["body"],
      passed: Record<string, string>,
    ): Promise<Exchanged> => {
      const isUnasked = route.unasked?.(request)
      let verdict: Verdicts.Verdict | undefined
      const reader: Replies.Reader = {
        conceal,
        frame: (frame) => {
          if (isModelCall) faults.heard()
          route.format?.absorb(reply, frame)
          return isUnasked?.(frame) !== true
        },
        verdict: (found) => {
          if (verdict === undefined || found.fault !== undefined) judge((verdict = found).fault)
        },
      }
      const type = passed["content-type"] ?? ""
      try {
        if (type.includes("event-stream") || (request["stream"] && !type.includes("json"))) {
          await Replies.passEvents(source, outgoing.writeHead(200, passed), reader)
        } else {
          const text = await Replies.readBody(source, reader)
          if (text !== undefined) outgoing.writeHead(200, passed).end(text)
        }
      } catch (error) {
        if (error instanceof Replies.TooLong) {
          outgoing.destroy()
          return { ending: "cut", problem: "the reply is too long" }
        }
      }
      if (verdict === undefined)
        return fail("cut", "the reply of the model's provider was cut off, or is no JSON.")
      outgoing.end()
      return verdict.fault === undefined ? { ending: "answered" } : { ending: "cut", problem: verdict.fault }
    }

    const send = async (signal: AbortSignal): Promise<Exchanged> => {
      const { origin, pathname, search } = new URL(url)
      const response = await dispatcher.request({
        origin,
        path: pathname + search,
        method: "POST",
        headers,
        body,
        signal,
      })
      const passed = Object.fromEntries(
        PASSED_HEADERS.flatMap((name) =>
          name in response.headers ? [[name, conceal(`${response.headers[name]}`)]] : [],
        ),
      )
      if (response.statusCode >= 300)
        return passRefusal(response.statusCode, conceal(await Replies.readAll(response.body)), passed)
      if (isModelCall) rateLimit.lifted()
      return passAnswer(response.body, passed)
    }

    return Effect.promise((signal) =>
      send(signal)
        .catch((error: unknown) =>
          fail("failed", conceal(`the model's provider cannot be reached (${Verdicts.explain(error)}).`)),
        )
        .finally(isModelCall ? faults.sent() : undefined),
    )
  })
