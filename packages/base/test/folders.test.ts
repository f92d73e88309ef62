import * as Cache from "@eval-guard/base/Cache"
import { fromEnvironment, Locations } from "@eval-guard/base/Locations"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Effect from "effect/Effect"
import { existsSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, writeTree } from "../../../test/support/files.ts"

test("the state follows DSH_HOME and the cache does not", () => {
  const cache = join(homedir(), ".dsh/eval-guard/cache")
  expect(fromEnvironment({})).toEqual({ state: join(homedir(), ".dsh/eval-guard"), cache })
  expect(fromEnvironment({ DSH_HOME: "/d/", EVAL_GUARD_HOME: "" })).toEqual({ state: "/d/eval-guard", cache })
  expect(fromEnvironment({ DSH_HOME: "/d", EVAL_GUARD_HOME: "~/s", EVAL_GUARD_CACHE: " /c " })).toEqual({
    state: join(homedir(), "s"),
    cache: "/c",
  })
})

test("a new scratch folder sweeps abandoned ones and spares those in use", async () => {
  const world = makeWorld()
  const abandoned = writeTree(join(world.state, "scratch", "abandoned"), { file: "" })
  await Effect.gen(function* () {
    const inUse = yield* Scratch.folder
    yield* Scratch.folder
    expect([existsSync(abandoned), existsSync(inUse)]).toEqual([false, true])
  }).pipe(Effect.scoped, Effect.provideService(Locations, world), Effect.runPromise)
  expect(readdirSync(join(world.state, "scratch"))).toEqual([])
})

test("a cache folder is filled once, and a failed fill leaves nothing", async () => {
  const world = makeWorld()
  let fills = 0
  const fill = (folder: string) => Effect.sync(() => void writeTree(folder, { fill: `${++fills}` }))
  await Effect.gen(function* () {
    yield* Effect.flip(Cache.folder("key", (folder) => Effect.zipRight(fill(folder), Effect.fail("no"))))
    expect(readdirSync(world.cache)).toEqual([])
    yield* Effect.all([Cache.folder("key", fill), Cache.folder("key", fill)], { concurrency: 2 })
  }).pipe(Effect.scoped, Effect.provideService(Locations, world), Effect.runPromise)
  expect([fills, readdirSync(world.cache)]).toEqual([2, ["key", "key.used"]])
})
