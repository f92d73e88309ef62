import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Stream from "effect/Stream"
import { expect, test } from "vitest"
import { SEED } from "../../../test/support/stress.ts"

test("capped output keeps the start and the end and counts the rest, however it is cut into chunks", () => {
  const chunks = fc.array(fc.stringMatching(/^[a-z]{0,30}$/), { maxLength: 20 })
  fc.assert(
    fc.property(chunks, fc.nat(80), (parts, cap) => {
      const whole = parts.join("")
      const output = Effect.runSync(
        Process.capture(Stream.fromIterable(parts.map((part) => Buffer.from(part))), cap),
      )
      const dropped = Math.max(0, whole.length - cap)
      const head = Math.ceil(cap / 2)
      const text =
        dropped === 0
          ? whole
          : `${whole.slice(0, head)}\n[${dropped} bytes dropped]\n${whole.slice(head + dropped)}`
      expect(output).toEqual({ text, droppedBytes: dropped })
    }),
    { seed: SEED, numRuns: 300 },
  )
})
