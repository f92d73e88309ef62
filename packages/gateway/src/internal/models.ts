/** The gateway's way to the model: it checks each request, holds it to the budgets, and records the call. */
import { plural } from "@eval-guard/base/Text"
import type { BudgetName } from "@eval-guard/core/GatewayRecord"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { IncomingMessage, ServerResponse } from "node:http"
import type { Inspection } from "./allowed/shape.ts"
import type { CallLog } from "./callLog.ts"
import { exchange, type Exchanged, type Line } from "./exchange.ts"
import { emptyReply } from "./formats/format.ts"
import { type Call, findTarget, inspect } from "./inspect.ts"
import type { Ledger } from "./ledger.ts"
import type { Provider } from "./provider.ts"
import { hasHungUp, Rejection } from "./rejection.ts"

const MAX_REQUEST_MEGABYTES = 32
const MAX_REQUEST_BYTES = MAX_REQUEST_MEGABYTES * 1024 * 1024
const MAX_WAITING = 512

export interface Parts {
  readonly provider: Provider
  readonly line: Line
  readonly ledger: Ledger
  readonly log: CallLog
  /** A call holds one permit from before its body is read, which bounds the memory too. */
  readonly permits: Effect.Semaphore
  readonly addedFields: ReadonlySet<string>
  readonly onInspected: (inspection: Inspection) => Effect.Effect<void>
  readonly onSettled: Effect.Effect<void>
  readonly onBudget: (name: BudgetName) => Effect.Effect<void>
}

const tooLarge = new Rejection({ status: 413, message: `A request may have ${MAX_REQUEST_MEGABYTES} MB.` })
const hungUp = new Rejection({ status: 400, message: "The request was cut off." })

export const readRequest = (incoming: IncomingMessage): Effect.Effect<Buffer, Rejection> =>
  Effect.async((resume) => {
    if (incoming.destroyed) return resume(Effect.fail(hungUp))
    const chunks: Array<Buffer> = []
    let bytes = 0
    incoming
      .on("data", (chunk: Buffer) => {
        if ((bytes += chunk.length) > MAX_REQUEST_BYTES) resume(Effect.fail(tooLarge))
        else chunks.push(chunk)
      })
      .on("end", () => resume(Effect.succeed(Buffer.concat(chunks.splice(0)))))
      .on("close", () => resume(Effect.fail(hungUp)))
  })

const CUT_AT_THE_END: Exchanged = { ending: "cut", problem: "the work ended before the reply did" }

/** The budget is checked and the call counted in one step, so only the calls in flight can overshoot it. */
const sendOnce = ({ line, ledger, log, onBudget, onSettled }: Parts, call: Call, outgoing: ServerResponse) =>
  Effect.uninterruptibleMask((restore) => {
    const [budget, reply] = [ledger.reached(), emptyReply()]
    if (budget !== undefined) {
      const message = `This run has reached its budget of ${budget}, so no further call is sent.`
      return Effect.zipRight(onBudget(budget), Effect.fail(new Rejection({ status: 402, message })))
    }
    const exchanging = restore(exchange(line, call, outgoing, reply))
    if (call.route.format === undefined) return exchanging
    const [settle, record] = [ledger.begin(call, reply), log.begin(call)]
    return Effect.onExit(exchanging, (exit) => {
      const { ending, problem } = Exit.getOrElse(exit, () => CUT_AT_THE_END)
      const charge = settle(ending === "limited" ? "failed" : ending)
      if (ending !== "limited") record(reply, charge, problem)
      return onSettled
    })
  })

const send = (parts: Parts, call: Call, outgoing: ServerResponse): Effect.Effect<void, Rejection> =>
  Effect.gen(function* () {
    do yield* parts.line.rateLimit.pause
    while (!hasHungUp(outgoing) && (yield* sendOnce(parts, call, outgoing)).ending === "limited")
  })

export type Handler = (
  incoming: IncomingMessage,
  url: string,
  outgoing: ServerResponse,
) => Effect.Effect<void, Rejection>

export const makeHandler = (parts: Parts): Handler => {
  const { provider, permits, addedFields: added, onInspected } = parts
  let admitted = 0
  const admit = Effect.suspend(() =>
    admitted < MAX_WAITING
      ? Effect.succeed(admitted++)
      : Effect.fail(
          new Rejection({ status: 429, message: `${plural(MAX_WAITING, "call")} are waiting already.` }),
        ),
  )
  return (incoming, url, outgoing) =>
    Effect.gen(function* () {
      const target = yield* findTarget(provider.definition, incoming.method ?? "", url)
      if (Number(incoming.headers["content-length"]) > MAX_REQUEST_BYTES) return yield* Effect.fail(tooLarge)
      const pass = Effect.gen(function* () {
        const inspection = { added, droppedFields: new Set<string>(), droppedTools: new Set<string>() }
        const call = inspect(
          provider,
          target,
          { headers: incoming.headers, text: (yield* readRequest(incoming)).toString() },
          inspection,
        )
        yield* onInspected(inspection)
        yield* send(parts, yield* call, outgoing)
      })
      yield* Effect.acquireUseRelease(
        admit,
        () => permits.withPermits(1)(pass),
        () => Effect.sync(() => admitted--),
      )
    })
}
