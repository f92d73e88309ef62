/** The work that a host's own sessions did in an installed workspace, as the work of a run. */
import * as Lock from "@eval-guard/base/Lock"
import { sum } from "@eval-guard/base/Statistics"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Audit from "@eval-guard/core/Audit"
import * as Timeline from "@eval-guard/core/Timeline"
import * as Turns from "@eval-guard/core/Turns"
import * as Workspaces from "@eval-guard/core/Workspaces"
import type { Skip } from "@eval-guard/evaluators/Grading"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { accountsForChanges, breachIn } from "./sessionRecords.ts"
import type { Worked } from "./work.ts"

/** A turn with no recorded end lasts while its session is open, even if the model shows no activity. */
const turnsOf = (folder: string, events: ReadonlyArray<Timeline.Event>) =>
  Effect.gen(function* () {
    const [isOpen, now] = [yield* Lock.isHeld(`${folder}.lock`), yield* Clock.currentTimeMillis]
    return Turns.of(events).map((turn) =>
      isOpen && !turn.hasEnded ? { ...turn, to: now } : { ...turn, hasEnded: true },
    )
  })

export const workOf = (
  visitors: ReadonlyArray<Workspaces.Visitor>,
  workspace: string,
  skip: Skip,
): Effect.Effect<Worked, StorageError> =>
  Effect.gen(function* () {
    // A conversation may be older than this install.
    const installedAt = yield* Workspaces.installedAt(workspace)
    const isRecent = ({ time }: { readonly time: string }): boolean =>
      Date.parse(time) >= Math.floor(installedAt)
    const sessions = yield* Effect.forEach(visitors, ({ folder }) =>
      Effect.gen(function* () {
        const events = (yield* Timeline.read(folder)).filter(isRecent)
        return { events, turns: yield* turnsOf(folder, events), audit: yield* Audit.read(folder) }
      }),
    )
    const audit = Audit.combine(sessions.map((session) => session.audit))
    const turns = sessions.flatMap((session) => session.turns).toSorted((a, b) => a.from - b.from)
    const timeline = Timeline.merge(sessions.map(({ events }) => events))
    const breach = breachIn(timeline)
    return {
      work: {
        guarded: breach === undefined && (yield* accountsForChanges(turns, workspace, skip)),
        timeLimitMinutes: turns.at(-1)?.timeLimitMinutes ?? null,
        timeUsedSeconds: sum(turns.map(({ from, to }) => to - from)) / 1000,
        expired: turns.some(({ expired }) => expired),
        ...(turns.some(({ hasEnded }) => !hasEnded) && { unfinished: true }),
        ...(breach && { breached: true }),
        audit: { ...audit, refusals: audit.refusals.filter(isRecent) },
      },
      exitStatus: null,
      timeline,
      fault: breach,
    }
  })
