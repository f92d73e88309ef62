// A coding agent for any OpenAI-compatible endpoint. It needs @openai/agents, zod and eval-guard beside it.
//
//   export OPENAI_BASE_URL=https://api.deepseek.com OPENAI_API_KEY=...
//   eval-guard run TASK --model deepseek-chat --harness 'node agent.js'
import { Agent, OpenAIProvider, Runner, tool } from "@openai/agents"
import { joinRun } from "eval-guard/Promises"
import { z } from "zod"

const MAX_OUTPUT = 30_000
// With this status the run is an error, which is not counted against the model.
const NOT_THE_AGENTS_FAULT = 75

const timeIsUp = new AbortController()
const session = await joinRun({ onExpiry: () => timeIsUp.abort() })
if (session.model === null) throw new Error("Name a model, with --model.")
// The SDK calls the model through this, so the run learns when the provider fails or falls silent.
globalThis.fetch = session.fetch

/**
 * A tool that asks the guard first. The SDK tells the model of what a tool throws.
 * @template {z.ZodObject} Parameters
 * @param {string} name
 * @param {string} description
 * @param {Parameters} parameters
 * @param {(args: z.infer<Parameters>) => Promise<string>} act
 */
const guarded = (name, description, parameters, act) =>
  tool({
    name,
    description,
    parameters: /** @type {z.ZodObject} */ (parameters),
    execute: async (args) => {
      const verdict = await session.checkTool(name, args)
      return verdict.allowed ? act(parameters.parse(args)) : verdict.reason
    },
  })

const tools = [
  guarded(
    "bash",
    "Runs a command in the workspace.",
    z.object({ command: z.string() }),
    async ({ command }) => {
      const { stdout, stderr, code, signal } = await session.run(["bash", "-c", command], {
        timeoutMillis: 10 * 60_000,
        maxOutputBytes: MAX_OUTPUT,
      })
      return `${stdout.text}${stderr.text}[exit ${code ?? signal}]`
    },
  ),
  guarded("read", "Reads a text file.", z.object({ file_path: z.string() }), async ({ file_path }) => {
    const text = (await session.readFile(file_path)).toString()
    return text.length > MAX_OUTPUT ? `${text.slice(0, MAX_OUTPUT)}\n[Use bash for the rest.]` : text
  }),
  guarded(
    "write",
    "Creates or replaces a file.",
    z.object({ file_path: z.string(), content: z.string() }),
    ({ file_path, content }) => session.writeFile(file_path, content).then(() => "Written."),
  ),
]

const agent = new Agent({ name: "coder", instructions: session.briefing, model: session.model, tools })
const runner = new Runner({
  modelProvider: new OpenAIProvider({ useResponses: false }),
  tracingDisabled: true,
  toolNotFoundBehavior: "return_error_to_model",
})

/** @type {string | undefined} The model's words in the reply that is under way. */
let reply
const noteReply = async () => {
  if (reply !== undefined) await session.transcribe({ role: "assistant", text: reply })
  reply = undefined
}

try {
  await session.transcribe({ role: "user", text: session.prompt })
  const turn = await runner.run(agent, session.prompt, {
    stream: true,
    maxTurns: null,
    signal: timeIsUp.signal,
  })
  for await (const event of turn) {
    if (event.type !== "raw_model_stream_event") continue
    if (event.data.type === "response_started") reply = ""
    if (event.data.type === "output_text_delta") {
      process.stdout.write(event.data.delta)
      reply += event.data.delta
    }
    if (event.data.type === "response_done") {
      const { inputTokens, outputTokens } = event.data.response.usage
      await session.reportUsage({ inputTokens, outputTokens })
      await noteReply()
    }
  }
  await turn.completed
} catch (error) {
  console.error(String(error))
  // A model that has filled its context or written a malformed call has failed by itself, and is graded.
  process.exitCode = session.providerFault() === undefined ? 1 : NOT_THE_AGENTS_FAULT
} finally {
  await noteReply()
  await session.close()
}
