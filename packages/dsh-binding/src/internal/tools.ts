/** Asks the guard before each tool call, and hides the tools that it would refuse. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { inEnglish } from "eval-guard/Phrase"
import { Policy } from "eval-guard/Policy"
import { type Conversation, Conversations } from "./conversations.ts"
import { Dsh, type ToolCall } from "./dsh.ts"
import { Found } from "./found.ts"
import { Health } from "./health.ts"
import { listen, registering, replaceMethod, runner } from "./hooks.ts"
import { Spills } from "./spills.ts"
import { ORDINARY_TOOLS } from "./versions.ts"

const refusing = (problem: string): string => `eval-guard refuses all tools here. ${problem}`

export const guardTools: Effect.Effect<
  void,
  never,
  Conversations | Dsh | Found | Health | Policy | Spills | Scope.Scope
> = Effect.gen(function* () {
  const [conversations, dsh, { systemPrompt, toolRuntime }, health, policy, spills, run] = yield* Effect.all([
    Conversations,
    Dsh,
    Found,
    Health,
    Policy,
    Spills,
    runner,
  ])

  const refusalOf = (conversation: Conversation, call: ToolCall): Effect.Effect<string | undefined> =>
    Effect.gen(function* () {
      const session = yield* conversation.session
      yield* spills.deliver(conversation)
      const verdict = yield* session.checkTool(call.name, call.arguments)
      // The verdict comes first, so that the health check's own tool call does not wait for the health check.
      if (!verdict.allowed) return verdict.reason
      const problem = yield* health.problem
      return problem && refusing(inEnglish(problem))
    }).pipe(Effect.catchAll(({ message }) => Effect.succeed(refusing(message))))

  const cleared = new WeakSet<ToolCall>()
  yield* listen("tools/pre-execute", async (call, next) => {
    const conversation = conversations.of(call.agent)
    const reason =
      conversation === conversations.ofCaller()
        ? conversation && (await run(refusalOf(conversation, call)))
        : refusing("DSH does not say on whose behalf it runs them.")
    if (reason !== undefined) return { kind: "deny", reason }
    if (conversation !== undefined) cleared.add(call)
    return next()
  })
  // Another listener could skip or overrule the one above, but none can overrule this.
  yield* registering(() =>
    dsh.tools.guard((call) =>
      conversations.of(call.agent) === undefined || cleared.has(call)
        ? undefined
        : "eval-guard has not allowed this call.",
    ),
  )

  if (systemPrompt !== undefined) {
    yield* replaceMethod(
      systemPrompt,
      "assemble",
      (assemble) =>
        async function (this: unknown, context) {
          const prompt = await assemble.call(this, context)
          if (conversations.of(context?.agent) === undefined) return prompt
          const refused = await run(
            Effect.filter(prompt.tools, ({ name }) => Effect.map(policy.toolRefusal(name), Boolean)),
          )
          return {
            ...prompt,
            tools: prompt.tools.filter((tool) => !refused.includes(tool)),
            sections: prompt.sections.filter(
              ({ name }) => !refused.some((tool) => name === `tool:${tool.name}`),
            ),
          }
        },
    )
  }

  // Code Mode offers nothing but run_code, which runs inside the host. Its agents get the ordinary tools instead.
  for (const [method, decide] of ORDINARY_TOOLS) {
    const original = toolRuntime?.[method]
    if (toolRuntime === undefined || original === undefined) continue
    yield* replaceMethod(
      toolRuntime,
      method,
      () =>
        function (this: unknown, scope) {
          const isGuarded = conversations.isOn() && scope !== undefined
          return isGuarded ? decide(() => original.call(this)) : original.call(this, scope)
        },
    )
  }
})
