/** Tells a run when the agent is not at fault, since headless DSH exits with 1 whatever went wrong. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Status } from "eval-guard/Deadlines"
import { type ModelCall, NOT_THE_AGENTS_FAULT, watchProvider } from "eval-guard/Harness"
import { inEnglish, type Text } from "eval-guard/Phrase"
import type { Dsh } from "./dsh.ts"
import { listen } from "./hooks.ts"

/** DSH's codes for what a model can bring about by itself. */
const THE_AGENTS_OWN = [
  "CONTEXT_WINDOW_EXCEEDED",
  "INVALID_REQUEST",
  "HTTP_422",
  "EMPTY_RESPONSE",
  "UNSUPPORTED_CONTENT",
]

const Failure = Schema.Struct({ code: Schema.String })
const isEvent = Schema.is(Schema.Struct({ type: Schema.String }))
const isRetry = Schema.is(
  Schema.Struct({ type: Schema.Literal("llm/retry"), data: Schema.Struct({ failure: Failure }) }),
)
const isFailedTurn = Schema.is(
  Schema.Struct({
    type: Schema.Literal("turn/end"),
    data: Schema.Struct({ reason: Schema.Struct({ error: Failure }) }),
  }),
)
// DSH logs a failure as a last chunk too, and that is no sign of an answer.
const isLastChunk = Schema.is(
  Schema.Struct({ data: Schema.Struct({ chunk: Schema.Struct({ type: Schema.Literal("finish") }) }) }),
)

const faultOf = ({ code }: typeof Failure.Type): string | undefined =>
  THE_AGENTS_OWN.includes(code) ? undefined : `DSH's call to the model failed with ${code}.`

const blameOthers = (): void => void process.once("exit", () => (process.exitCode = NOT_THE_AGENTS_FAULT))

/** Ends a run in which the guard is not in force as an `error`, with the cause in the harness's log. */
export const giveUpRun = (problem: Text): void => {
  process.stderr.write(`eval-guard is not in force. ${inEnglish(problem)}\n`)
  blameOthers()
}

export const reportFaults = (deadline: Status): Effect.Effect<void, never, Dsh | Scope.Scope> =>
  Effect.flatMap(watchProvider(deadline), (watch) => {
    const calls = new WeakMap<object, ModelCall>()
    return listen("session/event", (log, event) => {
      if (!isEvent(event)) return
      const call = calls.get(log)
      if (isRetry(event)) {
        call?.ended(faultOf(event.data.failure))
      } else if (isFailedTurn(event)) {
        const fault = faultOf(event.data.reason.error)
        call?.ended(fault)
        if (fault !== undefined) blameOthers()
      } else if (event.type === "step/start" || event.type === "llm/retry-started") {
        call?.dropped()
        calls.set(log, watch.begin())
      } else if (event.type === "assistant/chunk" && !isLastChunk(event)) {
        call?.heard()
      } else if (event.type === "assistant/message") {
        call?.ended()
      } else if (event.type === "step/end") {
        call?.dropped()
      }
    })
  })
