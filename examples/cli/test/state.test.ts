/** The state folder, as crashes and other processes leave it. */
import * as Cache from "@eval-guard/base/Cache"
import * as Effect from "effect/Effect"
import { existsSync, readdirSync, readFileSync, truncateSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { batch, storedRuns, writePlan } from "../../../test/support/batches.ts"
import { makeWorld } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli, startCli, until } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const firstIn = (folder: string) =>
  join(
    folder,
    readdirSync(folder).find((name) => !name.includes(".")),
  )

test("a damaged file is named, and stops no command that can do without it", async () => {
  const world = makeWorld()
  toyTask(world)
  writePlan(world, 'tasks = ["tasks/toy"]\nattempts = 2\nagents.best.agent = "reference"')
  await batch(world)
  await cli(world, ["config", "set", "timeLimitMinutes", "5"])

  truncateSync(join(firstIn(join(world.state, "runs")), "run.json"), 25)
  expect(await batch(world, "--summary")).toMatchObject({
    status: 0,
    rows: [{ attempts: 1, pending: 1 }],
    notes: [expect.stringContaining("run.json")],
  })
  truncateSync(join(firstIn(join(world.state, "batches")), "batch.json"), 25)
  expect(await cli(world, ["prune"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("batch.json"),
  })
  truncateSync(join(world.state, "settings", "default.json"), 25)
  expect(await storedRuns(world)).toHaveLength(1)
  // Defaults in place of the user's forbidden paths would weaken the guard.
  expect(await cli(world, ["exec", "ws", "--", "true"])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining("default.json"),
  })
})

test(
  "pruning spares a cache entry for as long as it is in use",
  inWorld(function* (world) {
    const prune = Effect.promise(() => cli(world, ["prune", "cache", "--older-than", "0", "--yes"]))
    const entry = yield* Effect.scoped(
      Effect.zipLeft(
        Cache.folder("kits/one", () => Effect.void),
        prune,
      ),
    )
    expect(existsSync(entry)).toBe(true)
    yield* prune
    expect(existsSync(entry)).toBe(false)
  }),
)

test.for(["SIGINT", "SIGKILL"])("a run that gets %s keeps what its harness had printed", async (signal) => {
  const world = makeWorld()
  const running = startCli(world, ["run", toyTask(world), "--harness", "echo thin''king; sleep 600"])
  await until(() => running.output.stderr.includes("thinking"))
  running.child.kill(signal)
  await running.finished
  expect(readFileSync(join(firstIn(join(world.state, "runs")), "harness.log"), "utf8")).toBe("thinking\n")
})
