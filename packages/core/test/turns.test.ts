import { expect, test } from "vitest"
import * as Turns from "../src/Turns.ts"

/** One event each second. */
const turnsOf = (types: string) =>
  Turns.of(
    types
      .split(" ")
      .map((type, second) => ({ type, time: new Date(1000 * second).toISOString(), timeLimitMinutes: 5 })),
  ).map(
    ({ from, to, expired, hasEnded }) =>
      `${from / 1000}-${to / 1000}${expired ? " expired" : ""}${hasEnded ? "" : " open"}`,
  )

test.for([
  ["message command", ["0-1 open"]],
  ["message command idle expired", ["0-2"]],
  ["message command expired idle", ["0-2 expired"]],
  ["message message idle active expired", ["0-0", "1-4 expired"]],
  ["message lifted command message idle", ["0-1", "3-4"]],
  ["command idle", []],
])("the events %s", ([types, turns]) => {
  expect(turnsOf(types)).toEqual(turns)
})
