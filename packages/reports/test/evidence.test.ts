import { expect, test } from "vitest"
import { html } from "../src/RunReport.ts"

test("a report shows output and the transcript as text", () => {
  const time = "2026-01-05T09:30:00.000Z"
  const run = {
    id: "1",
    task: "toy",
    agent: { kind: "conversation", name: "dsh" },
    model: null,
    startedAt: time,
    work: null,
    result: null,
    otherResults: [],
  }
  const page = html(run, {
    timeline: [
      { time, type: "command", id: "a", text: "make" },
      { time, type: "exit", id: "a", code: 2, signal: null, stdout: "<img>\u001b", stderr: "</pre>" },
    ],
    transcript: [{ time: "2026-01-05T09:30:01.000Z", role: "assistant", text: "<script>" }],
    changes: null,
  })
  expect([...page.matchAll(/<pre>(.*?)<\/pre>/g)].map(([, text]) => text)).toEqual([
    "&#60;img&#62;\\u{1b}",
    "&#60;/pre&#62;",
    "&#60;script&#62;",
  ])
  expect(page).toContain("was stopped or killed while the agent worked")
})
