import * as Timeline from "@eval-guard/core/Timeline"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"

const exit = { type: "exit", id: "a", code: 0, signal: null, stdout: "x".repeat(2 ** 20) } as const
const kept = (events: ReadonlyArray<Timeline.Event>) =>
  events.map(({ stdout, outputDropped }) => (outputDropped ? "dropped" : stdout.length))
const EIGHT_OF_TEN = [...Array(8).fill(2 ** 20), "dropped", "dropped"]

test("output stops at its total, for one session and for several, and the commands are still listed", async () => {
  const folder = tempFolder()
  const events = await Effect.map(Timeline.open(folder), (note) => {
    for (let count = 0; count < 10; count++) note(exit)
  }).pipe(Effect.scoped, Effect.zipRight(Timeline.read(folder)), Effect.runPromise)
  expect(kept(events)).toEqual(EIGHT_OF_TEN)
  expect(kept(Timeline.limitOutput(Array(10).fill(events[0])))).toEqual(EIGHT_OF_TEN)
})
