import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { validateTrajectory } from "../../../test/support/harbor.ts"
import { until } from "../../../test/support/processes.ts"
import { eventsOf, failing, KEY, streaming } from "../../../test/support/provider.ts"
import { FORMAT_NAMES, openGateway, scene } from "./support.ts"

const PRICE = { input: 100, output: 0 }

test.for([
  ["tokens", { maxTokens: 3300 }],
  ["cost", { maxCost: 0.3, price: PRICE }],
  ["calls", { maxCalls: 3 }],
])("no call is sent once the budget of %s is reached", async ([name, budget]) => {
  const { provider, gateway, ask } = await scene("chat", undefined, budget)
  const answers = [await ask(), await ask(), await ask(), await ask()]
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 402])
  expect([provider.received.length, answers[3].text]).toEqual([
    3,
    expect.stringContaining(`budget of ${name}`),
  ])
  expect(await gateway.finish()).toMatchObject({ fault: undefined, evidence: { budgetReached: name } })
})

test.for([
  [{ maxTokens: 1 }, 4],
  [{ maxCalls: 2 }, 2],
])("overlapping calls overshoot %o by no more than those in flight", async ([budget, sent]) => {
  let release: () => void
  const held = new Promise<void>((resolve) => (release = resolve))
  const { provider, ask } = await scene("chat", () => held.then(() => ({ text: "Hi" })), budget, {
    settings: { gatewayCallsAtOnce: 4 },
  })
  const asking = Promise.all(Array.from({ length: 30 }, () => ask()))
  await until(() => provider.received.length === sent)
  release()
  expect((await asking).filter(({ status }) => status === 200)).toHaveLength(sent)
  expect(provider.received).toHaveLength(sent)
})

test("the usage is asked for, and an agent that did not ask for it is not shown it", async () => {
  const { gateway, stream } = await scene("chat")
  expect(await (await stream({}, { stream_options: { include_usage: false } })).text()).not.toContain("usage")
  expect(await (await stream({}, { stream_options: { include_usage: true } })).text()).toContain("usage")
  expect((await gateway.finish()).evidence.usage).toEqual({
    inputTokens: 2000,
    cachedTokens: 800,
    outputTokens: 200,
    costUsd: null,
  })
})

test.for(FORMAT_NAMES)(
  "%s: events pass as they come, and a call on which the agent hangs up counts in full",
  async (format) => {
    let goOn: () => void
    const { gateway, stream } = await scene(format, (request, response) => {
      const [first, ...rest] = eventsOf(request, { text: "Hello." })
      streaming(response).write(first)
      goOn = () => response.end(rest.join(""))
    })
    const reader = (await stream()).body.getReader()
    expect(Buffer.from((await reader.read()).value).toString()).toMatch(/data: .*\n\n$/)
    await reader.cancel()
    const finishing = gateway.finish()
    setTimeout(goOn, 50)
    expect(await finishing).toMatchObject({
      fault: undefined,
      evidence: { usage: { outputTokens: 100 }, gateway: { calls: 1, estimatedCalls: 0 } },
    })
  },
)

test("a call whose usage the provider does not give is estimated, and counts against the budget", async () => {
  const reply = JSON.stringify({
    choices: [{ message: { content: "a".repeat(400) }, finish_reason: "stop" }],
  })
  const { gateway, ask } = await scene("chat", (_, response) => void response.end(reply), { maxTokens: 100 })
  expect([(await ask()).status, (await ask()).status]).toEqual([200, 402])
  expect((await gateway.finish()).evidence).toMatchObject({
    usage: { inputTokens: 15, outputTokens: 100 },
    gateway: { estimatedCalls: 1 },
  })
})

test("a listed model is priced by the list, with what it reads from the cache and writes to it", async () => {
  const usage = {
    input_tokens: 1000,
    cache_read_input_tokens: 10_000,
    cache_creation_input_tokens: 3000,
    cache_creation: { ephemeral_1h_input_tokens: 1000 },
    output_tokens: 100,
  }
  const model = "claude-sonnet-4-5"
  const { gateway, ask } = await scene(
    "anthropic",
    (_, response) => void response.end(JSON.stringify({ usage })),
    { model, maxCost: 1 },
  )
  await ask({ model })
  const costUsd = (1000 * 3 + 10_000 * 0.3 + 2000 * 3.75 + 1000 * 6 + 100 * 15) / 1e6
  expect((await gateway.finish()).evidence.usage).toEqual({
    inputTokens: 14_000,
    cachedTokens: 10_000,
    outputTokens: 100,
    costUsd,
  })
})

test.for([
  [{ api: "openai" }, {}, "Name the model"],
  [{ api: "gemini", model: "m" }, { env: { GEMINI_API_KEY: " ", GOOGLE_API_KEY: "" } }, "Set GEMINI_API_KEY"],
  [{ api: "openai", model: "m", keyVariable: "OTHER_KEY" }, {}, "Set OTHER_KEY"],
  [{ api: "openai", model: "m", maxCost: 1 }, {}, "No price is known for m"],
  [{ api: "openai", model: "gpt-5", smallModel: "m", maxCost: 1 }, {}, "No price is known for m"],
  [{ model: "m", maxCalls: 1 }, {}, "Name its endpoint"],
  [{ model: "m", endpoint: `http://user:${KEY}@127.0.0.1:1` }, {}, "no password"],
  [
    { api: "openai", model: "m" },
    { env: { OPENAI_BASE_URL: "api.invalid" } },
    "OPENAI_BASE_URL: expected an http",
  ],
  [
    { api: "openai", model: "m" },
    { env: { COPY: `Bearer ${KEY}` }, settings: { allowedVariables: ["COPY"] } },
    "in COPY",
  ],
])("%o is refused before anything is opened", async ([request, setting, reason]) => {
  const { message } = await openGateway(request, setting).catch((error) => error)
  expect(message).toContain(reason)
  expect(message).not.toContain(KEY)
})

test("a key that the provider repeats reaches neither the agent nor the record", async () => {
  const { gateway, ask, stream } = await scene("chat", (request, response) => {
    if (request.number === 1)
      return failing(response, 401, `Incorrect API key: ${KEY}`, { "x-request-id": KEY, "x-key": KEY })
    if (request.number === 2) return void response.end(JSON.stringify({ note: KEY }).replace("/", "\\/"))
    const [start, end] = eventsOf(request, { text: `${KEY} ${KEY} ` })
      .join("")
      .split(/(?<=^[^/]*)\//)
    streaming(response).write(`${start}/`, () => setTimeout(() => response.end(end), 20))
  })
  const answers = [await ask(), await ask()]
  const seen = [
    ...answers.map(({ text, headers }) => text + JSON.stringify([...headers])),
    await (await stream()).text(),
  ]
  const kept =
    JSON.stringify(await gateway.finish()) +
    readFileSync(gateway.trajectoryFile, "utf8") +
    JSON.stringify(gateway.env)
  for (const text of [...seen, kept])
    expect([text.includes("***"), text.includes(KEY.slice(8))]).toEqual([true, false])
})

test("the trajectory holds each thing once, cuts long texts, and has a step for a call that failed", async () => {
  const { gateway, ask } = await scene("chat", ({ number }, response) =>
    number === 2 ? failing(response, 500, "Down") : { text: `Reply ${number}` },
  )
  const [again, said] = [
    { role: "user", content: "Go on" },
    { role: "assistant", content: "Reply 1" },
  ]
  const first = [{ role: "system", content: `a${"😀".repeat(100_000)}` }, again]
  for (const messages of [first, [...first, said, again], [...first, said, again]]) await ask({ messages })
  await gateway.finish()
  const { steps } = gateway.trajectory()
  expect(steps.slice(1).map(({ message, extra }) => message || extra.problem)).toEqual([
    "Go on",
    "Reply 1",
    "Go on",
    expect.stringContaining("status 500"),
    "Reply 3",
  ])
  expect(steps[0].message).toMatch(/^a😀.{16000,}\n\[134465 characters dropped\]\n/u)
  await validateTrajectory(gateway.trajectoryFile)
})
