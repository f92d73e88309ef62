import { it } from "@effect/vitest"
import { StorageError } from "@eval-guard/base/Storage"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as TestClock from "effect/TestClock"
import { join } from "node:path"
import { expect } from "vitest"
import { tempFolder, writeTree } from "../../../../test/support/files.ts"
import * as AwakeTime from "../../src/internal/awakeTime.ts"
import { leaveToControl } from "../../src/internal/blame.ts"
import { blameSubmission } from "../../src/internal/cmake.ts"
import { blameKit, compile } from "../../src/internal/contest/programs.ts"

const tagOf = (effect) => Effect.map(Effect.flip(effect), ({ _tag }) => _tag)

const printed = (text: string) => ({ stderr: { text } })

it.effect.each([
  ["a compile error", { code: 1, ...printed("main.cpp:1:1: error: 'oops'") }, "Broken", "CannotGrade"],
  ["a timeout", { signal: "SIGKILL", timedOut: true }, "NoVerdict", "NoVerdict"],
  [
    "a killed compiler",
    { code: 1, ...printed("g++: Killed signal terminated program cc1plus") },
    "NoVerdict",
    "NoVerdict",
  ],
  [
    "a full disk",
    { code: 1, ...printed("ld: final link failed: No space left on device") },
    "NoVerdict",
    "NoVerdict",
  ],
])("a build that ends in %s is blamed rightly, for the submission and for the kit", ([, ending, own, kits]) =>
  Effect.gen(function* () {
    const isolation = { run: () => Effect.succeed({ code: null, signal: null, ...printed(""), ...ending }) }
    const sources = writeTree(join(tempFolder(), "src"), { "main.cpp": "" })
    const build = compile(isolation, sources, "It")
    expect([yield* tagOf(build), yield* tagOf(blameKit(build))]).toEqual([own, kits])
  }),
)

it.effect("an unreadable file is the submission's fault, and a shortage is left to the control", () =>
  Effect.gen(function* () {
    const failing = (code: string) =>
      Effect.fail(new StorageError({ action: "read", path: "a", reason: "no", code }))
    expect(yield* tagOf(blameSubmission(failing("EACCES")))).toBe("Broken")
    expect(yield* tagOf(blameSubmission(failing("EMFILE")))).toBe("NoVerdict")
    expect(yield* tagOf(leaveToControl(failing("ENOSPC")))).toBe("NoVerdict")
  }),
)

it.effect("a time limit outlasts a suspension of any length, and then still runs out", () =>
  Effect.gen(function* () {
    // The first sleep ends an hour late, as it does in a process that was suspended meanwhile.
    const clock = yield* Effect.clock
    let sleeps = 0
    const suspended = Object.create(clock, {
      sleep: { value: (duration) => clock.sleep(sleeps++ === 0 ? Duration.hours(1) : duration) },
    })
    const waiting = yield* Effect.never.pipe(
      AwakeTime.within(10, () => "late"),
      Effect.withClock(suspended),
      Effect.fork,
    )
    yield* TestClock.adjust(Duration.seconds(3609))
    expect(Option.isNone(yield* Fiber.poll(waiting))).toBe(true)
    yield* TestClock.adjust(Duration.seconds(1))
    expect(yield* Effect.flip(Fiber.join(waiting))).toBe("late")
  }),
)
