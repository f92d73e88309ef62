/** A session for one piece of work: always guarded, with one deadline that starts at once. */
import * as Services from "@eval-guard/base/Services"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { Evidence } from "./Evidence.ts"
import * as Guard from "./Guard.ts"
import type { GuardedSession, Unavailable } from "./GuardedSession.ts"
import type { Policy } from "./Policy.ts"
import type { Sandbox } from "./Sandbox.ts"
import type { SelfTest } from "./SelfTest.ts"
import * as Settings from "./Settings.ts"

export interface Options extends Omit<Guard.SessionOptions, "timed"> {
  /** The time limit. Without it the session has no deadline. */
  readonly minutes?: number | undefined
}

/** A timed session has no `message`, because nothing extends its time. */
export interface TimedSession extends Omit<GuardedSession, "message"> {
  /** After `endTurn`, the time ends where the agent's own program did; see `CommandOptions.asAgent`. */
  readonly evidence: Effect.Effect<Evidence>
}

/** Opens a session that obeys the settings' paths and tools, but not their switches and minutes. */
export const open = ({
  minutes,
  ...options
}: Options): Effect.Effect<
  TimedSession,
  Guard.OpenError | Unavailable | Settings.InvalidSettings,
  Policy | Sandbox | SelfTest | Scope.Scope
> =>
  Effect.gen(function* () {
    if (minutes !== undefined) yield* Settings.decodeChanges({ timeLimitMinutes: minutes })
    const services = yield* Layer.build(
      Layer.provide(Guard.orDefault, Services.orDefault(Settings.Settings, Settings.layerMemory())),
    )
    const { message, ...session } = yield* Context.get(services, Guard.Guard).open({
      ...options,
      timed: { minutes },
    })
    const startedAt = yield* Clock.currentTimeMillis
    yield* message("user")

    let exitedAt = Infinity
    const endTurn = Effect.gen(function* () {
      // The audit waits for the sandbox's last word, so that the turn's end learns of a loss.
      yield* session.audit
      yield* session.endTurn
      const events = yield* Effect.orElseSucceed(session.timeline, () => [])
      const exit = events.findLast((event) => event.type === "exit" && event.endsTurn)
      if (exit !== undefined) exitedAt = Date.parse(exit.time)
    })

    const evidence = Effect.gen(function* () {
      const status = yield* session.deadline
      const expired = status.state === "expired" && exitedAt >= status.endsAt
      const endedAt = expired ? status.endsAt : Math.min(exitedAt, yield* Clock.currentTimeMillis)
      return {
        timeLimitMinutes: minutes ?? null,
        timeUsedSeconds: (endedAt - (status.state === "unlimited" ? startedAt : status.startedAt)) / 1000,
        expired,
        audit: yield* session.audit,
      }
    })
    return { ...session, endTurn, evidence }
  })
