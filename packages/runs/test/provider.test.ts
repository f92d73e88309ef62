import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"
import { watchedFetch, watchProvider } from "../src/Harness.ts"

const TEN_MINUTES = { state: "running", startedAt: 0, endsAt: 600_000 } as const

/** Gives the test a way to call a provider that sends this reply, and the text of the fault file. */
const watching = (body: (tools) => Effect.fn.Return<void>) => {
  const file = join(tempFolder(), "fault")
  const stored = () => (existsSync(file) ? readFileSync(file, "utf8") : "")
  return Effect.gen(function* () {
    const watch = yield* watchProvider(TEN_MINUTES, file)
    const start = (reply: () => Response) =>
      watchedFetch(watch, async () => reply())("http://model.invalid", { method: "POST" })
        .then((response) => response.text())
        .catch(String)
    yield* body({ watch, stored, start, ask: (reply) => Effect.promise(() => start(reply)) })
  }).pipe(Effect.scoped, Effect.provide(TestContext.TestContext), Effect.as(stored), Effect.runPromise)
}

const refusal = (status: number, message: string) => () => Response.json({ error: { message } }, { status })
const events = (...frames: Array<object | string>) =>
  frames.map((frame) => `data: ${typeof frame === "string" ? frame : JSON.stringify(frame)}\n\n`).join("")
const text = (body: string) => () => new Response(body)
const words = (content: string, finish_reason: string | null = null) => ({
  choices: [{ delta: { content }, finish_reason }],
})
const failing = (error: Error) => () => {
  throw error
}
const ANSWER = events(words("Done.", "stop"), "[DONE]")

test.for<[string, () => Response, RegExp]>([
  ["a wrong key", refusal(401, "No."), /status 401/],
  ["no credit", refusal(402, "Pay."), /status 402/],
  ["no credit, given as a bad request", refusal(400, "Your credit balance is too low."), /status 400/],
  ["a rate limit", refusal(429, "Slow down."), /status 429 \(Slow down/],
  ["an outage", () => new Response("<html>", { status: 503 }), /status 503/],
  [
    "no connection",
    failing(new TypeError("fetch failed", { cause: new Error("refused") })),
    /reached \(refused/,
  ],
  ["a stream that just ends", text(events(words("Let me"))), /cut off/],
  [
    "a stream that breaks",
    () => new Response(new ReadableStream({ pull: failing(new Error("reset")) })),
    /reset/,
  ],
  [
    "an error within a stream",
    text(events(words("Let"), { error: { message: "Overloaded" } }, "[DONE]")),
    /Overloaded/,
  ],
  ["a stream that is given up", text(events(words("", "insufficient_system_resource"), "[DONE]")), /gave up/],
  ["a proxy's page", text("<html>"), /no JSON/],
  ["an answer", text(ANSWER), /^$/],
  ["an answer of Anthropic's", text(`event: x\n${events({ type: "message_stop" })}`), /^$/],
  ["an answer that is no stream", text(JSON.stringify(words("Done.", "stop"), null, 2)), /^$/],
  ["an answer that imitates an error", text(events(words('\n\ndata: {"error":"x"}\n\n', "length"))), /^$/],
  ["a malformed request that quotes the model", refusal(400, "Bad name: Your credit balance"), /^$/],
  ["too large a request", refusal(413, "No."), /^$/],
  ["too long a context, given as an outage", refusal(500, "Context size has been exceeded."), /^$/],
  ["too long a context, given as a rate limit", refusal(429, "Request too large for this model"), /^$/],
])("who is blamed for %s", ([, reply, fault]) =>
  watching(function* ({ ask, stored }) {
    yield* ask(reply)
    expect(stored()).toMatch(fault)
  }),
)

test("a fault is gone once the agent has got past it, and replies pass unchanged", () =>
  watching(function* ({ ask, stored }) {
    expect(yield* ask(refusal(500, "Oops"))).toBe('{"error":{"message":"Oops"}}')
    expect(stored()).toContain("500")
    expect([yield* ask(text(ANSWER)), stored()]).toEqual([ANSWER, ""])
  }))

test("long silence is a fault in spite of keep-alives, and a slow model is none", () =>
  watching(function* ({ start, stored }) {
    const { readable, writable } = new TransformStream()
    const writer = writable.getWriter()
    const send = (part: string) =>
      Effect.promise(() => writer.write(Buffer.from(part)).then(() => new Promise(setImmediate)))
    void start(() => new Response(readable))
    yield* TestClock.adjust("200 seconds")
    yield* send(events(words("Hm")))
    yield* TestClock.adjust("200 seconds")
    yield* send(`: keep-alive\n\n${events({ type: "ping" })}`)
    expect(stored()).toBe("")
    yield* TestClock.adjust("120 seconds")
    expect(stored()).toContain("sent nothing for 300 s")
  }))

test("a call that fails after the deadline blames nobody", () =>
  watching(function* ({ ask, stored }) {
    yield* TestClock.setTime(TEN_MINUTES.endsAt)
    yield* ask(failing(new Error("aborted")))
    expect(stored()).toBe("")
  }))

test("an outage that took half of the time stands, unless the agent finishes all the same", async () => {
  const afterClosing = await watching(function* ({ ask, stored }) {
    yield* ask(refusal(429, "Wait."))
    yield* TestClock.adjust("301 seconds")
    yield* ask(text(ANSWER))
    expect(stored()).toContain("half of the time")
  })
  expect(afterClosing()).toBe("")
})
