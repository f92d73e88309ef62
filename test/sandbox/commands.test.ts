import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { BOTH, inWorld, testOn } from "../support/layers.ts"
import { processesWith, until } from "../support/processes.ts"
import { openSession, uniqueSleep } from "./support.ts"

testOn(BOTH, "statuses, signals and missing programs are outcomes", function* (world) {
  const { sh, run } = yield* openSession(world)
  expect(yield* sh("echo out; echo err >/dev/stderr; exit 3")).toMatchObject({
    code: 3,
    signal: null,
    stdout: { text: "out\n" },
    stderr: { text: "err\n" },
  })
  expect(yield* sh("kill -SEGV $$")).toMatchObject({ code: null, signal: "SIGSEGV" })
  expect(yield* run(["no-such-program"])).toMatchObject({
    code: 127,
    stderr: { text: expect.stringContaining("no-such-program") },
  })
  expect((yield* run([world.workspace])).code).toBe(126)
  expect((yield* run(["echo", "cut\0here"])).code).toBe(126)
  expect(readdirSync(world.workspace)).toEqual([])
})

testOn(BOTH, "arguments and large input arrive unchanged", function* (world) {
  const { run } = yield* openSession(world)
  const words = ["", "two words", "'\"$HOME`", "评测\n🙂", "--help"]
  expect((yield* run(["printf", "%s|", ...words])).stdout.text).toBe(`${words.join("|")}|`)
  const stdin = "0123456789评".repeat(500_000)
  expect((yield* run(["cat"], { stdin, maxOutputBytes: 1e7 })).stdout.text === stdin).toBe(true)
  expect((yield* run(["true"], { stdin })).code).toBe(0)
})

testOn(BOTH, "commands do not inherit the signals that Node ignores", function* (world) {
  const { sh } = yield* openSession(world)
  expect((yield* sh('yes | head -1; echo "${PIPESTATUS[0]}"')).stdout.text).toBe("y\n141\n")
})

testOn(BOTH, "endless output is capped, and output from before a timeout is kept", function* (world) {
  const { sh } = yield* openSession(world)
  const flood = yield* sh("yes | head -c 200000000", { maxOutputBytes: 1_000_000 })
  expect(flood.stdout.droppedBytes).toBe(199_000_000)
  expect(flood.stdout.text).toContain("[199000000 bytes dropped]")

  const process = yield* (yield* openSession(world)).spawn({
    argv: ["sh", "-c", "echo started; : >said; sleep 600"],
    cwd: world.workspace,
  })
  yield* Effect.promise(() => until(() => existsSync(join(world.workspace, "said"))))
  expect(yield* Process.collect(process, { timeout: "10 millis" })).toMatchObject({
    timedOut: true,
    stdout: { text: "started\n" },
  })
})

testOn(BOTH, "a background child neither holds up its command nor outlives the session", function* (world) {
  const [, marker] = uniqueSleep()
  yield* Effect.scoped(
    Effect.gen(function* () {
      const { sh } = yield* openSession(world)
      const outcome = yield* sh(
        `(until [ -e go ]; do sleep 0.01; done; head -c 500000 /dev/zero; : >wrote; exec sleep ${marker}) & echo done`,
      )
      expect(outcome).toMatchObject({ code: 0, stdout: { text: "done\n" } })
      expect((yield* sh(": >go; until [ -e wrote ]; do sleep 0.01; done")).code).toBe(0)
      expect(processesWith(marker)).not.toEqual([])
    }),
  )
  expect(processesWith(marker)).toEqual([])
})

test(
  "a session survives its own commands' attempts to end it",
  inWorld(function* (world) {
    const { sh } = yield* openSession(world)
    yield* sh("kill -STOP 1; kill -KILL 1")
    expect((yield* sh("ls /proc/1/fd/3/ || echo alive")).stdout.text).toBe("alive\n")
  }),
)

testOn(BOTH, "many commands at once each get their own output, and leak no descriptor", function* (world) {
  const { run } = yield* openSession(world)
  const descriptors = () => readdirSync("/proc/self/fd").length
  yield* run(["true"])
  const before = descriptors()
  const numbers = Array.from({ length: 300 }, (_, index) => `${index}`)
  const outcomes = yield* Effect.forEach(numbers, (number) => run(["printf", number]), { concurrency: 50 })
  expect(outcomes.map(({ stdout }) => stdout.text)).toEqual(numbers)
  yield* Effect.promise(() => until(() => descriptors() <= before))
})
