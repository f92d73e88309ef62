import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"
import { Dsh } from "../src/internal/dsh.ts"
import { reportFaults } from "../src/internal/faults.ts"

const retry = (code: string) => ({ type: "llm/retry", data: { failure: { code } } })
const chunk = (type: string) => ({ type: "assistant/chunk", data: { chunk: { type } } })
const again = { type: "llm/retry-started" }

test.for<[string, Array<object>, boolean]>([
  ["waits out a rate limit", [retry("RATE_LIMIT")], true],
  ["tries again in vain", [retry("SERVER"), again, chunk("finish")], true],
  ["gets an answer at last", [retry("SERVER"), again, chunk("text-delta")], false],
  ["got an empty answer", [retry("EMPTY_RESPONSE")], false],
  [
    "sent a malformed request",
    [{ type: "turn/end", data: { reason: { error: { code: "INVALID_REQUEST" } } } }],
    false,
  ],
])("whether the provider is blamed while DSH %s", async ([, events, isBlamed]) => {
  const file = join(tempFolder(), "fault")
  vi.stubEnv("EVAL_FAULT_FILE", file)
  onTestFinished(() => void vi.unstubAllEnvs())
  const log = {}
  const on = (_, listener) => {
    for (const event of [{ type: "step/start" }, ...events]) listener(log, event)
    return () => {}
  }
  await reportFaults({ state: "unlimited" }).pipe(
    Effect.provideService(Dsh, { on }),
    Effect.scoped,
    Effect.runPromise,
  )
  expect(existsSync(file)).toBe(isBlamed)
})
