import * as Cache from "@eval-guard/base/Cache"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { batch, storedRuns, writePlan } from "../../../test/support/batches.ts"
import { writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli, startCli, until } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

test(
  "pruning removes what is old and idle, and only when told to",
  inWorld(function* (world) {
    const useCache = (key: string) => Effect.scoped(Cache.folder(key, () => Effect.void))
    const prune = (...args: Array<string>) =>
      Effect.promise(async () => {
        const { tallies } = JSON.parse((await cli(world, ["prune", "--json", ...args])).stdout)
        return Object.fromEntries(tallies.map(({ kind, count }) => [kind, count]))
      })
    const task = toyTask(world)
    writePlan(world, 'tasks = ["tasks/toy"]\nagents.idle.agent = "none"')
    writeTree(world.cache, { "somebody else's/file": "" })
    yield* Effect.all([useCache("kits/stale"), useCache("kits/wanted")])
    startCli(world, ["run", task, "--harness", "touch busy; sleep 600"])
    yield* Effect.promise(() =>
      Promise.all([
        batch(world),
        cli(world, ["run", task, "--agent", "none"]),
        cli(world, ["install", task, world.workspace]),
        until(() => existsSync(join(world.root, "busy"))),
      ]),
    )
    expect(Object.values(yield* prune("--yes"))).toEqual([0, 0, 0, 0, 0, 0])

    execFileSync("find", [world.state, world.cache, "-exec", "touch", "-h", "-d", "40 days ago", "{}", "+"])
    yield* useCache("kits/wanted")
    const expected = { jobs: 1, runs: 1, workspaces: 1, sessions: 0, cache: 1, batches: 0 }
    expect([yield* prune(), yield* prune("--yes")]).toEqual([expected, expected])
    expect(readdirSync(join(world.cache, "kits"))).toEqual(["wanted", "wanted.used"])
    expect(existsSync(join(world.cache, "somebody else's", "file"))).toBe(true)
    expect((yield* Effect.promise(() => storedRuns(world))).map(({ state }) => state).toSorted()).toEqual([
      "graded",
      "running",
    ])

    rmSync(join(world.root, "plan.toml"))
    expect(yield* prune("runs", "batches", "--yes")).toEqual({ runs: 1, batches: 1 })
  }),
)
