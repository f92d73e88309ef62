/** The work on tasks, as the Promise API asks for it. This module is loaded when the first is needed. */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Agents from "eval-guard/Agents"
import * as Batch from "eval-guard/Batch"
import { expecting } from "eval-guard/Decoding"
import * as DshPlugin from "eval-guard/DshPlugin"
import type * as Evaluator from "eval-guard/Evaluator"
import * as Harness from "eval-guard/Harness"
import * as Installer from "eval-guard/Installer"
import * as Plan from "eval-guard/Plan"
import * as Runner from "eval-guard/Runner"
import * as Runtime from "eval-guard/Runtime"
import * as Validator from "eval-guard/Validator"
import { checked } from "./bridge.ts"

const Agent = expecting(
  'a name such as "codex" or "reference", the path of an agent file, { command: [...] } or { harness: "..." }',
  Schema.Union(
    Schema.NonEmptyString,
    Schema.Struct({ command: Schema.NonEmptyArray(Schema.String) }),
    Schema.Struct({ harness: Schema.NonEmptyString }),
  ),
)

export interface RunRequest extends Omit<Runner.Request, "agent" | "attach" | "onOutput" | "id"> {
  /** A name or a path is as for `--agent`. A `command` runs inside the sandbox. A `harness` is a line for `sh`, which runs outside it. */
  readonly agent: typeof Agent.Type
  /** Receives what a harness prints. */
  readonly onOutput?: (chunk: Uint8Array) => void
}

export interface BatchRequest extends Batch.Options {
  /** Names the plan's TOML file. */
  readonly plan: string
  /** How many attempts run at a time. The default is the plan's. */
  readonly concurrency?: number
}

const workerOf = (
  agent: RunRequest["agent"],
): Effect.Effect<Runner.Worker, DshPlugin.DshFailed | Agents.FindError> => {
  if (agent === "dsh") return DshPlugin.harness
  if (agent === "reference" || agent === "none") return Effect.succeed({ kind: agent })
  if (Predicate.isString(agent)) return Agents.find(agent, ["reference", "none", "dsh"])
  return Effect.succeed(
    "command" in agent ? { kind: "command", argv: agent.command } : Harness.shell(agent.harness),
  )
}

export const services = Runtime.defaults
export type Services = Layer.Layer.Success<typeof services>

export const install = (request: Installer.Request) =>
  Effect.flatMap(Installer.Installer, (installer) => installer.install(request))

export const evaluate = (request: Evaluator.Request) =>
  Effect.flatMap(Runner.Runner, (runner) => runner.evaluate(request))

export const validate = (request: Validator.Request) =>
  Effect.flatMap(Validator.Validator, (validator) => validator.validate(request))

export const runTask = ({ agent, onOutput, ...request }: RunRequest) =>
  Effect.gen(function* () {
    return yield* (yield* Runner.Runner).run({
      ...request,
      agent: yield* workerOf(checked("agent", Agent, agent)),
      onOutput: (chunk) => Effect.sync(() => onOutput?.(chunk)),
    })
  })

export const runBatch = ({ plan: file, concurrency, retryErrors = false }: BatchRequest) =>
  Effect.gen(function* () {
    const plan = yield* Plan.read(checked("plan", Schema.NonEmptyString, file), { dsh: DshPlugin.harness })
    yield* Batch.run(
      { ...plan, concurrency: checked("concurrency", Plan.Concurrency, concurrency ?? plan.concurrency) },
      { retryErrors },
    )
    return yield* Batch.summary(plan)
  })
