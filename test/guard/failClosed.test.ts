import { Locations } from "@eval-guard/base/Locations"
import * as Guard from "@eval-guard/core/Guard"
import { type Backend, Sandbox } from "@eval-guard/core/Sandbox"
import * as Settings from "@eval-guard/core/Settings"
import * as Bubblewrap from "@eval-guard/sandbox-bwrap/Bubblewrap"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { dirname } from "node:path"
import { expect, test } from "vitest"
import { makeWorld } from "../support/files.ts"
import { start } from "../support/processes.ts"

/** The real backend, made to show what lies beside each workspace. */
const leaky = Layer.effect(
  Sandbox,
  Effect.map(Bubblewrap.make(), (backend): Backend => ({
    ...backend,
    session: (confinement, recorder) =>
      backend.session(
        { ...confinement, readOnly: [...confinement.readOnly, ...confinement.writable.map(dirname)] },
        recorder,
      ),
  })),
)

test("a backend that fails its self-test runs nothing, but does not disturb a host whose master is off", async () => {
  const world = makeWorld()
  await Effect.gen(function* () {
    const session = yield* (yield* Guard.Guard).open({ workspace: world.workspace })
    yield* session.message("user")

    yield* (yield* Settings.Settings).update({ enabled: true })
    const cause = "a file outside the workspace could be read"
    expect((yield* Effect.flip(session.message("user"))).message).toContain(cause)
    expect((yield* Effect.flip(session.run(["true"]))).message).toContain(cause)
    expect(yield* session.checkTool("bash")).toEqual({
      allowed: false,
      reason: expect.stringContaining(cause),
    })
    expect(yield* Effect.promise(() => start(session.wrap(["echo", "ran"])).finished)).toMatchObject({
      status: 125,
      stdout: "",
    })
  }).pipe(
    Effect.scoped,
    Effect.provide(Layer.provideMerge(Guard.layer, Layer.merge(leaky, Settings.layerMemory()))),
    Effect.provideService(Locations, world),
    Effect.runPromise,
  )
})
