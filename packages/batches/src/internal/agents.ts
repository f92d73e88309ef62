/** Makes an agent of its table in a plan. */
import type { Access } from "@eval-guard/gateway/Access"
import * as Agents from "@eval-guard/runs/Agents"
import * as Harness from "@eval-guard/runs/Harness"
import type { Worker } from "@eval-guard/runs/Runner"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Struct from "effect/Struct"
import type { AgentTable, InvalidPlan, Source, Tables } from "./tables.ts"

/** Harnesses that `agent` may name besides `reference`, `none` and the agents that come from files. */
export type BuiltIn = Readonly<Record<string, Effect.Effect<Harness.Harness, { readonly message: string }>>>

export interface Agent {
  readonly name: string
  readonly model: string | undefined
  /** What the agent runs, without API keys. Stored attempts count only while this stays the same. */
  readonly definition: unknown
  /** Whether the agent runs inside the sandbox and has no gateway, so that a machine need not trust it. */
  readonly isConfined: boolean
  /** Gives the agent in the form that `Runner` takes, or fails if this machine cannot run it. */
  readonly worker: Effect.Effect<Worker, InvalidPlan>
  readonly gateway?: Access | undefined
  /** The hash of the agent's file, if it has one. */
  readonly fileHash?: string
}

const accessIn = (table: AgentTable): Access | undefined => {
  const access: Access = {
    ...Struct.pick(table, "api", "endpoint", "price"),
    smallModel: table.small_model,
    keyVariable: table.key_variable,
    maxTokens: table.max_tokens,
    maxCost: table.max_cost,
    maxCalls: table.max_calls,
    allowHosts: table.allow_hosts,
  }
  return Record.some<string, unknown>(access, Predicate.isNotUndefined) ? access : undefined
}

export const agentOf = (name: string, table: AgentTable, plan: Tables, source: Source, builtIn: BuiltIn) =>
  Effect.gen(function* () {
    const { agent, harness, command, model } = table
    const invalid = (problem: string, ...key: ReadonlyArray<string>) =>
      source.invalid(["agents", name, ...key], problem)
    const budgets = Struct.pick(plan, "max_tokens", "max_cost", "max_calls")
    const hosts = Struct.pick(plan, "allow_hosts")

    const inside = (worker: Worker, identity: unknown, gateway: Access | undefined): Agent => ({
      name,
      model,
      definition: gateway === undefined ? identity : [identity, Struct.omit(gateway, "keyVariable")],
      isConfined: gateway === undefined && worker.kind !== "installed",
      worker: Effect.succeed(worker),
      gateway,
    })
    const outside = (definition: unknown, worker: Agent["worker"]): Effect.Effect<Agent, InvalidPlan> =>
      accessIn({ ...budgets, ...table }) === undefined
        ? Effect.succeed({ name, model, definition, isConfined: false, worker })
        : invalid("a harness calls its model by itself, so it can have no endpoint, budget or allowed host")

    if ([agent, harness, command].filter((given) => given !== undefined).length > 1)
      return yield* invalid("give only one of agent, harness and command")
    if (command !== undefined) {
      const [worker, hasModel] = [{ kind: "command", argv: command } as const, table.endpoint ?? table.api]
      return inside(worker, worker, accessIn({ ...hosts, ...(hasModel && budgets), ...table }))
    }
    if (agent === "reference" || agent === "none")
      return inside({ kind: agent }, { kind: agent }, accessIn(table))
    if (harness !== undefined) {
      const shell = Harness.shell(harness, source.locate("."))
      return yield* outside(shell.name, Effect.succeed(shell))
    }
    if (agent === undefined) {
      const gateway = accessIn({ ...budgets, ...table })
      const worker = Effect.suspend(() =>
        invalid("give agent, harness or command. Only for a queue may the workers do that"),
      )
      return { name, model, definition: gateway ?? null, isConfined: false, worker, gateway } satisfies Agent
    }
    const known = Object.hasOwn(builtIn, agent) ? builtIn[agent] : undefined
    const atAgent = Effect.mapError(({ message }: { readonly message: string }) => invalid(message, "agent"))
    if (known !== undefined) return yield* outside({ agent }, atAgent(known))

    const others = ["reference", "none", ...Object.keys(builtIn)]
    const found = yield* atAgent(Agents.find(Agents.isPath(agent) ? source.locate(agent) : agent, others))
    const gateway = accessIn({ ...hosts, ...budgets, ...table })
    return { ...inside(found, { file: found.hash }, gateway), fileHash: found.hash } satisfies Agent
  })
