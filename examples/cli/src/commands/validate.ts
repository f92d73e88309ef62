import * as Effect from "effect/Effect"
import { type Check, type Validation, Validator } from "eval-guard/Validator"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import { renderResult } from "../results.ts"
import { define } from "../subcommand.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, report } from "../terminal.ts"

const CHECK_LABELS: Readonly<Record<Check["name"], string>> = {
  nothingHiddenInWorkspace: "No hidden file is in the workspace",
  untouchedFails: "The untouched workspace fails",
  referencePasses: "The reference passes",
}

const render = ({ task, passed, checks }: Validation): string =>
  [
    ...checks.flatMap((check) =>
      check.passed || check.result === undefined ? [] : [renderResult(check.result)],
    ),
    columns(checks.map((check) => [check.passed ? "ok" : "FAILED", CHECK_LABELS[check.name], check.detail])),
    `${task} is ${passed ? "valid" : "not valid"} on this machine.`,
  ].join("\n\n")

export const validate = define({
  name: "validate",
  inputs: {
    task: Flags.task,
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "TASK",
  summary: "Prove a task on this machine.",
  details:
    "The untouched workspace must fail, the reference must pass, and no hidden file may be in the\nworkspace. Exits 1 otherwise.",
  examples: ["validate neural-cpp", "validate ./my-task"],
  run: ({ backend, json, ...request }) =>
    Effect.gen(function* () {
      const validation = yield* (yield* Validator).validate(request)
      yield* report(json, validation, render)
      return validation.passed ? 0 : 1
    }).pipe(Effect.provide(services(backend))),
})
