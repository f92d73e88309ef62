import { Locations } from "@eval-guard/base/Locations"
import * as Deadlines from "@eval-guard/core/Deadlines"
import * as SessionLock from "@eval-guard/core/SessionLock"
import * as Settings from "@eval-guard/core/Settings"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as fc from "effect/FastCheck"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import assert from "node:assert/strict"
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { setImmediate } from "node:timers/promises"
import { expect, test } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"
import { scaled, SEED } from "../../../test/support/stress.ts"

const SESSIONS = ["a", "b"]
const MINUTE = 60_000

const minutes = fc.constantFrom(0.25, 0.5, 1, 2.5)
const session = fc.constantFrom(...SESSIONS)
const event = <const Type extends string, Fields extends Record<string, fc.Arbitrary<unknown>>>(
  weight: number,
  type: Type,
  fields: Fields,
) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) })

const events = fc.oneof(
  event(8, "message", { session, origin: fc.constantFrom("user", "user", "user", "host", "subagent") }),
  event(2, "master", { on: fc.constantFrom(true, true, false) }),
  event(2, "limit", { on: fc.constantFrom(true, true, false) }),
  event(2, "minutes", { minutes }),
  event(1, "chooseTask", { minutes, on: fc.boolean() }),
  event(4, "wait", { millis: fc.integer({ min: 0, max: MINUTE }) }),
  // The moments at which an expiry could be early or late.
  event(3, "approach", { session, offset: fc.constantFrom(-1, 0, 1) }),
  event(2, "restart", {
    downMillis: fc.integer({ min: 0, max: MINUTE }),
    masterCycled: fc.constantFrom(false, false, true),
  }),
)

/** The rules once more, as plainly as they can be put. It shares no code with the service. */
class Model {
  now = 0
  master = true
  limit = true
  minutes = 1
  ends = new Map<string, number>()
  stopped = new Set<string>()
  expiries: Array<string> = []

  userMessage(id: string) {
    this.stopped.delete(id)
    this.ends.delete(id)
    if (this.master && this.limit) this.ends.set(id, this.now + this.minutes * MINUTE)
  }

  setMaster(on: boolean) {
    this.master = on
    if (on) return
    this.ends.clear()
    this.stopped.clear()
  }

  pass(millis: number, { hostIsUp }: { hostIsUp: boolean }) {
    this.now += millis
    for (const [id, end] of this.ends) {
      if (end > this.now || this.stopped.has(id)) continue
      this.stopped.add(id)
      this.expiries.push(`${id} at ${hostIsUp ? end : this.now}`)
    }
  }

  describe(id: string) {
    return this.ends.has(id)
      ? `${this.stopped.has(id) ? "expired" : "running"} ${this.ends.get(id)}`
      : "unlimited"
  }
}

/** A clock that moves only when told to. Effect's `TestClock` forks fibers and waits for real timers at each move. */
const makeClock = () => {
  let now = 0
  const sleepers = new Set<{ until: number; wake: () => void }>()
  const sleep = (duration: Duration.Duration) =>
    Effect.async<void>((resume) => {
      const sleeper = { until: now + Duration.toMillis(duration), wake: () => resume(Effect.void) }
      sleepers.add(sleeper)
      return Effect.sync(() => sleepers.delete(sleeper))
    })
  const advance = (millis: number) =>
    Effect.promise(async () => {
      const end = now + millis
      for (;;) {
        // Lets the fibers that have just started or woken go as far as they can.
        await setImmediate()
        const [next] = [...sleepers].filter(({ until }) => until <= end).toSorted((a, b) => a.until - b.until)
        now = next?.until ?? end
        if (next === undefined) return
        sleepers.delete(next)
        next.wake()
      }
    })
  return Object.assign(Clock.make(), { unsafeCurrentTimeMillis: () => now, sleep, advance })
}

/** What outlives a host, besides the files of the deadlines. */
interface Stores {
  readonly settings: Layer.Layer<Settings.Settings, unknown>
  readonly lock: (id: string) => Effect.Effect<SessionLock.SessionLock, unknown, Scope.Scope>
}

const inFiles = Effect.succeed<Stores>({ settings: Settings.layer("host"), lock: SessionLock.durable })

/** Several times as quick: the settings stay in memory, and the sessions' folders are not locked. */
const inMemory = Effect.gen(function* () {
  const { state } = yield* Locations
  const stores: Stores = {
    settings: Layer.succeedContext(yield* Layer.build(Settings.layerMemory())),
    lock: (sessionId) => Effect.succeed({ sessionId, folder: join(state, sessionId) }),
  }
  return stores
})

const startHost = (stores: Stores, expiries: Array<string>) =>
  Effect.gen(function* () {
    const scope = yield* Scope.make()
    const services = yield* Layer.buildWithScope(Layer.provideMerge(Deadlines.layer, stores.settings), scope)
    const deadlines = new Map<string, Deadlines.Deadline>()
    for (const id of SESSIONS) {
      const onChange = ({ state }: Deadlines.Status) =>
        Effect.map(
          Clock.currentTimeMillis,
          (now) => void (state === "expired" && expiries.push(`${id} at ${now}`)),
        )
      const open = Effect.flatMap(stores.lock(id), (lock) =>
        Context.get(services, Deadlines.Deadlines).open(lock, onChange),
      )
      deadlines.set(id, yield* Scope.extend(open, scope))
    }
    return {
      settings: Context.get(services, Settings.Settings),
      deadlines,
      stop: Scope.close(scope, Exit.void),
    }
  })

const cycleMaster = (stores: Stores, endsOn: boolean) =>
  Effect.flatMap(Settings.Settings, ({ update }) =>
    Effect.forEach([true, false, endsOn], (enabled) => update({ enabled })),
  ).pipe(Effect.provide(stores.settings))

type History = ReadonlyArray<typeof events extends fc.Arbitrary<infer Event> ? Event : never>

/** Counts what the histories reach, since histories that reach nothing would pass too. */
interface Reached {
  expiries: number
  restartsWithDeadlines: number
}

const play = (stores: Stores, history: History, reached: Reached) =>
  Effect.gen(function* () {
    const [model, clock] = [new Model(), makeClock()]
    yield* Effect.withClockScoped(clock)
    const expiries: Array<string> = []
    let host = yield* startHost(stores, expiries)
    yield* Effect.addFinalizer(() => host.stop)
    yield* host.settings.update({ enabled: true, timeLimitMinutes: 1 })

    for (const step of history) {
      if (step.type === "message") {
        yield* host.deadlines.get(step.session).message(step.origin)
        if (step.origin === "user") model.userMessage(step.session)
      } else if (step.type === "master") {
        yield* host.settings.update({ enabled: step.on })
        model.setMaster(step.on)
      } else if (step.type === "limit") {
        yield* host.settings.update({ timeLimitEnabled: step.on })
        model.limit = step.on
      } else if (step.type === "minutes") {
        yield* host.settings.update({ timeLimitMinutes: step.minutes })
        model.minutes = step.minutes
      } else if (step.type === "chooseTask") {
        yield* host.settings.chooseTask({ timeLimitMinutes: step.minutes, timeLimitEnabled: step.on })
        Object.assign(model, { minutes: step.minutes, limit: step.on })
      } else if (step.type === "restart") {
        if (model.ends.size > 0) reached.restartsWithDeadlines++
        yield* host.stop
        yield* clock.advance(step.downMillis)
        if (step.masterCycled) {
          yield* cycleMaster(stores, model.master)
          for (const on of [false, model.master]) model.setMaster(on)
        }
        host = yield* startHost(stores, expiries)
        model.pass(step.downMillis, { hostIsUp: false })
      } else {
        const millis =
          step.type === "wait"
            ? step.millis
            : Math.max(0, (model.ends.get(step.session) ?? 0) + step.offset - model.now)
        yield* clock.advance(millis)
        model.pass(millis, { hostIsUp: true })
      }

      // Before any status is asked for, so that the timers alone must have produced these.
      assert.deepEqual(expiries.toSorted(), model.expiries.toSorted())
      for (const [id, deadline] of host.deadlines) {
        const status = yield* deadline.status
        assert.equal(
          status.state === "unlimited" ? status.state : `${status.state} ${status.endsAt}`,
          model.describe(id),
        )
      }
    }
    reached.expiries += expiries.length
  })

test.for([
  { settings: "in memory", open: inMemory, histories: scaled(200, 50_000), maxLength: 12 },
  { settings: "in files", open: inFiles, histories: scaled(20, 2000), maxLength: 80 },
])(
  `with EVAL_GUARD_SEED=${SEED} and settings $settings, deadlines follow an independent model through $histories histories`,
  async ({ open, histories, maxLength }) => {
    const root = tempFolder("/dev/shm")
    const reached: Reached = { expiries: 0, restartsWithDeadlines: 0 }
    await fc.assert(
      fc.asyncProperty(fc.array(events, { minLength: 1, maxLength, size: "max" }), (history) => {
        const state = mkdtempSync(join(root, "state-"))
        return Effect.flatMap(open, (stores) => play(stores, history, reached)).pipe(
          Effect.scoped,
          Effect.provideService(Locations, { state, cache: state }),
          Effect.runPromise,
        )
      }),
      { seed: SEED, numRuns: histories, unbiased: true },
    )
    expect(reached.expiries).toBeGreaterThan(histories / 16)
    expect(reached.restartsWithDeadlines).toBeGreaterThan(histories / 16)
  },
)
