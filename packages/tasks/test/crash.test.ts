import { Jobs } from "@eval-guard/runs/Jobs"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { listTree, makeWorld, writeTree } from "../../../test/support/files.ts"
import { everything } from "../../../test/support/layers.ts"
import { startCli, until } from "../../../test/support/processes.ts"
import { scaled } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const KILLS = scaled(8, 50)
const FOLDERS = 20

test(`an install killed at ${KILLS} random moments is whole or gone, and the user's files stay`, async () => {
  const world = makeWorld()
  const files = Array.from({ length: 10 * FOLDERS }, (_, n) => [`workspace/d${n % FOLDERS}/f${n}`, `${n}`])
  const task = toyTask(world, Object.fromEntries(files))
  const whole = listTree(join(task, "workspace"))
  const random = Random.make("crashes")
  let caughtHalfway = 0

  for (let round = 0; round < KILLS; round++) {
    const workspace = join(world.root, `ws${round}`)
    const listing = () => (existsSync(workspace) ? listTree(workspace) : [])
    const jobsBefore = existsSync(join(world.state, "jobs"))
      ? readdirSync(join(world.state, "jobs")).length
      : 0
    const { child, finished } = startCli(world, ["install", task, workspace])

    // The moment is counted in progress, so that a slow machine meets the same range of them.
    const folders = Effect.runSync(random.nextIntBetween(-FOLDERS / 2, FOLDERS + 3))
    await until(() =>
      folders > 0
        ? existsSync(workspace) && readdirSync(workspace).length >= Math.min(folders, FOLDERS)
        : existsSync(join(world.state, "jobs")) && readdirSync(join(world.state, "jobs")).length > jobsBefore,
    )
    await sleep(Effect.runSync(random.nextRange(0, folders > 0 && folders <= FOLDERS ? 10 : 150)))
    child.kill("SIGKILL")
    await finished

    if (listing().length > 0 && listing().length < whole.length) caughtHalfway++
    // One under a new name, and one under a name of the task's, which may or may not be there yet.
    const mine = { notes: "mine", "d3/f3": "mine too" }
    writeTree(workspace, mine)

    const jobs = await Effect.flatMap(Jobs, ({ list }) => list({ workspace })).pipe(
      Effect.provide(everything(world)),
      Effect.runPromise,
    )
    expect([[...whole, "notes"].toSorted(), ["d3", "d3/f3", "notes"]]).toContainEqual(listing())
    for (const [path, text] of Object.entries(mine))
      expect(readFileSync(join(workspace, path), "utf8")).toBe(text)
    for (const { state } of jobs) expect(["succeeded", "interrupted"]).toContain(state)
    if (jobs[0]?.state === "succeeded") expect(listing()).toHaveLength(whole.length + 1)
  }
  expect(caughtHalfway).toBeGreaterThan(KILLS / 5)
}, 240_000)
