/** What DSH logs of the model: the tokens of each reply, and how each turn ended. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { NOT_THE_AGENTS_FAULT } from "eval-guard/Harness"
import { inEnglish, type Text } from "eval-guard/Phrase"
import { Conversations } from "./conversations.ts"
import { Dsh } from "./dsh.ts"
import { listen, runner } from "./hooks.ts"

const logged = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), data: Schema.Struct(fields) })

const Tokens = Schema.optional(Schema.NonNegativeInt)

const isReply = Schema.is(
  logged("assistant/message", {
    message: Schema.Struct({ source: Schema.Struct({ model: Schema.optional(Schema.String) }) }),
    usage: Schema.Struct({
      inputTokens: Tokens,
      outputTokens: Tokens,
      cacheReadTokens: Tokens,
      cacheWriteTokens: Tokens,
    }),
  }),
)
const isTurnEnd = Schema.is(logged("turn/end", {}))
const isFailure = Schema.is(
  logged("turn/end", { reason: Schema.Struct({ error: Schema.Struct({ code: Schema.String }) }) }),
)

export const reportReplies: Effect.Effect<void, never, Conversations | Dsh | Scope.Scope> = Effect.gen(
  function* () {
    const [conversations, dsh, run] = yield* Effect.all([Conversations, Dsh, runner])
    yield* listen("session/event", (log, event) => {
      if (!isReply(event) && !isTurnEnd(event)) return
      const agent = dsh.agents.list().find(({ session }) => session === log)
      const session = conversations.of(agent)?.peek()
      if (agent === undefined || session === undefined) return
      if (isReply(event)) {
        // DSH counts cached tokens separately, and our `inputTokens` includes them.
        const {
          inputTokens = 0,
          cacheReadTokens = 0,
          cacheWriteTokens = 0,
          outputTokens = 0,
        } = event.data.usage
        const { model } = event.data.message.source
        void run(
          session.reportUsage({
            model,
            inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens,
            outputTokens,
          }),
        )
      } else if (conversations.isMain(agent)) {
        void run(session.endTurn)
      }
    })
  },
)

const blameOthers = (): void => void process.once("exit", () => (process.exitCode = NOT_THE_AGENTS_FAULT))

/** Ends a run in which the guard is not in force as an `error`, with the cause in the harness's log. */
export const giveUpRun = (problem: Text): void => {
  process.stderr.write(`eval-guard is not in force. ${inEnglish(problem)}\n`)
  blameOthers()
}

/** Headless DSH exits with 1 whatever went wrong. A run must know when the endpoint failed and not the model. */
export const exitWithFault: Effect.Effect<void, never, Dsh | Scope.Scope> = listen(
  "session/event",
  (_, event) => {
    if (isFailure(event) && event.data.reason.error.code !== "CONTEXT_WINDOW_EXCEEDED") blameOthers()
  },
)
