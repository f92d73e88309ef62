/** What DSH logs of the model: the tokens of each reply, and the end of each turn. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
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
