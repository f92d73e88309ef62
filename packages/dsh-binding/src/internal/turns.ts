/** Before each step of the model, stops an expired conversation, and tells others their rules and time. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import * as Briefing from "eval-guard/Briefing"
import * as Phrase from "eval-guard/Phrase"
import { randomUUID } from "node:crypto"
import { Conversations } from "./conversations.ts"
import type { Agent, Dsh } from "./dsh.ts"
import { Health } from "./health.ts"
import { listen, runner } from "./hooks.ts"
import { sourceOfNotice } from "./versions.ts"

// The notice is a message: the minimal preset admits no other context, and appending keeps the cache valid.
const noticeOf = (text: string, sessionFormat: number | undefined) => ({
  id: randomUUID(),
  role: "user",
  content: [{ type: "text", text }],
  source: sourceOfNotice(sessionFormat),
})

/**
 * With `giveUp`, a turn for which the guard is not in force never reaches the model. Without it the turn goes on, and
 * every tool is refused with the cause, which the model can then tell the user.
 */
export const guardTurns = (
  giveUp?: (problem: Phrase.Text) => void,
): Effect.Effect<void, never, Conversations | Dsh | Health | Scope.Scope> =>
  Effect.gen(function* () {
    const [conversations, health, run] = yield* Effect.all([Conversations, Health, runner])
    const briefings = new WeakMap<Agent, ReturnType<typeof Briefing.make>>()

    yield* listen("agent/pre-step", async ({ agent, step }, next) => {
      const conversation = conversations.of(agent)
      if (conversation === undefined) return next()
      const opened = await run(Effect.either(conversation.session))
      const session = Either.getOrUndefined(opened)
      const problem = Either.isLeft(opened) ? Phrase.ofError(opened.left) : await run(health.problem)
      if (problem !== undefined && session !== undefined) await run(session.reportBreach(problem))
      if (problem !== undefined && giveUp !== undefined) {
        giveUp(problem)
        return { kind: "reject" }
      }
      const status = session && (await run(session.deadline))
      if (status?.state === "expired") return { kind: "reject" }

      const decision = await next()
      if (decision.kind === "reject") return decision
      const messages = decision.messages.filter(({ source }) => source.kind !== "session-reference")
      // DSH ends a turn that begins with no message, and ours must not revive it.
      if (!session || !status || (step === 1 && messages.length === 0)) return { ...decision, messages }
      if (conversations.isMain(agent)) await run(session.resumeTurn)

      const brief = briefings.get(agent) ?? Briefing.make(session.workspace)
      briefings.set(agent, brief)
      const text = brief(status, await run(Clock.currentTimeMillis))
      const notices = text === undefined ? [] : [noticeOf(text, conversations.formatOf(agent))]
      return { ...decision, messages: [...messages, ...notices] }
    })
  })
