/** Copies the messages of a guarded conversation from DSH's log into its transcript. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Said } from "eval-guard/Timeline"
import { Conversations } from "./conversations.ts"
import { Dsh } from "./dsh.ts"
import { listen, runner } from "./hooks.ts"

const Content = Schema.Struct({ content: Schema.Array(Schema.Unknown) })

const isFromUser = Schema.is(Schema.Struct({ type: Schema.Literal("user/message"), data: Content }))
const isFromAgent = Schema.is(
  Schema.Struct({
    type: Schema.Literal("assistant/message", "tool/result"),
    data: Schema.Struct({ message: Content }),
  }),
)
const isText = Schema.is(Schema.Struct({ text: Schema.String }))
const isCall = Schema.is(Schema.Struct({ name: Schema.String, arguments: Schema.String }))
const isNested = Schema.is(Content)

const textOf = (block: unknown): string => {
  if (isText(block)) return block.text
  if (isCall(block)) return `${block.name} ${block.arguments}`
  return isNested(block) ? block.content.map(textOf).join("\n") : ""
}

const saidIn = (event: unknown): Said | undefined => {
  if (isFromUser(event)) return { role: "user", text: textOf(event.data) }
  if (!isFromAgent(event)) return undefined
  return { role: event.type === "tool/result" ? "tool" : "assistant", text: textOf(event.data.message) }
}

export const keepTranscript: Effect.Effect<void, never, Conversations | Dsh | Scope.Scope> = Effect.gen(
  function* () {
    const [conversations, dsh, run] = yield* Effect.all([Conversations, Dsh, runner])
    yield* listen("session/event", (log, event) => {
      const said = saidIn(event)
      if (said === undefined) return
      const agent = dsh.agents.list().find(({ session }) => session === log)
      void run(conversations.of(agent)?.peek()?.transcribe?.(said) ?? Effect.void)
    })
  },
)
