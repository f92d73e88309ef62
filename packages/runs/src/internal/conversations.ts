/** The work that a host's own sessions did in an installed workspace, as the work of a run. */
import * as Lock from "@eval-guard/base/Lock"
import { sum } from "@eval-guard/base/Statistics"
import type { StorageError } from "@eval-guard/base/Storage"
import type { Span } from "@eval-guard/core/Activity"
import type * as Timeline from "@eval-guard/core/Timeline"
import * as Turns from "@eval-guard/core/Turns"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Skip } from "@eval-guard/evaluators/Grading"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import {
  accountsForChanges,
  breachIn,
  combine,
  faultIn,
  readSession,
  type SessionRecord,
} from "./sessionRecords.ts"
import * as Spans from "./spans.ts"
import type { Worked } from "./turn.ts"

/** Lets a turn with no recorded end last until its processes had ended, but not past its deadline. */
const extended = (turn: Turns.Turn, lastActive: number): Turns.Turn => {
  const endsAt = turn.from + (turn.timeLimitMinutes ?? Infinity) * 60_000
  return lastActive <= turn.to
    ? turn
    : { ...turn, to: Math.min(lastActive, endsAt), expired: lastActive >= endsAt }
}

/** Gives a session's turns, and the times within them at which it could have changed a file. */
const stretchesOf = ({ timeline, activity }: SessionRecord, isOpen: boolean, now: number) => {
  const recorded = Turns.of(timeline)
  // A span has no end if it goes on, or if the whole machine stopped.
  const lastSeen = isOpen ? Infinity : (recorded.at(-1)?.to ?? 0)
  const active = Spans.union([
    ...(activity ?? recorded).map(({ from, to }) => ({
      from,
      to: to < Infinity ? to : Math.max(from, lastSeen),
    })),
    ...(isOpen ? [{ from: activity === undefined ? (recorded.at(-1)?.to ?? now) : now, to: Infinity }] : []),
  ])
  return recorded.map((turn, index): { readonly turn: Turns.Turn; readonly spans: ReadonlyArray<Span> } => {
    // After the host's word a person may be at work. After any other end, the processes take a moment to die.
    const isHandedBack = turn.endedBy === "idle" || turn.endedBy === "lifted"
    const window = { from: turn.from, to: isHandedBack ? turn.to : (recorded[index + 1]?.from ?? Infinity) }
    const spans = Spans.within(active, window)
    // A turn with no recorded end lasts while its session is open, even if the model shows no activity.
    if (isOpen && !turn.hasEnded) return { turn: { ...turn, to: now }, spans }
    const lastActive = turn.endedBy === undefined ? spans.findLast(({ to }) => to < window.to)?.to : undefined
    return { turn: { ...extended(turn, lastActive ?? 0), hasEnded: true }, spans }
  })
}

/** A fault counts only in the last turn, since a user who has sent another message has got past it. */
const lastTurnOf = (timeline: ReadonlyArray<Timeline.Event>): ReadonlyArray<Timeline.Event> => {
  const since = timeline.slice(
    timeline.findLastIndex(({ type }) => type === "message" || type === "active") + 1,
  )
  const end = since.findIndex(({ type }) => type === "idle" || type === "expired")
  return end < 0 ? since : since.slice(0, end)
}

export const workOf = (
  visitors: ReadonlyArray<Workspaces.Visitor>,
  workspace: string,
  skip: Skip,
): Effect.Effect<Worked, StorageError> =>
  Effect.gen(function* () {
    const installedAt = yield* Workspaces.installedAt(workspace)
    const sessions = yield* Effect.forEach(visitors, ({ folder }) =>
      Effect.gen(function* () {
        const [isOpen, now] = [yield* Lock.isHeld(`${folder}.lock`), yield* Clock.currentTimeMillis]
        const record = yield* readSession(folder, installedAt)
        return { ...record, stretches: stretchesOf(record, isOpen, now) }
      }),
    )
    const { audit, timeline, transcript } = combine(sessions)
    const stretches = sessions.flatMap((session) => session.stretches)
    const turns = stretches.map(({ turn }) => turn).toSorted((a, b) => a.from - b.from)
    const [spans, breach] = [stretches.flatMap((stretch) => stretch.spans), breachIn(timeline)]
    return {
      work: {
        guarded: breach === undefined && (yield* accountsForChanges(spans, workspace, skip)),
        timeLimitMinutes: turns.at(-1)?.timeLimitMinutes ?? null,
        timeUsedSeconds: sum(turns.map(({ from, to }) => Math.max(0, to - from))) / 1000,
        expired: turns.some(({ expired }) => expired),
        ...(turns.some(({ hasEnded }) => !hasEnded) && { unfinished: true }),
        ...(breach && { breached: true }),
        audit,
      },
      exitStatus: null,
      timeline,
      transcript,
      fault: breach ?? faultIn(lastTurnOf(timeline)),
    }
  })
