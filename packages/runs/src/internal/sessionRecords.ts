/** What the records of other processes' sessions prove about a workspace. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Activity from "@eval-guard/core/Activity"
import * as Audit from "@eval-guard/core/Audit"
import * as Timeline from "@eval-guard/core/Timeline"
import * as Transcript from "@eval-guard/core/Transcript"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Skip } from "@eval-guard/evaluators/Grading"
import { CannotGrade } from "@eval-guard/evaluators/Kind"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { lstatSync } from "node:fs"
import { join } from "node:path"
import { setImmediate } from "node:timers/promises"
import { say } from "./phrases.ts"
import * as Spans from "./spans.ts"

/** A change may seem to precede its span by this much, since the clock that stamps files lags. */
const EARLY_MILLIS = 100
const ENTRIES_AT_A_TIME = 500

export interface SessionRecord {
  readonly audit: Audit.Report
  readonly timeline: ReadonlyArray<Timeline.Event>
  readonly transcript: ReadonlyArray<Transcript.Entry>
  /** This is undefined for a session that kept no such record. */
  readonly activity: ReadonlyArray<Activity.Span> | undefined
}

/** Reads what a session has done since this time. A conversation may be older than the install. */
export const readSession = (folder: string, since: number): Effect.Effect<SessionRecord, StorageError> =>
  Effect.gen(function* () {
    const isRecent = ({ time }: { readonly time: string }): boolean => Date.parse(time) >= Math.floor(since)
    const audit = yield* Audit.read(folder)
    return {
      audit: { ...audit, refusals: audit.refusals.filter(isRecent) },
      timeline: (yield* Timeline.read(folder)).filter(isRecent),
      transcript: (yield* Transcript.read(folder)).filter(isRecent),
      activity: Option.getOrUndefined(yield* Activity.read(folder)),
    }
  })

export const combine = (sessions: ReadonlyArray<SessionRecord>): Omit<SessionRecord, "activity"> => ({
  audit: Audit.combine(sessions.map(({ audit }) => audit)),
  timeline: Timeline.limitOutput(Timeline.merge(sessions.map(({ timeline }) => timeline))),
  transcript: Timeline.merge(sessions.map(({ transcript }) => transcript)),
})

/** Work that was meant to be guarded and was not gets no score. */
export const breachIn = (timeline: ReadonlyArray<Timeline.Event>): CannotGrade | undefined => {
  const breach = timeline.filter((event) => event.type === "breach").find(({ isFault }) => !isFault)
  return breach && new CannotGrade({ reason: say.guardNotInForce({ problem: breach.problem }) })
}

/** Work during which the machine failed the agent gets no score either. */
export const faultIn = (timeline: ReadonlyArray<Timeline.Event>): CannotGrade | undefined => {
  const fault = timeline.filter((event) => event.type === "breach").find(({ isFault }) => isFault)
  return fault && new CannotGrade({ reason: say.machineFailed({ problem: fault.problem }) })
}

const changeTimeOf = Option.liftThrowable(
  (path: string) => lstatSync(path, { throwIfNoEntry: false })?.ctimeMs,
)

/**
 * Whether every graded file's ctime, which no program can set, is from the install or within a span. That
 * is not known of a workspace that cannot be read.
 */
export const accountsForChanges = (
  spans: ReadonlyArray<Activity.Span>,
  workspace: string,
  skip: Skip,
): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const [installedAt, times] = [yield* Workspaces.installedAt(workspace), Spans.union(spans)]
    const isAccountedFor = (path: string): boolean =>
      Option.exists(changeTimeOf(join(workspace, path)), (changedAt) => {
        // An entry that has just gone has changed its folder, which is looked at after it.
        if (changedAt === undefined) return path !== ""
        const window = { from: Math.floor(changedAt), to: changedAt + EARLY_MILLIS }
        return changedAt <= installedAt || Spans.touching(times, window).length > 0
      })
    const paths = (yield* Tree.scan(workspace, { skip })).map(({ path }) => path)
    for (const some of Arr.chunksOf(["", ...paths].toReversed(), ENTRIES_AT_A_TIME)) {
      if (!some.every(isAccountedFor)) return false
      yield* Effect.promise(() => setImmediate())
    }
    return true
  }).pipe(Effect.orElseSucceed(() => false))
