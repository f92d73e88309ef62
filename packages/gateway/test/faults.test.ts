import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import { connect } from "node:net"
import { expect, onTestFinished, test } from "vitest"
import { until } from "../../../test/support/processes.ts"
import { eventsOf, failing, streaming } from "../../../test/support/provider.ts"
import { makeFaults } from "../src/internal/faults.ts"
import { askedPause, makeRateLimit } from "../src/internal/rateLimit.ts"
import { FORMAT_NAMES, scene } from "./support.ts"

const HELLO = { text: "Hello." }

test.for([
  [400, "Your credit balance is too low"],
  [400, "API key not valid"],
  [401, "Who are you?"],
  [402, "Insufficient Balance"],
  [403, "Not in your region"],
  [429, "insufficient_quota"],
  [429, "Come back tomorrow", { "retry-after": "86400" }],
  [500, "Oops"],
  [529, "Overloaded"],
  [307, "Moved", { location: "/elsewhere" }],
])(
  "status %i (%s) is the provider's fault, until the agent gets past it",
  async ([status, message, headers]) => {
    const behave = ({ number }, response) =>
      number === 2 ? failing(response, status, message, headers) : HELLO
    const [stuck, recovered] = [await scene("chat", behave), await scene("chat", behave, { maxCalls: 2 })]
    for (const { ask } of [stuck, recovered])
      expect([(await ask()).status, (await ask()).status]).toEqual([200, status === 307 ? 502 : status])
    expect([(await stuck.gateway.finish()).fault, stuck.provider.received.length]).toEqual([
      expect.stringContaining(message),
      2,
    ])
    expect((await recovered.ask()).status).toBe(200)
    expect(await recovered.gateway.finish()).toMatchObject({
      fault: undefined,
      evidence: { gateway: { calls: 2, failedCalls: 1 } },
    })
  },
)

test.for([
  [400, "messages: roles must alternate"],
  [400, "prompt is too long: 300000 tokens"],
  [404, "No such route"],
  [413, "Too large"],
  [422, "Invalid"],
  [429, "Request too large for m"],
  [500, "the request exceeds the available context size"],
])("status %i (%s) is the agent's own doing, and uses up a call", async ([status, message]) => {
  const { gateway, ask } = await scene("chat", ({ number }, response) =>
    number === 1 ? HELLO : failing(response, status, message),
  )
  expect([(await ask()).status, (await ask()).status]).toEqual([200, status])
  expect(await gateway.finish()).toMatchObject({
    fault: undefined,
    evidence: { gateway: { calls: 2 }, usage: { inputTokens: 1000 } },
  })
})

test("a wrong endpoint, a dead one and a page in place of JSON are faults", async () => {
  const scenes = [
    await scene("chat", (_, response) => failing(response, 404, "No such model")),
    await scene("chat"),
    await scene("chat", (_, response) => void response.end("<html>")),
  ]
  scenes[1].provider.stop()
  const outcomes = []
  for (const { ask, gateway } of scenes) outcomes.push([(await ask()).status, (await gateway.finish()).fault])
  expect(outcomes).toEqual([
    [404, expect.stringContaining("No such model")],
    [502, expect.stringContaining("cannot be reached")],
    [502, expect.stringContaining("no JSON")],
  ])
})

test.for(FORMAT_NAMES.flatMap((format) => [[format, "end"] as const, [format, "destroy"] as const]))(
  "%s: a stream that the provider cuts (%s) is its fault, and the agent sees the cut",
  async ([format, how]) => {
    const { gateway, stream } = await scene(
      format,
      (request, response) =>
        void streaming(response).write(eventsOf(request, HELLO)[0], () => response[how]()),
    )
    await expect(stream().then((response) => response.text())).rejects.toThrow("terminated")
    expect(await gateway.finish()).toMatchObject({
      fault: expect.stringContaining("cut off"),
      evidence: { gateway: { calls: 1, estimatedCalls: 1 } },
    })
  },
)

test("an error within a stream is a fault, but not one in counting tokens, or after the agent has hung up", async () => {
  const overloaded = 'event: error\ndata: {"type":"error","error":{"type":"overloaded_error"}}\n\n'
  const within = await scene("anthropic", (_, response) => void streaming(response).end(overloaded))
  expect(await (await within.stream()).text()).toBe(overloaded)
  expect((await within.gateway.finish()).fault).toContain("overloaded_error")

  const counting = await scene("anthropic", (_, response) => failing(response, 500, "No counting here"))
  expect((await counting.post("/v1/messages/count_tokens", '{"model":"m"}')).status).toBe(500)
  expect(await counting.gateway.finish()).toMatchObject({ fault: undefined, hasCalled: false })

  let fail: () => void
  const left = await scene("chat", (_, response) => void (fail = () => failing(response, 500, "Late")))
  const asking = left.ask().catch(() => "hung up")
  await until(() => fail)
  const finishing = left.gateway.finish()
  expect(await asking).toBe("hung up")
  fail()
  expect((await finishing).fault).toBeUndefined()
})

test("an agent that does not read cannot make the provider wait", async () => {
  let isSent = false
  const { gateway, path } = await scene(
    "chat",
    (request, response) =>
      void streaming(response).end(
        eventsOf(request, { text: "a".repeat(2 ** 24) }).join(""),
        () => (isSent = true),
      ),
  )
  const [body, socket] = [
    '{"model":"m","stream":true}',
    connect(Number(new URL(gateway.origin).port), "127.0.0.1"),
  ]
  onTestFinished(() => void socket.destroy())
  socket
    .on("error", () => {})
    .write(`POST ${path} HTTP/1.1\r\nhost: a\r\ncontent-length: ${body.length}\r\n\r\n${body}`)
  await until(() => isSent)
  expect(await gateway.finish()).toMatchObject({
    fault: undefined,
    evidence: { usage: { outputTokens: 100 } },
  })
})

test("a flood is held to the calls at once, its rate limit is waited out, and the time is on record", async () => {
  let [active, most] = [0, 0]
  const { gateway, ask } = await scene("chat", async ({ number }, response) => {
    most = Math.max(most, ++active)
    await new Promise((resolve) => setTimeout(resolve, 5))
    active--
    return number % 25 === 0 ? failing(response, 429, "Slow down", { "retry-after-ms": "300" }) : HELLO
  })
  const answers = await Promise.all(Array.from({ length: 60 }, () => ask()))
  expect([new Set(answers.map(({ status }) => status)), most <= 8]).toEqual([new Set([200]), true])
  const { fault, evidence } = await gateway.finish()
  expect([fault, evidence.gateway.calls, evidence.gateway.failedCalls]).toEqual([undefined, 60, 2])
  expect(evidence.gateway.rateLimitSeconds).toBeGreaterThanOrEqual(0.3)
})

test.for([
  [0, "rate limit"],
  [1, undefined],
])("leaving during a rate limit, after %i answers, gives the fault %s", async ([answers, fault]) => {
  const { provider, gateway, ask } = await scene("chat", ({ number }, response) =>
    number <= answers ? HELLO : failing(response, 429, "Slow down"),
  )
  if (answers > 0) await ask()
  const asking = ask().catch(() => {})
  await until(() => provider.received.length > answers + 1)
  expect((await gateway.finish()).fault).toEqual(fault && expect.stringContaining(fault))
  await asking
})

it.effect(
  "a rate limit is waited out for 65 s, and for longer while the agent's other calls are served",
  () =>
    Effect.gen(function* () {
      const limit = makeRateLimit(yield* Effect.clock)
      expect([limit.hit(30_000, false), limit.hit(30_000, false)]).toEqual([true, true])
      yield* TestClock.adjust(30_000)
      expect([limit.hit(30_000, false), limit.lostMillis()]).toEqual([true, 30_000])
      yield* TestClock.adjust(30_000)
      expect([limit.hit(30_000, false), limit.hit(30_000, true)]).toEqual([false, true])
      limit.lifted()
      expect([limit.hit(60_000, false), limit.hit(66_000, true)]).toEqual([true, false])
      const pauseIn = (value: string, body = "") =>
        askedPause((name) => (name === "retry-after" ? value : ""), body, 0)
      expect([
        pauseIn("2"),
        pauseIn(new Date(5000).toUTCString()),
        pauseIn("", '{"retryDelay": "1.5s"}'),
        pauseIn(""),
      ]).toEqual([2000, 5000, 1500, undefined])
    }),
)

it.effect(
  "silence, or failing for half of the time, is a fault; one stuck call among answered ones is not",
  () =>
    Effect.gen(function* () {
      const clock = yield* Effect.clock
      const [silent, busy, flaky] = [0, 1, 2].map(() => makeFaults(clock, makeRateLimit(clock), 60_000))
      for (const faults of [silent, busy]) faults.sent()
      flaky.judged("down")
      yield* TestClock.adjust(29_000)
      expect(silent.standing(true)).toBeUndefined()
      busy.heard()
      yield* TestClock.adjust(1000)
      flaky.judged(undefined)
      expect([
        silent.standing(false),
        busy.standing(true),
        flaky.standing(false),
        flaky.standing(true),
      ]).toEqual([
        expect.stringContaining("nothing for 30 s"),
        undefined,
        undefined,
        expect.stringContaining("half of the time"),
      ])
    }),
)
