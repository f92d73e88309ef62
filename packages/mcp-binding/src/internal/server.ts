/** Answers an MCP client's requests from one guarded session. */
import { Server } from "@modelcontextprotocol/sdk/server/index.js"
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js"
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Runtime from "effect/Runtime"
import * as Briefing from "eval-guard/Briefing"
import { ownPackage } from "eval-guard/Locations"
import { Policy } from "eval-guard/Policy"
import { finished } from "node:stream/promises"
import { fileTools } from "./files.ts"
import { glob } from "./glob.ts"
import { grep } from "./grep.ts"
import { bash, jobTools } from "./shell.ts"
import { Mistake, type Session, type Tool } from "./tool.ts"

const TIME_IS_UP = "The time is up, and all of your work has been stopped. End your turn."

const answer = (
  session: Session,
  tools: ReadonlyArray<Tool>,
  name: string,
  args: unknown,
): Effect.Effect<CallToolResult> =>
  Effect.gen(function* () {
    const verdict = yield* session.checkTool(name, args)
    const outcome = yield* Effect.either(
      verdict.allowed
        ? (tools.find((tool) => tool.name === name)?.call(args) ??
            new Mistake({ message: `There is no tool ${name}.` }))
        : new Mistake({ message: verdict.reason }),
    )
    const status = yield* session.deadline
    const said = Either.getOrElse(outcome, ({ message }) => message)
    const lines =
      status.state === "expired"
        ? [...(Either.isRight(outcome) ? [said] : []), TIME_IS_UP]
        : [said, `[${Briefing.remaining(status, yield* Clock.currentTimeMillis)}]`]
    return {
      content: [{ type: "text", text: lines.join("\n") }],
      isError: Either.isLeft(outcome) || status.state === "expired",
    }
  })

export const serve = (session: Session): Effect.Effect<void, never, Policy> =>
  Effect.gen(function* () {
    const [policy, run] = [yield* Policy, Runtime.runPromise(yield* Effect.runtime())]
    const tools = [
      bash(session),
      ...(yield* jobTools(session)),
      ...fileTools(session),
      grep(session),
      glob(session),
    ]
    const offered = yield* Effect.filter(tools, ({ name }) =>
      Effect.map(policy.toolRefusal(name), (why) => !why),
    )

    const instructions = Briefing.opening(
      session.workspace,
      yield* session.deadline,
      yield* Clock.currentTimeMillis,
    )
    const server = new Server(
      { name: "eval-guard", version: ownPackage.version },
      { capabilities: { tools: {} }, instructions },
    )
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: offered.map(({ name, description, inputSchema, isReadOnly }) => ({
        name,
        description,
        inputSchema,
        annotations: { readOnlyHint: isReadOnly, openWorldHint: false },
      })),
    }))
    server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
      run(answer(session, tools, params.name, params.arguments ?? {}), { signal }),
    )

    yield* Effect.acquireRelease(
      Effect.promise(() => server.connect(new StdioServerTransport())),
      () => Effect.promise(() => server.close()),
    )
    yield* Effect.ignore(Effect.tryPromise(() => finished(process.stdin)))
  }).pipe(Effect.scoped)
