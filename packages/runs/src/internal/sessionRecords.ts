/** What the records of other processes' sessions prove about a workspace. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Audit from "@eval-guard/core/Audit"
import * as Timeline from "@eval-guard/core/Timeline"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Skip } from "@eval-guard/evaluators/Grading"
import { CannotGrade } from "@eval-guard/evaluators/Kind"
import * as Effect from "effect/Effect"
import { lstatSync } from "node:fs"
import { join } from "node:path"
import { say } from "./phrases.ts"

/** A period of time, in epoch milliseconds. */
export interface Span {
  readonly from: number
  readonly to: number
}

/** A change may precede its span by this much: file times are coarse, and a write is noted once done. */
const EARLY_MILLIS = 100

export const readSessions = (
  folders: ReadonlyArray<string>,
): Effect.Effect<
  { readonly audit: Audit.Report; readonly timeline: ReadonlyArray<Timeline.Event> },
  StorageError
> =>
  Effect.all({
    audit: Effect.map(Effect.forEach(folders, Audit.read), Audit.combine),
    timeline: Effect.map(Effect.forEach(folders, Timeline.read), Timeline.merge),
  })

/** Work that was meant to be guarded and was not gets no score. */
export const breachIn = (timeline: ReadonlyArray<Timeline.Event>): CannotGrade | undefined => {
  const breach = timeline.find((event) => event.type === "breach")
  return breach && new CannotGrade({ reason: say.guardNotInForce({ problem: breach.problem }) })
}

/** Whether every graded file's ctime, which no program can set, is from the install or within a span. */
export const accountsForChanges = (
  spans: ReadonlyArray<Span>,
  workspace: string,
  skip: Skip,
): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const installedAt = yield* Workspaces.installedAt(workspace)
    const isAccountedFor = (path: string): boolean => {
      const changedAt = lstatSync(join(workspace, path), { throwIfNoEntry: false })?.ctimeMs ?? Infinity
      return (
        changedAt <= installedAt ||
        spans.some(({ from, to }) => changedAt >= from - EARLY_MILLIS && Math.floor(changedAt) <= to)
      )
    }
    const entries = yield* Effect.orElseSucceed(Tree.scan(workspace, { skip }), () => [])
    return isAccountedFor("") && entries.every(({ path }) => isAccountedFor(path))
  })
