/** A session for one piece of work: always guarded, with one deadline that starts at once. */
import * as Services from "@eval-guard/base/Services"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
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

/** A session whose clock has yet to start, for work that has several turns or needs preparing. */
export interface Waiting extends Omit<GuardedSession, "message"> {
  /** Starts a turn with its own time. After an expiry it gets a new sandbox. Without minutes, this stops the clock. */
  readonly begin: (
    minutes: number | undefined,
  ) => Effect.Effect<TimedSession, Unavailable | Settings.InvalidSettings>
}

type Opening<A> = Effect.Effect<
  A,
  Guard.OpenError | Unavailable | Settings.InvalidSettings,
  Policy | Sandbox | SelfTest | Scope.Scope
>

const checkMinutes = (minutes: number | undefined) =>
  Settings.decodeChanges(minutes === undefined ? {} : { timeLimitMinutes: minutes })

const beginTurn = ({ message, ...session }: GuardedSession, minutes: number | undefined) =>
  Effect.gen(function* () {
    const startedAt = yield* Clock.currentTimeMillis
    yield* message("user")

    let exitedAt = Infinity
    const endTurn = Effect.gen(function* () {
      // The audit waits for the sandbox's last word, so that the turn's end learns of a loss.
      yield* session.audit
      yield* session.endTurn
      const events = yield* Effect.orElseSucceed(session.timeline, () => [])
      const exit = events.findLast((event) => event.type === "exit" && event.endsTurn)
      if (exit !== undefined && Date.parse(exit.time) >= startedAt) exitedAt = Date.parse(exit.time)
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

export const prepare = ({ minutes: first, ...options }: Options): Opening<Waiting> =>
  Effect.gen(function* () {
    const services = yield* Layer.build(
      Layer.provide(Guard.orDefault, Services.orDefault(Settings.Settings, Settings.layerMemory())),
    )
    const timed: { minutes?: number | undefined } = { minutes: first }
    const session = yield* Context.get(services, Guard.Guard).open({ ...options, timed })
    const begin: Waiting["begin"] = (minutes) =>
      Effect.zipRight(
        checkMinutes(minutes),
        Effect.suspend(() => beginTurn(session, (timed.minutes = minutes))),
      )
    return { ...Struct.omit(session, "message"), begin }
  })

/** Opens a session that obeys the settings' paths and tools, but not their switches and minutes. */
export const open = (options: Options): Opening<TimedSession> =>
  Effect.flatMap(Effect.zipRight(checkMinutes(options.minutes), prepare(options)), ({ begin }) =>
    begin(options.minutes),
  )
