import * as Conformance from "@eval-guard/core/Conformance"
import { type Backend, type Confinement, Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import { dirname } from "node:path"
import { describe, expect, test } from "vitest"
import { BOTH, inWorld, SANDBOXES, worldOn } from "../support/layers.ts"

const UNDECLARED = {
  bwrap: /stopped together/,
  landlock: /stopped together|\/dev\/shm are private|a server of one|can serve one sandbox/,
}

describe.for(Object.keys(SANDBOXES))("%s", (sandbox) => {
  // The other checks do not depend on the kernel's age.
  const checks = Conformance.checks.filter(
    ({ name, isQuick }) => BOTH.includes(sandbox) || isQuick || name.includes("recorded"),
  )
  test.for(checks.map(({ name, run }) => [name, run]))("%s", ([name, run]) =>
    inWorld(function* () {
      const backend = yield* Sandbox
      const isDeclared =
        !UNDECLARED[backend.name].test(name) ||
        (/stopped together/.test(name) && (yield* backend.capabilities).totalMemory)
      expect(yield* run(backend)).toBe(isDeclared ? "passed" : "notDeclared")
    }, worldOn(sandbox))(),
  )
})

test.for([
  [
    "cannot be read by any route",
    ({ writable, readOnly }) => ({ readOnly: [...readOnly, ...writable.map(dirname)] }),
  ],
  [
    "cannot be changed",
    ({ writable, readOnly }) => ({
      writable: [...writable, ...readOnly.filter((path) => path.endsWith("/shown"))],
      readOnly: readOnly.filter((path) => !path.endsWith("/shown")),
    }),
  ],
  ["hidden in a readable folder", () => ({ hidden: [] })],
  ["the environment is", ({ env }) => ({ env: { ...env, STRAY: "1" } })],
  ["keep to their size", () => ({ limits: {} })],
])("the check that says %j fails for a backend that is made to break it", ([words, spoil]) =>
  inWorld(function* () {
    const real = yield* Sandbox
    const session = (given: Confinement, recorder) => real.session({ ...given, ...spoil(given) }, recorder)
    const check = Conformance.checks.find(({ name }) => name.includes(words))
    expect((yield* Effect.flip(check.run({ ...real, session } satisfies Backend)))._tag).toBe("Breach")
  })(),
)
