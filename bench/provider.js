// A provider that answers at once, in a process of its own. It tells its parent its port.
import { createServer } from "node:http"
import { buffer } from "node:stream/consumers"

const usage = { prompt_tokens: 1000, completion_tokens: 100 }
const choice = { index: 0, finish_reason: "stop" }
const whole = JSON.stringify({ choices: [{ ...choice, message: { content: "Hello. ".repeat(100) } }], usage })
const events = [
  ...Array.from({ length: 20 }, () => ({ choices: [{ delta: { content: "Hello. " } }] })),
  { choices: [choice], usage },
]

const server = createServer(async (incoming, response) => {
  if (!(await buffer(incoming)).includes('"stream":true')) return void response.end(whole)
  response.setHeader("content-type", "text/event-stream")
  for (const event of events) response.write(`data: ${JSON.stringify(event)}\n\n`)
  response.end()
})
server.listen(0, "127.0.0.1", () => process.send(server.address().port))
process.on("disconnect", () => process.exit())
