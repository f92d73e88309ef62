import { readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { fixture, makeWorld, type World, writeTree } from "../../../test/support/files.ts"
import { runExampleAgent } from "../../../test/support/hosts.ts"
import { cli, processesWith, startCli, until } from "../../../test/support/processes.ts"
import { openServer } from "../../../test/support/servers.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const json = async (world: World, ...args: Array<string>) =>
  JSON.parse((await cli(world, [...args, "--json"])).stdout)
const withHarness = (world: World, command: string, ...flags: Array<string>) =>
  json(world, "run", toyTask(world), "--harness", command, ...flags)

test("a harness gets the prompt and the guard over MCP, and a new server gets no new time", async () => {
  const world = makeWorld()
  const steps = `'cat $EVAL_GUARD_DEADLINE_FILE > first; cat ${world.canary}' 'cmp first $EVAL_GUARD_DEADLINE_FILE && echo 42 > answer'`
  await withHarness(
    world,
    `API_KEY=hush; cat - "$EVAL_PROMPT_FILE"; node ${fixture("mcpHarness.mjs")} ${steps}`,
    "--minutes",
    "9",
  )
  const run = await json(world, "runs", "show", "last")
  expect(run).toMatchObject({
    state: "graded",
    agent: { kind: "harness", name: expect.stringContaining("API_KEY=***") },
    model: "told",
    usage: { inputTokens: 7, outputTokens: 3 },
    work: { guarded: true, timeLimitMinutes: 9, audit: { refusals: [{ target: world.canary }] } },
    result: { result: { reward: 1 } },
    changes: { files: [{ path: "answer", patch: "@@ -1,1 +1,1 @@\n-0\n+42" }, { path: "first" }] },
  })
  expect(run.timeline.map(({ type }) => type).join()).toBe("message,command,exit,command,exit,usage,idle")
  expect(readFileSync(join(run.folder, "harness.log"), "utf8")).toMatch(/^(Put 42 into answer.\n){2}/)
})

test("a harness that ignores the deadline is ended with all that it started", async () => {
  const [world, marker] = [makeWorld(), `900.${process.pid}1`]
  const result = await withHarness(
    world,
    `trap '' TERM; setsid sleep ${marker} & sleep ${marker}`,
    "--minutes",
    "0.01",
  )
  expect(result).toMatchObject({ status: "graded", provenance: { expired: true, timeUsedSeconds: 0.6 } })
  await until(() => processesWith(marker).length === 0)
})

test("a run that is killed takes its harness along, and is listed as interrupted", async () => {
  const [world, marker] = [makeWorld(), `900.${process.pid}2`]
  const { child } = startCli(world, ["run", toyTask(world), "--harness", 'touch started; sleep "$MARK"'], {
    env: { MARK: marker },
  })
  await until(() => processesWith(marker).length > 0)
  expect(await json(world, "runs")).toMatchObject([{ state: "running" }])
  child.kill("SIGKILL")
  await until(() => processesWith(marker).length === 0)
  expect(await json(world, "runs")).toMatchObject([{ state: "interrupted", result: null }])
  expect((await cli(world, ["runs", "regrade", "last"])).stderr).toContain("has no snapshot")
})

test("work that went round the guard is graded, and not called guarded", async () => {
  const world = makeWorld()
  const result = await withHarness(world, 'sleep 0.05; echo 42 > "$EVAL_WORKSPACE/answer"')
  expect(result).toMatchObject({ result: { reward: 1 }, provenance: { guarded: false } })
  expect((await cli(world, ["runs", "show", "last"])).stdout).toContain("changed outside the guard")
})

test("a harness that cannot start or cannot reach its model gives an error, and no zero", async () => {
  const world = makeWorld()
  const server = await openServer((_, response) => void response.writeHead(401).end("wrong key"))
  const [absent, locked] = await Promise.all([
    withHarness(world, "no-such-harness"),
    runExampleAgent(world, server.url, toyTask(world, {}, "other")),
  ]).finally(server.stop)
  expect(absent).toMatchObject({
    status: "error",
    result: { output: expect.stringContaining("no-such-harness") },
  })
  expect(locked.status).toBe(1)
  expect(JSON.parse(locked.stdout).result).toMatchObject({
    reason: expect.stringContaining("75"),
    output: expect.stringContaining("wrong key"),
  })
})

test("regrading uses the stored snapshot and the task as it is now, and loses no result", async () => {
  const world = makeWorld()
  const task = toyTask(world)
  const first = await json(world, "run", task, "--workspace", world.workspace, "--agent", "reference")
  rmSync(world.workspace, { recursive: true })
  const id = first.provenance.run

  writeTree(task, { "tests/test.sh": 'cat answer > "$EVAL_REWARD_FILE"' })
  const again = await cli(world, ["runs", "regrade", id.slice(-6), "--json"])
  expect(again.stderr).toContain("The task has changed. The result before: graded: reward 1")
  expect(JSON.parse(again.stdout)).toMatchObject({
    result: { reward: 42 },
    provenance: { guarded: true, submissionHash: first.provenance.submissionHash },
  })

  writeTree(task, { "tests/test.sh": "exit 1" })
  expect((await cli(world, ["runs", "regrade", id])).status).toBe(1)
  expect(await json(world, "runs", "show", id)).toMatchObject({
    result: { result: { reward: 42 } },
    otherResults: [first, { status: "error" }],
  })
  expect((await cli(world, ["runs"])).stdout).toMatch(
    new RegExp(`${id} +[\\d-]{10} \\d\\d:\\d\\d +toy +reference +guarded .* 0 +stale, graded: reward 42`),
  )
  expect(await json(world, "runs", "list", "--task", "other")).toEqual([])
  expect((await cli(world, ["report", "../../nothing"])).stderr).toContain('There is no run "../../nothing"')
})
