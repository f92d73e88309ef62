/** Makes tasks of a plan's list, whose entries are ids, paths and suites. */
import * as Decoding from "@eval-guard/base/Decoding"
import type { Sources } from "@eval-guard/core/Sources"
import { Runner } from "@eval-guard/runs/Runner"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Suite from "@eval-guard/tasks/Suite"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { existsSync } from "node:fs"
import type { Agent } from "./agents.ts"
import { located, type Source, SuiteTable } from "./tables.ts"

const referencesIn = (entry: unknown, source: Source, sources: Sources, ids: ReadonlySet<string>) =>
  Effect.gen(function* () {
    const { locate } = source
    const table = Predicate.isString(entry) ? { suite: entry } : entry
    const { suite, remote, ...selection } = yield* Effect.mapError(
      Decoding.decode(SuiteTable, table),
      (message) => ({ message }),
    )
    if (Predicate.isString(entry) && ids.has(suite.toLowerCase())) return [suite]
    const found = yield* Suite.find(suite, {
      ...selection,
      locate,
      sources: remote === undefined ? sources : { ...sources, remote: located(remote, source) },
    })
    if (Option.isSome(found)) return found.value
    if (!Predicate.isString(entry)) return yield* Effect.fail({ message: `${suite} is no suite` })
    return [suite.includes("/") || existsSync(locate(suite)) ? locate(suite) : suite]
  }).pipe(Effect.scoped)

export const tasksOf = (
  entries: ReadonlyArray<unknown>,
  agents: ReadonlyArray<Agent>,
  source: Source,
  sources: Sources,
) =>
  Effect.gen(function* () {
    const [catalog, runner] = yield* Effect.all([Catalog, Runner])
    const ids = new Set((yield* catalog.list).tasks.map(({ id }) => id.toLowerCase()))
    const references = yield* Effect.forEach(entries, (entry) => referencesIn(entry, source, sources, ids))
    const confined = yield* Effect.all(
      agents.filter(({ isConfined }) => isConfined).map(({ worker }) => worker),
    )
    const seen = new Set<string>()
    return yield* Effect.forEach(references.flat(), (reference) =>
      Effect.gen(function* () {
        const task = yield* catalog.find(reference)
        if (seen.has(task.id)) return yield* Effect.fail({ message: `two are called ${task.id}` })
        seen.add(task.id)
        yield* Effect.forEach([{ kind: "none" } as const, ...confined], (worker) =>
          runner.inspect(task, worker),
        )
        return task
      }),
    )
  }).pipe(Effect.mapError(({ message }) => source.invalid(["tasks"], message)))
