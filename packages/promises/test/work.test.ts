import { createGuard } from "@eval-guard/promises/Promises"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { writePlan } from "../../../test/support/batches.ts"
import { makeWorld } from "../../../test/support/files.ts"
import { toyTask } from "../../../test/support/tasks.ts"

test("promises run, validate and batch, and each result says whether it passed and against what", async () => {
  const world = makeWorld()
  const guard = await createGuard({ locations: world })
  onTestFinished(guard.close)
  const task = toyTask(world, { "task.toml": "[script]\npass_reward = 0.5" })

  const run = await guard.run({ task, agent: { command: ["sh", "-c", "echo 42 > answer"] }, minutes: 3 })
  expect(run.result).toMatchObject({ passed: true, threshold: 0.5, provenance: { timeLimitMinutes: 3 } })
  expect((await guard.run({ task, agent: "none" })).result).toMatchObject({ passed: false, threshold: 0.5 })
  await expect(guard.run({ task, agent: "nobody" })).rejects.toThrow('There is no agent "nobody"')

  expect(await guard.validate({ task })).toMatchObject({ passed: true })

  writePlan(world, 'tasks = ["tasks/toy"]\nagents.best.agent = "reference"')
  expect(await guard.batch({ plan: join(world.root, "plan.toml") })).toMatchObject({
    rows: [{ agent: "best", passAtK: [{ k: 1, percent: 100 }] }],
  })
})
