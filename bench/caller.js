// Usage: node caller.js BASE_URL CALLS KILOBYTES STREAM
// Calls a model as an agent does, and prints the median milliseconds to the first byte and to the last.
import { once } from "node:events"
import { request } from "node:http"

const [baseUrl, calls, kilobytes, stream] = process.argv.slice(2)
const history = Array.from({ length: Number(kilobytes) }, (_, index) => ({
  role: index % 2 === 0 ? "user" : "assistant",
  content: `${index} ${"A line of code.\n".repeat(57)}`,
}))

const times = []
for (let call = 0; call < Number(calls); call++) {
  const messages = [...history, { role: "user", content: `Step ${call}` }]
  const body = JSON.stringify({ model: "gpt-5", stream: stream === "true", messages })
  const startedAt = performance.now()
  const [response] = await once(
    request(`${baseUrl}/chat/completions`, { method: "POST" }).end(body),
    "response",
  )
  if (response.statusCode !== 200) throw new Error(`The call got status ${response.statusCode}.`)
  const ended = once(response, "end")
  await once(response, "data")
  const first = performance.now() - startedAt
  await ended
  times.push({ first, last: performance.now() - startedAt })
  // An agent runs a tool between two calls.
  await new Promise((resolve) => setTimeout(resolve, 2))
}
const median = (key) => times.map((each) => each[key]).toSorted((a, b) => a - b)[times.length >> 1]
console.log(JSON.stringify({ first: median("first"), last: median("last") }))
process.exit()
