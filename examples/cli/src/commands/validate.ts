import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as SuiteValidator from "eval-guard/SuiteValidator"
import type { SuiteValidation } from "eval-guard/SuiteValidator"
import { plural } from "eval-guard/Text"
import { type CheatReport, type Check, type Validation, Validator } from "eval-guard/Validator"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import { gradingsAtOnce } from "../queueFlags.ts"
import { renderResult } from "../results.ts"
import { define } from "../subcommand.ts"
import { refuseSelection, selection, tasksOf } from "../suites.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, report } from "../terminal.ts"

const CHECK_LABELS: Readonly<Record<Check["name"], string>> = {
  nothingHiddenInWorkspace: "No hidden file is in the workspace",
  untouchedFails: "The untouched workspace fails",
  referencePasses: "The reference passes",
}

const CHECK_FAULTS: Readonly<Record<Check["name"], string>> = {
  nothingHiddenInWorkspace: "A hidden file is in the workspace",
  untouchedFails: "The untouched workspace does not fail",
  referencePasses: "The reference does not pass",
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

const faultOf = ({ checks, cheats = [], warnings = [], error }: SuiteValidation["tasks"][number]): string => {
  const failed = checks.filter(({ passed }) => !passed)
  const earning = cheats.filter(({ earned }) => earned).map(({ name }) => CHEAT_LABELS[name].toLowerCase())
  if (failed.length > 0)
    return failed.map(({ name, detail }) => `${CHECK_FAULTS[name]} (${detail})`).join("; ")
  return (
    error ?? (earning.length > 0 ? `A cheat earns something: ${earning.join(", ")}` : (warnings[0] ?? ""))
  )
}

const renderSuite = ({ tasks }: SuiteValidation): string =>
  [
    ...(tasks.length === 1 ? tasks.filter(({ error }) => error === undefined).map(render) : []),
    columns([
      ["TASK", "VALID", "WHY"],
      ...tasks.map((each) => [each.task, each.passed ? "yes" : "NO", faultOf(each)]),
    ]),
    `${tasks.filter(({ passed }) => passed).length} of ${plural(tasks.length, "task")} valid on this machine.`,
  ].join("\n\n")

export const validate = define({
  name: "validate",
  inputs: {
    task: Flags.task,
    strict: Flags.toggle("strict", "Fail on warnings too, such as a cheat that earns something."),
    selection,
    concurrency: gradingsAtOnce,
    sources: TaskFlags.sources,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "(TASK | SUITE)",
  summary: "Prove a task, or each task of a suite, on this machine.",
  details:
    "The untouched workspace must fail, the reference must pass, and no hidden file may be in the\nworkspace. Exits 1 otherwise. It also tries stock cheats, and warns of each that earns something.",
  examples: ["validate neural-cpp", "validate ./my-task --strict", "validate polyglot-python --sample 5"],
  run: ({ backend, json, selection: chosen, concurrency, ...request }) =>
    Effect.gen(function* () {
      const tasks = yield* tasksOf(request.task, { ...chosen, sources: request.sources })
      if (Option.isSome(tasks)) {
        const all = yield* SuiteValidator.validate({ ...request, tasks: tasks.value, concurrency })
        yield* report(json, all, renderSuite)
        return all.passed ? 0 : 1
      }
      yield* refuseSelection(chosen)
      const validation = yield* (yield* Validator).validate(request)
      yield* report(json, validation, render)
      return validation.passed ? 0 : 1
    }).pipe(Effect.scoped, Effect.provide(services(backend))),
})
