import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { pathToFileURL } from "node:url"
import { expect, test } from "vitest"
import { batch, storedRuns, writePlan } from "../../../test/support/batches.ts"
import { openPage } from "../../../test/support/browser.ts"
import { makeWorld, writeTree } from "../../../test/support/files.ts"
import { cli, startCli, until } from "../../../test/support/processes.ts"
import { offScreen } from "../../../test/support/reports.ts"
import { inLongRun, scaled, seededRandom } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const withoutTimesAndIds = (rows) =>
  JSON.parse(JSON.stringify(rows, (key, value) => (["meanSeconds", "run"].includes(key) ? undefined : value)))

test("a batch that is killed at random moments resumes to the same summary, and repeats nothing", async () => {
  const [calm, killed, random] = [makeWorld(), makeWorld(), seededRandom(9)]
  const kills = scaled(3, 40)
  for (const world of [calm, killed]) {
    toyTask(world)
    writePlan(
      world,
      `tasks = ["tasks/toy"]\nattempts = ${kills}\nconcurrency = 2\nretries = 1
       agents.right.agent = "reference"
       agents.nosy.command = ["cat", "/etc/shadow"]
       agents.lost.harness = "exit 75"`,
    )
  }
  const expected = await batch(calm)
  expect(expected.rows).toMatchObject([
    { attempts: kills, metrics: [{ mean: 1 }] },
    { attempts: kills, metrics: [{ mean: 0 }], refusals: kills },
    { attempts: 0, metrics: [], errors: kills, failedTries: 2 * kills },
  ])

  for (let kill = 0; kill < kills; kill++) {
    const { child, output, finished } = startCli(killed, ["batch", "plan.toml"])
    await until(() => /\d\/\d+ toy|Report/.test(output.stderr))
    await sleep(200 * random())
    child.kill("SIGKILL")
    await finished
  }
  const resumed = await batch(killed)
  expect([resumed.status, withoutTimesAndIds(resumed.rows)]).toEqual([1, withoutTimesAndIds(expected.rows)])
  const runs = await storedRuns(killed)
  expect(runs.filter(({ state }) => state === "graded")).toHaveLength(2 * kills)
  expect([(await batch(killed)).rows, await storedRuns(killed)]).toEqual([resumed.rows, runs])
  expect(readdirSync(join(killed.state, "scratch"))).toEqual([])
})

test("an error is retried, a fault in grading repeats no work, and the report links to each run", async () => {
  const world = makeWorld()
  const task = toyTask(world, { "tests/test.sh": "exit 1" })
  const flaky = "echo >> tries; [ $(wc -l < tries) = 2 ] || exit 75"
  writePlan(world, `tasks = ["tasks/toy"]\n[agents."<b>=flaky"]\nharness = "${flaky}"`)
  expect(await batch(world)).toMatchObject({ status: 1, rows: [{ attempts: 0, errors: 1, failedTries: 3 }] })

  writeTree(task, { "tests/test.sh": 'echo 0.5 > "$EVAL_REWARD_FILE"' })
  const { status, stdout } = await cli(world, ["batch", "plan.toml", "--retry-errors", "--output", "out put"])
  expect([status, readFileSync(join(world.root, "tries"), "utf8")]).toEqual([0, "\n\n"])
  expect(stdout).toMatch(
    /Agent +Attempts +reward +pass@1 .* Errors +Failed tries\n +<b>=flaky +1 +0.5 \(0[.\d]* to 0[.\d]*\) +0% .* 0 +3\n/,
  )
  expect(readFileSync(join(world.root, "out put", "summary.csv"), "utf8")).toContain(
    '"toy","<b>=flaky","reward",0.5,',
  )

  const { page } = await openPage()
  await page.goto(pathToFileURL(join(world.root, "out put", "index.html")).href)
  expect(await page.locator(".chart").last().innerText()).toMatch(/<b>=flaky\s+0.5/)
  await page.getByRole("link", { name: "failed" }).click()
  expect(await page.locator("main").innerText()).toMatch(
    /toy failed\s+<b>=flaky, attempt 1, .*It failed. Reward: 0.5. A pass takes 1./s,
  )
  await page.keyboard.press("Tab")
  await page.keyboard.press("Enter")
  await page.getByRole("heading", { name: "Ranking" }).waitFor()
  await page.setViewportSize({ width: 390, height: 800 })
  expect(await offScreen(page)).toEqual([])
})

inLongRun(() =>
  test("grading that measures speed overlaps no other work or grading, also of another batch", async () => {
    const [one, other] = [makeWorld(), makeWorld()]
    const timed = {
      "task.toml": "script.measures_speed = true",
      "tests/test.sh":
        'from=$(date +%s%3N); sleep 0.3; echo "{\\"from\\": $from, \\"to\\": $(date +%s%3N)}" > "$EVAL_REWARD_FILE"',
    }
    const worlds = [one, { ...other, cache: one.cache }]
    const runs = await Promise.all(
      worlds.map(async (world) => {
        toyTask(world, timed)
        writePlan(
          world,
          'tasks = ["tasks/toy"]\nattempts = 3\nconcurrency = 2\nagents.a.command = ["sleep", "0.3"]',
        )
        await batch(world)
        return storedRuns(world)
      }),
    ).then((lists) => lists.flat())

    const gradings = runs.map(({ result }) => result.result)
    const works = runs.map(({ startedAt, work }) => ({
      from: Date.parse(startedAt),
      to: Date.parse(startedAt) + 1000 * work.timeUsedSeconds,
    }))
    expect(gradings).toHaveLength(6)
    for (const own of gradings)
      expect([...gradings, ...works].filter(({ from, to }) => from < own.to && to > own.from)).toEqual([own])
  }),
)

test("a plan runs in one process at a time, can be watched meanwhile, and a typo in it starts nothing", async () => {
  const world = makeWorld()
  toyTask(world)
  const plan =
    'tasks = ["tasks/toy"]\nagents.a.harness = "touch waiting; while [ -e waiting ]; do sleep 0.05; done"'
  writePlan(world, `${plan}\nretrys = 1`)
  expect(await batch(world)).toMatchObject({
    status: 1,
    error: { message: expect.stringContaining("line 4: retrys") },
  })
  expect(existsSync(join(world.state, "runs"))).toBe(false)

  writePlan(world, plan)
  const first = batch(world)
  await until(() => existsSync(join(world.root, "waiting")))
  expect(await batch(world)).toMatchObject({ error: { type: "BatchBusy" } })
  expect(await batch(world, "--summary")).toMatchObject({ rows: [{ attempts: 0, pending: 1 }] })
  rmSync(join(world.root, "waiting"))
  expect(await first).toMatchObject({ status: 0, rows: [{ attempts: 1, pending: 0 }] })
})
