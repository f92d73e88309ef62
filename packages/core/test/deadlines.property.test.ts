import { Locations } from "@eval-guard/base/Locations"
import * as Deadlines from "@eval-guard/core/Deadlines"
import * as SessionLock from "@eval-guard/core/SessionLock"
import * as Settings from "@eval-guard/core/Settings"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as fc from "effect/FastCheck"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { tempFolder } from "../../../test/support/files.ts"

const SESSIONS = ["a", "b", "c", "d", "e"]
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
  event(1, "restart", {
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

const startHost = (expiries: Array<string>) =>
  Effect.gen(function* () {
    const scope = yield* Scope.make()
    const services = yield* Layer.buildWithScope(
      Layer.provideMerge(Deadlines.layer, Settings.layer("host")),
      scope,
    )
    const deadlines = new Map<string, Deadlines.Deadline>()
    for (const id of SESSIONS) {
      const onChange = ({ state }: Deadlines.Status) =>
        Effect.map(
          Clock.currentTimeMillis,
          (now) => void (state === "expired" && expiries.push(`${id} at ${now}`)),
        )
      const open = Effect.flatMap(SessionLock.durable(id), (lock) =>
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

const cycleMaster = (endsOn: boolean) =>
  Effect.flatMap(Settings.Settings, ({ update }) =>
    Effect.forEach([true, false, endsOn], (enabled) => update({ enabled })),
  ).pipe(Effect.provide(Settings.layer("host")))

const play = (history: ReadonlyArray<typeof events extends fc.Arbitrary<infer Event> ? Event : never>) =>
  Effect.gen(function* () {
    const model = new Model()
    const expiries: Array<string> = []
    let host = yield* startHost(expiries)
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
        yield* host.stop
        yield* TestClock.adjust(step.downMillis)
        if (step.masterCycled) {
          yield* cycleMaster(model.master)
          for (const on of [false, model.master]) model.setMaster(on)
        }
        host = yield* startHost(expiries)
        model.pass(step.downMillis, { hostIsUp: false })
      } else {
        const millis =
          step.type === "wait"
            ? step.millis
            : Math.max(0, (model.ends.get(step.session) ?? 0) + step.offset - model.now)
        yield* TestClock.adjust(millis)
        model.pass(millis, { hostIsUp: true })
      }

      // Before any status is asked for, so that the timers alone must have produced these.
      expect(expiries.toSorted()).toEqual(model.expiries.toSorted())
      for (const [id, deadline] of host.deadlines) {
        const status = yield* deadline.status
        expect(status.state === "unlimited" ? status.state : `${status.state} ${status.endsAt}`).toBe(
          model.describe(id),
        )
      }
    }
    return expiries.length
  }).pipe(Effect.scoped)

test("deadlines follow an independent model through random histories", async () => {
  const root = tempFolder("/dev/shm")
  let expiries = 0
  await fc.assert(
    fc.asyncProperty(fc.array(events, { minLength: 1, maxLength: 80, size: "max" }), async (history) => {
      const state = mkdtempSync(join(root, "state-"))
      expiries += await play(history).pipe(
        Effect.provideService(Locations, { state, cache: state }),
        Effect.provide(TestContext.TestContext),
        Effect.runPromise,
      )
    }),
    { seed: 20_240_229, numRuns: 40 },
  )
  expect(expiries, "the histories must reach many expiries").toBeGreaterThan(50)
})
