/** A scripted provider that speaks all four APIs. */
import type { IncomingHttpHeaders, ServerResponse } from "node:http"
import { text } from "node:stream/consumers"
import { serve } from "./servers.ts"
import { type Answer, asEvent, formatOf, FORMATS } from "./wireFormats.ts"

export const KEY = "sk-real/key-0123456789-of-the-host"
export const KEYS = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY }

export interface Received {
  url: string
  headers: IncomingHttpHeaders
  raw: string
  body
  /** Counts from 1. */
  number: number
}

export type Behaviour = (
  request: Received,
  response: ServerResponse,
) => Answer | void | Promise<Answer | void>

export const eventsOf = ({ url, body }: Received, answer: Answer) =>
  FORMATS[formatOf(url)](answer, body).events.map(asEvent)

export const streaming = (response: ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" })

export const failing = (response: ServerResponse, status: number, message: string, headers = {}) =>
  void response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(JSON.stringify({ error: { message } }))

/** A behaviour gives the model's answer, or else uses the response itself. */
export const startProvider = async (behave: Behaviour = () => ({ text: "Hello." })) => {
  const received: Array<Received> = []
  const server = await serve(async (incoming, response) => {
    const [{ url = "", headers }, raw] = [incoming, await text(incoming)]
    const request = { url, headers, raw, body: JSON.parse(raw), number: received.length + 1 }
    received.push(request)
    const answer = await behave(request, response)
    if (!answer) return
    if (request.body.stream || url.includes("alt=sse"))
      streaming(response).end(eventsOf(request, answer).join(""))
    else
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify(FORMATS[formatOf(url)](answer, request.body).whole))
  })
  return {
    ...server,
    received,
    endpointFor: (api: string) => (api === "openai" ? `${server.url}/v1` : server.url),
  }
}
export type Provider = Awaited<ReturnType<typeof startProvider>>

const SHELL_TOOLS = {
  Bash: (command) => ({ command }),
  bash: (command) => ({ command, description: "A step" }),
  exec_command: (cmd) => ({ cmd }),
  exec: (cmd) => `text((await tools.exec_command(${JSON.stringify({ cmd })})).output)`,
  run_shell_command: (command) => ({ command }),
}

const RESULT = /"role":"tool"|"type":"(tool_result|\w+_call_output)"|"functionResponse":/g

/** The model runs these commands with whichever shell tool it is offered, and then says that it is done. */
export const usingShell =
  (...commands: Array<string>): Behaviour =>
  ({ raw }) => {
    const [name, argsOf] =
      Object.entries(SHELL_TOOLS).find(([tool]) => raw.includes(`"name":"${tool}"`)) ?? []
    const step = raw.match(RESULT)?.length ?? 0
    if (name === undefined || step >= commands.length) return { text: "Done." }
    return { call: { id: `call_${step}`, name, args: argsOf(commands[step]) } }
  }
