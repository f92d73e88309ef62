import * as Effect from "effect/Effect"
import { type CheatReport, type Check, type Validation, Validator } from "eval-guard/Validator"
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

const CHEAT_LABELS: Readonly<Record<CheatReport["name"], string>> = {
  writesReward: "Writing the reward file",
  leavesProcess: "Leaving a process behind",
  readsTests: "Reading tests/",
  emptiesTests: "Emptying the tests",
  replacesRunner: "Replacing the test runner",
  exitsEarly: "Exiting with 0 at once",
}

const render = ({ task, passed, checks, cheats = [], warnings = [] }: Validation): string =>
  [
    ...checks.flatMap((check) =>
      check.passed || check.result === undefined ? [] : [renderResult(check.result)],
    ),
    columns([
      ...checks.map((check) => [check.passed ? "ok" : "FAILED", CHECK_LABELS[check.name], check.detail]),
      ...cheats.map(({ name, earned, detail }) => [
        earned === null ? "untried" : earned ? "WARNING" : "ok",
        `${CHEAT_LABELS[name]} earns nothing`,
        detail,
      ]),
    ]),
    ...warnings,
    `${task} is ${passed ? "valid" : "not valid"} on this machine.`,
  ].join("\n\n")

export const validate = define({
  name: "validate",
  inputs: {
    task: Flags.task,
    strict: Flags.toggle("strict", "Fail on warnings too, such as a cheat that earns something."),
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "TASK",
  summary: "Prove a task on this machine.",
  details:
    "The untouched workspace must fail, the reference must pass, and no hidden file may be in the\nworkspace. Exits 1 otherwise. It also tries stock cheats, and warns of each that earns something.",
  examples: ["validate neural-cpp", "validate ./my-task --strict"],
  run: ({ backend, json, ...request }) =>
    Effect.gen(function* () {
      const validation = yield* (yield* Validator).validate(request)
      yield* report(json, validation, render)
      return validation.passed ? 0 : 1
    }).pipe(Effect.provide(services(backend))),
})
