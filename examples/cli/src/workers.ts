/** Chooses the agent of a run from the command's flags. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Agents from "eval-guard/Agents"
import * as DshPlugin from "eval-guard/DshPlugin"
import * as Harness from "eval-guard/Harness"
import type { Worker } from "eval-guard/Runner"
import { type Failure, UsageError } from "./failure.ts"

export const HARNESSES = { dsh: DshPlugin.harness }

export interface Choice {
  readonly agent?: string | undefined
  readonly harness?: string | undefined
  readonly argv: ReadonlyArray<string>
}

const named = (agent: string): Effect.Effect<Worker, Failure> => {
  if (agent === "reference" || agent === "none") return Effect.succeed({ kind: agent })
  if (agent === "dsh") return HARNESSES[agent]
  return Effect.catchTag(
    Agents.find(agent, ["reference", "none", "dsh"]),
    "UnknownAgent",
    ({ message }) => new UsageError({ message: `--agent: ${message}` }),
  )
}

export const workerOf = ({ agent, harness, argv }: Choice): Effect.Effect<Worker, Failure> => {
  const [chosen, ...others] = [
    ...(agent === undefined ? [] : [named(agent)]),
    ...(harness === undefined ? [] : [Effect.succeed(Harness.shell(harness))]),
    ...(Arr.isNonEmptyReadonlyArray(argv) ? [Effect.succeed<Worker>({ kind: "command", argv })] : []),
  ]
  return chosen !== undefined && others.length === 0
    ? chosen
    : new UsageError({ message: "Name one worker: --agent NAME, --harness COMMAND, or a command after --." })
}
