import { Jobs } from "@eval-guard/runs/Jobs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { listTree, makeWorld, type World, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli, processesWith, startCli, until } from "../../../test/support/processes.ts"
import { serve, silence } from "../../../test/support/servers.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { makeUpstream, shapesTask } from "../../../test/support/upstream.ts"

const json = async (world: World, ...args: Array<string>) =>
  JSON.parse((await cli(world, [...args, "--json"])).stdout)

/** An install that waits for a remote which never answers. */
const stalledInstall = async (world: World) => {
  const remote = await serve(silence)
  const task = shapesTask(join(world.root, "task"), makeUpstream(join(world.root, "upstream")))
  const job = await json(world, "install", task, "ws", "--remote", remote.url, "--detach")
  onTestFinished(() => cli(world, ["jobs", "cancel", job.id]))
  await until(() => remote.requests.length > 0)
  return job
}

test("a detached job outlives its command, and any process can list it, follow it and read its outcome", async () => {
  const world = makeWorld()
  const installed = (await cli(world, ["install", toyTask(world), "ws", "--detach"])).stdout.trim()
  expect(await cli(world, ["jobs", "logs", installed, "--follow"])).toMatchObject({
    status: 0,
    stdout: "== Installing toy\n== The job succeeded.\n",
  })
  expect((await cli(world, ["jobs", "show", installed])).stdout).toMatch(/succeeded.*Put 42 into answer/s)

  const { id } = await json(world, "evaluate", "ws", "--detach")
  await cli(world, ["jobs", "logs", id, "--follow"])
  expect(await json(world, "jobs", "show", id)).toMatchObject({
    state: "succeeded",
    task: "toy",
    result: { status: "graded", result: { reward: 0 } },
  })
  expect((await json(world, "jobs", "list")).map((job) => job.id)).toEqual([id, installed])
  expect(await json(world, "jobs", "list", "--workspace", "sibling")).toEqual([])
  expect(listTree(join(world.state, "jobs", id))).toEqual([
    "job.json",
    "log.txt",
    "result.json",
    "verifier.log",
  ])
})

test("a job admits no other on its workspace, and cancelling it ends git and keeps the user's files", async () => {
  const world = makeWorld()
  const { id } = await stalledInstall(world)
  expect((await cli(world, ["jobs"])).stdout).toMatch(/running: Fetching [0-9a-f]{12}/)
  expect(await json(world, "install", toyTask(world), "ws", "--detach")).toMatchObject({
    error: { type: "WorkspaceBusy" },
  })
  expect(processesWith(world.state)).not.toEqual([])
  const following = startCli(world, ["jobs", "logs", id, "--follow"])
  writeTree(world.workspace, { notes: "mine" })

  expect(await json(world, "jobs", "cancel", id)).toMatchObject({ state: "cancelled" })
  expect(await following.finished).toMatchObject({ status: 1, stdout: expect.stringContaining("cancelled") })
  expect(listTree(world.workspace)).toEqual(["notes"])
  await until(() => processesWith(world.state).length === 0)
})

test("a job whose process died shows as interrupted, and its tools and scratch files are gone", async () => {
  const world = makeWorld()
  const { id, pid } = await stalledInstall(world)
  process.kill(pid, "SIGKILL")
  await until(() => processesWith(world.state).length === 0)
  expect(await json(world, "jobs", "show", id)).toMatchObject({ state: "interrupted", result: null })
  expect(readdirSync(join(world.state, "scratch"))).toEqual([])
  expect((await cli(world, ["install", toyTask(world), "ws"])).status).toBe(0)
})

test("a job goes on when its terminal closes", async () => {
  const world = makeWorld()
  const task = toyTask(world, { "tests/test.sh": 'sleep 1; echo 1 > "$EVAL_REWARD_FILE"' })
  const { child, output, finished } = startCli(world, ["evaluate", "ws", "--task", task])
  await until(() => output.stderr.includes("Running"))
  child.stdout.destroy()
  child.stderr.destroy()
  child.kill("SIGHUP")
  await finished
  expect(await json(world, "jobs")).toMatchObject([{ state: "succeeded" }])
})

test("a detached install into a folder with content fails at once, and touches nothing", async () => {
  const world = makeWorld()
  const refused = await cli(world, ["install", toyTask(world), "sibling", "--detach"])
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("is not empty") })
  expect(listTree(join(world.root, "sibling"))).toEqual(["canary.txt"])
  expect((await cli(world, ["jobs", "show", "../settings"])).stderr).toContain("There is no job")
})

test(
  "a host follows a job as a stream, which ends with the whole log and the ended job",
  inWorld(function* (world) {
    const jobs = yield* Jobs
    const { id } = yield* jobs.start({ kind: "install", task: toyTask(world), workspace: world.workspace })
    const updates = [...(yield* Stream.runCollect(jobs.follow(id)))]
    expect(updates.at(-1)).toMatchObject({ type: "job", job: { state: "succeeded" } })
    expect(updates.map((update) => (update.type === "log" ? update.text : "")).join("")).toBe(
      readFileSync(join(world.state, "jobs", id, "log.txt"), "utf8"),
    )
    expect(yield* Effect.flatten(jobs.outcome(id))).toMatchObject({ prompt: "Put 42 into answer." })
    expect(existsSync(join(world.workspace, "answer"))).toBe(true)
  }),
)
