/**
 * When each session's time runs out.
 *
 * A real user message sets the deadline from the settings of that moment, and switching the master off clears
 * it. Nothing else moves it, not even a restart.
 */
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { join } from "node:path"
import type { SessionLock } from "./SessionLock.ts"
import { seenBy, Settings, type Snapshot } from "./Settings.ts"

/** Times are epoch milliseconds. */
export const Status = Schema.Union(
  Schema.Struct({ state: Schema.Literal("unlimited") }),
  Schema.Struct({
    state: Schema.Literal("running", "expired"),
    startedAt: Schema.Number,
    endsAt: Schema.Number,
  }),
)
export type Status = typeof Status.Type

/** Who wrote a message. Only a person's starts the clock. */
export type Origin = "user" | "host" | "subagent"

export interface Deadline {
  /** The status is never stale: a deadline that has passed expires before this returns. */
  readonly status: Effect.Effect<Status>
  /** A user's message restarts the clock. If storing fails, the deadline still holds in this process. */
  readonly message: (origin: Origin) => Effect.Effect<void, Storage.StorageError>
}

export interface Service {
  /**
   * Keeps a session's deadline while the scope is open, starting from the stored one. `onChange` hears of each
   * change once and in order, and must not call the `Deadline`.
   */
  readonly open: (
    lock: SessionLock,
    onChange: (status: Status) => Effect.Effect<void>,
  ) => Effect.Effect<Deadline, Storage.StorageError, Scope.Scope>
}

export class Deadlines extends Context.Tag("eval-guard/Deadlines")<Deadlines, Service>() {}

const Stored = Schema.Struct({ epoch: Schema.NonNegativeInt, status: Status })
type Stored = typeof Stored.Type
const document = Storage.document(Stored)

const UNLIMITED: Status = { state: "unlimited" }

const fileOf = ({ folder }: SessionLock): string => join(folder, "deadline.json")

/** Gives a new session the deadline that it will open with. */
export const preset = (lock: SessionLock, status: Status): Effect.Effect<void, Storage.StorageError> =>
  document.write(fileOf(lock), { epoch: 0, status })

/** Makes a deadline that starts now, or an unlimited status if `minutes` is undefined. */
export const starting = (now: number, minutes: number | undefined): Status =>
  minutes === undefined
    ? UNLIMITED
    : { state: "running", startedAt: now, endsAt: now + Math.ceil(minutes * 60_000) }

const afterUserMessage = (settings: Snapshot, now: number): Status =>
  starting(now, settings.enabled && settings.timeLimitEnabled ? settings.timeLimitMinutes : undefined)

/** Brings a stored deadline up to date: the master switch may have cleared it, or it may have expired. */
const statusNow = ({ epoch, status }: Stored, settings: Snapshot, now: number): Status => {
  if (!settings.enabled || epoch < settings.epoch) return UNLIMITED
  return status.state === "running" && now >= status.endsAt ? { ...status, state: "expired" } : status
}

/** The deadline of a session that is not open, as its next owner would find it. */
export const stored = (lock: SessionLock, settings: Snapshot): Effect.Effect<Status, Storage.StorageError> =>
  Effect.zipWith(document.read(fileOf(lock)), Clock.currentTimeMillis, (found, now) =>
    Option.isSome(found) ? statusNow(found.value, settings, now) : UNLIMITED,
  )

// Timers can fire early, and stand still while the machine sleeps, so the clock is read again after each.
const LONGEST_NAP_MILLIS = 30_000
export const sleepUntil = (time: number): Effect.Effect<void> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    now >= time
      ? Effect.void
      : Effect.zipRight(Effect.sleep(Math.min(time - now, LONGEST_NAP_MILLIS)), sleepUntil(time)),
  )

export const layer: Layer.Layer<Deadlines, never, Settings> = Layer.effect(
  Deadlines,
  Effect.map(Settings, (shared): Service => ({
    open: (lock, onChange) =>
      Effect.gen(function* () {
        const [file, settings] = [fileOf(lock), seenBy(shared, lock.timed)]
        let current = Option.getOrElse(yield* document.read(file), (): Stored => ({
          epoch: 0,
          status: UNLIMITED,
        }))
        const turn = yield* Effect.makeSemaphore(1)
        const inTurn = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
          turn.withPermits(1)(Effect.uninterruptible(effect))

        const change = (status: Status, { epoch }: Snapshot): Effect.Effect<void, Storage.StorageError> =>
          Effect.suspend(() => {
            current = { epoch, status }
            return Effect.zipRight(onChange(status), document.write(file, current))
          })

        const settle: Effect.Effect<Status> = Effect.gen(function* () {
          const snapshot = yield* settings.current
          const status = statusNow(current, snapshot, yield* Clock.currentTimeMillis)
          // A failed write loses nothing here: the next owner works out the same from the old file.
          if (status.state !== current.status.state) yield* Effect.ignore(change(status, snapshot))
          return status
        })

        const timer = yield* FiberHandle.make()
        const startTimer = Effect.suspend(() =>
          current.status.state === "running"
            ? FiberHandle.run(
                timer,
                Effect.interruptible(Effect.zipRight(sleepUntil(current.status.endsAt), inTurn(settle))),
              )
            : Effect.void,
        )

        const restart = Effect.gen(function* () {
          yield* settle
          const snapshot = yield* settings.current
          const status = afterUserMessage(snapshot, yield* Clock.currentTimeMillis)
          if (status.state === "unlimited" && current.status.state === "unlimited") return
          yield* Effect.ensuring(change(status, snapshot), startTimer)
        })

        yield* settings.subscribe(() => inTurn(settle))
        yield* inTurn(Effect.zipRight(settle, startTimer))
        return {
          status: inTurn(settle),
          message: (origin) => (origin === "user" ? inTurn(restart) : Effect.void),
        }
      }),
  })),
)

export const orDefault = Services.orDefault(Deadlines, layer)
