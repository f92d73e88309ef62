/** What an export holds besides its runs and tasks, and how its parts are hashed. */
import { isId } from "@eval-guard/base/Ids"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Run } from "@eval-guard/runs/Run"
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { Ledger } from "../../Attempt.ts"
import * as BatchSummary from "../../BatchSummary.ts"
import type { Part } from "./pack.ts"

export const MANIFEST = "export.json"
export const SUMMARY = "summary.json"

const BatchRecord = Schema.Struct({
  plan: Schema.String,
  attempts: Schema.Array(
    Schema.Struct({ task: Schema.String, agent: Schema.String, number: Schema.Int, ...Ledger.fields }),
  ),
})
export type BatchRecord = typeof BatchRecord.Type

const Manifest = Schema.Struct({
  /** eval-guard's version. */
  version: Schema.String,
  runs: Schema.Array(
    Schema.Struct({ id: Schema.String.pipe(Schema.filter(isId)), hashes: Schema.Array(Schema.String) }),
  ),
  tasks: Schema.Array(Schema.Struct({ id: Schema.String, hash: Schema.String, folder: InnerPath })),
  batch: Schema.optional(Schema.Struct({ ...BatchRecord.fields, summaryHash: Schema.String })),
})
export type Manifest = typeof Manifest.Type

export const manifestFile = Storage.document(Manifest)

/** A submission is a part of its own, since it may be as large as a tree can be. */
export const partsOfRun = (id: string, folder: string): ReadonlyArray<Part> =>
  [
    { folder, name: `runs/${id}`, skip: (path: string) => path === "submission" },
    { folder: join(folder, "submission"), name: `runs/${id}/submission`, skip: () => false },
  ].filter((part) => existsSync(part.folder))

export const hashesOfRun = (id: string, folder: string) =>
  Effect.forEach(partsOfRun(id, folder), (part) => Tree.hash(part.folder, part))

export const summaryOf = (
  { plan, attempts }: BatchRecord,
  runs: ReadonlyArray<Run>,
): BatchSummary.BatchSummary => {
  const byId = new Map(runs.map((run) => [run.id, run]))
  return BatchSummary.of(
    plan,
    attempts.map(({ task, agent, number, ...ledger }) =>
      BatchSummary.entryOf(
        { task: { id: task }, agent: { name: agent }, number },
        ledger,
        byId.get(ledger.run ?? ""),
      ),
    ),
  )
}
