import { Locations } from "@eval-guard/base/Locations"
import * as Settings from "@eval-guard/core/Settings"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, type World, writeTree } from "../../../test/support/files.ts"

const withProfile = <A, E>(
  world: World,
  use: (settings: Settings.Service) => Effect.Effect<A, E>,
  profile = "host",
) =>
  Effect.flatMap(Settings.Settings, use).pipe(
    Effect.provide(Settings.layer(profile)),
    Effect.provideService(Locations, world),
  )

const read = (world: World, profile?: string) =>
  Effect.runPromise(withProfile(world, ({ current }) => current, profile))

test("a host starts with the master off, and profiles are apart", async () => {
  const world = makeWorld()
  await Effect.runPromise(
    withProfile(world, ({ update }) => update({ enabled: true, timeLimitMinutes: 0.5 })),
  )
  expect(await read(world)).toMatchObject({ enabled: true, timeLimitMinutes: 0.5 })
  expect(await read(world, "other")).toMatchObject({
    enabled: false,
    timeLimitEnabled: true,
    timeLimitMinutes: 90,
  })
})

test.each([
  [{ timeLimitMinutes: 0 }, "timeLimitMinutes: expected minutes above 0 and at most 10080, got 0"],
  [{ timeLimitMinutes: 10_081 }, "got 10081"],
  [{ timeLimitMinutes: Number.NaN }, "got NaN"],
  [{ forbiddenPaths: ["relative"] }, 'starts with / or ~/ and has no wildcard, got "relative"'],
  [{ forbiddenPaths: ["/data/*"] }, "no wildcard"],
  [{ timeLimit: 5 }, "timeLimit is not a known key"],
])("%j is refused, and nothing else of that update is applied", async (bad, message) => {
  const world = makeWorld()
  const error = await Effect.runPromise(
    Effect.flip(withProfile(world, ({ update }) => update({ enabled: true, ...bad }))),
  )
  expect(error.message).toContain(message)
  expect((await read(world)).enabled).toBe(false)
})

test("choosing a task is one change, of the limit alone", async () => {
  const seen: Array<unknown> = []
  await withProfile(makeWorld(), (settings) =>
    Effect.scoped(
      Effect.zipRight(
        settings.subscribe((snapshot) => Effect.sync(() => seen.push(snapshot))),
        settings.chooseTask({ timeLimitMinutes: 480, timeLimitEnabled: false, id: "some-task" }),
      ),
    ),
  ).pipe(Effect.runPromise)
  expect(seen).toEqual([{ ...Settings.defaults, epoch: 0, timeLimitMinutes: 480, timeLimitEnabled: false }])
})

test("writers that share a profile lose no change", async () => {
  const world = makeWorld()
  const changes = [
    { enabled: true },
    { timeLimitMinutes: 7 },
    { unknownTools: "deny" },
    { taskDirs: ["/tasks"] },
  ]
  await Promise.all(
    changes.map((change) => Effect.runPromise(withProfile(world, ({ update }) => update(change)))),
  )
  expect(await read(world)).toMatchObject(Object.assign({}, ...changes))
})

test("a running host hears of another writer's change", async () => {
  const world = makeWorld()
  const heard = await withProfile(world, (settings) =>
    Effect.gen(function* () {
      const minutes = yield* Deferred.make<number>()
      yield* settings.subscribe((snapshot) => Deferred.succeed(minutes, snapshot.timeLimitMinutes))
      yield* Effect.promise(() =>
        Effect.runPromise(withProfile(world, ({ update }) => update({ timeLimitMinutes: 3 }))),
      )
      return yield* minutes
    }).pipe(Effect.scoped),
  ).pipe(Effect.runPromise)
  expect(heard).toBe(3)
})

test("a file saved with a BOM and CRLF opens", async () => {
  const world = makeWorld()
  writeTree(world.state, {
    "settings/host.json": '\uFEFF{"formatVersion": 1,\r\n"epoch": 0, "values": {"enabled": true}}\r\n',
  })
  expect((await read(world)).enabled).toBe(true)
})

test.each([
  ['{"formatVersion": 1, "epo', "Repair or delete it"],
  ['{"formatVersion": 2}', "it has format 2, and this release reads format 1"],
])("the unreadable file %s is named and left alone", async (content, message) => {
  const world = makeWorld()
  const file = join(writeTree(world.state, { "settings/host.json": content }), "settings/host.json")
  const error = await Effect.runPromise(
    Effect.flip(withProfile(world, ({ update }) => update({ enabled: true }))),
  )
  expect(error.message).toContain(file)
  expect(error.message).toContain(message)
  expect(readFileSync(file, "utf8")).toBe(content)
})
