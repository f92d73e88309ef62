import * as Effect from "effect/Effect"
import * as Doctor from "eval-guard/Doctor"
import * as Flags from "../flags.ts"
import { checkBackend, settingsOrDefaults } from "../guardLayers.ts"
import { define } from "../subcommand.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, report } from "../terminal.ts"

export const doctor = define({
  name: "doctor",
  inputs: { python: TaskFlags.python, backend: Flags.backend, json: Flags.json },
  synopsis: "",
  summary: "Test the sandbox, and check the tools that tasks need.",
  details: "Names the cure for each failure, and exits 1 if there is one. One working sandbox is enough.",
  examples: ["doctor", "doctor --json"],
  run: ({ python, backend, json }) =>
    Effect.gen(function* () {
      const checks = yield* Doctor.check({ ...(yield* checkBackend(backend)), python })
      const ok = checks.every((check) => check.ok || check.isOptional)
      yield* report(json, { ok, checks }, () =>
        columns(
          checks.map((check) => [
            check.ok ? "ok" : check.isOptional ? "warning" : "FAILED",
            check.subject,
            check.detail,
          ]),
        ),
      )
      return ok ? 0 : 1
    }).pipe(Effect.provide(settingsOrDefaults)),
})
