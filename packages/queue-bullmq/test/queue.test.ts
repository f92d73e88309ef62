import { Redis } from "ioredis"
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { batch, storedRuns, writePlan } from "../../../test/support/batches.ts"
import {
  EXAMPLE_AGENT,
  listTree,
  makeWorld,
  repository,
  tempFolder,
  writeTree,
} from "../../../test/support/files.ts"
import { cli, start, startCli, until } from "../../../test/support/processes.ts"
import { KEY, KEYS, startProvider, usingShell } from "../../../test/support/provider.ts"
import { openServer } from "../../../test/support/servers.ts"
import { inLongRun } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const PASSWORD = "open-sesame"

const startRedis = async () => {
  const [folder, placeholder] = [tempFolder(), await openServer(() => {})]
  placeholder.stop()
  const port = placeholder.host.split(":")[1]
  const boot = async () => {
    const flags = { bind: "127.0.0.1", port, dir: folder, appendonly: "yes", requirepass: PASSWORD }
    const server = start([
      "redis-server",
      ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]),
    ])
    await Promise.race([
      until(() => server.output.stdout.includes("Ready to accept")),
      server.finished.then(({ stdout }) => Promise.reject(new Error(stdout))),
    ])
    return server
  }
  let server = await boot()
  const url = `redis://:${PASSWORD}@127.0.0.1:${port}`
  const client = new Redis(url, { lazyConnect: true }).on("error", () => {})
  onTestFinished(() => client.disconnect())
  return {
    url,
    client,
    written: () =>
      listTree(folder)
        .filter((name) => name.endsWith(".aof"))
        .map((name) => readFileSync(join(folder, name), "latin1"))
        .join(),
    restart: async (meanwhile: () => Promise<unknown>) => {
      server.child.kill("SIGKILL")
      await server.finished
      await meanwhile()
      server = await boot()
    },
  }
}

/** A machine of its own, whose harness waits for the file `go`. */
const startWorker = (url: string, name = "mine") => {
  const world = makeWorld()
  const harness = `touch started; until [ -e go ]; do sleep 0.05; done
    [ "$MODEL_KEY" ] && cd "$EVAL_WORKSPACE" && echo 42 > answer && ln -s /etc/hostname link`
  writeTree(world.root, { "worker.toml": `lock_sec = 3\nagents.${name}.harness = '''${harness}'''` })
  return {
    ...startCli(world, ["worker", "--queue", url, "--config", "worker.toml"], {
      env: { MODEL_KEY: "the-model-key" },
    }),
    started: () => until(() => existsSync(join(world.root, "started"))),
    go: () => writeTree(world.root, { go: "" }),
  }
}

test("with a worker killed and Redis restarted, every attempt ends with exactly one result", async () => {
  const [redis, world] = [await startRedis(), makeWorld()]
  toyTask(world)
  writePlan(
    world,
    `tasks = ["tasks/toy"]\nattempts = 3\nretries = 1
     agents.mine = { harness = "touch ${world.root}/obeyed", model = "big" }
     agents.confined.command = ["sh", "-c", "rm answer"]`,
  )
  const [doomed, survivor] = [startWorker(redis.url), startWorker(redis.url)]
  const running = startCli(world, ["batch", "plan.toml", "--queue", redis.url, "--json"])
  await Promise.all([doomed.started(), survivor.started()])
  doomed.child.kill("SIGKILL")
  // The survivor ends its attempt while there is nowhere to send it.
  await redis.restart(async () => {
    await until(() => survivor.output.stderr.includes("out of reach"))
    survivor.go()
    await until(() => /mine, attempt \d: stored/.test(survivor.output.stderr))
  })

  const { status, stdout, stderr } = await running.finished
  expect([status, stderr]).toEqual([0, expect.stringContaining("Redis is back")])
  const { rows } = JSON.parse(stdout)
  expect(rows).toMatchObject([
    { attempts: 3, metrics: [{ mean: 1 }], errors: 0, failedTries: 0 },
    { attempts: 3, metrics: [{ mean: 0 }], errors: 0, failedTries: 0 },
  ])
  const runs = await storedRuns(world)
  expect(runs.map(({ id }) => id).toSorted()).toEqual(
    rows.flatMap(({ outcomes }) => outcomes.map(({ run }) => run)).toSorted(),
  )
  expect(await redis.client.keys("*:run:*")).toEqual([])
  expect(await redis.client.keys("*:completed")).toEqual([])

  expect(existsSync(join(world.root, "obeyed"))).toBe(false)
  expect(redis.written()).toContain("rm answer")
  expect(redis.written()).not.toMatch(/obeyed|the-model-key/)
  expect(stderr + survivor.output.stderr).not.toContain(PASSWORD)

  const { id, result } = runs.find(({ model }) => model === "big")
  expect(readlinkSync(join(world.state, "runs", id, "submission", "link"))).toBe("/etc/hostname")
  expect(JSON.parse((await cli(world, ["runs", "regrade", id, "--json"])).stdout)).toMatchObject({
    result: { reward: 1 },
    provenance: { submissionHash: result.provenance.submissionHash },
  })
})

inLongRun(() =>
  test("an attempt waits for a worker that has its harness, and survives the loss of the batch, of Redis's data and of that worker", async () => {
    const [redis, world] = [await startRedis(), makeWorld()]
    toyTask(world)
    writePlan(world, 'tasks = ["tasks/toy"]\n[agents.mine]')
    const stranger = startWorker(redis.url, "other")
    const first = startCli(world, ["batch", "plan.toml", "--queue", redis.url])
    await until(() => first.output.stderr.includes("names no harness mine"))
    first.child.kill("SIGKILL")
    stranger.child.kill("SIGKILL")
    await Promise.all([first.finished, stranger.finished])

    const second = startCli(world, ["batch", "plan.toml", "--queue", redis.url, "--json"])
    await until(() => second.output.stderr.includes("No worker is connected"))
    await redis.client.flushall()
    const leaving = startWorker(redis.url)
    await leaving.started()
    leaving.child.kill("SIGTERM")
    expect((await leaving.finished).status).toBe(143)
    expect(await redis.client.keys("*:active")).toEqual([])

    startWorker(redis.url).go()
    expect(JSON.parse((await second.finished).stdout).rows).toMatchObject([{ attempts: 1, failedTries: 0 }])
  }),
)

test("errors are retried by the queue and counted apart, and a wrong address is explained", async () => {
  const [redis, world] = [await startRedis(), makeWorld()]
  toyTask(world, { "tests/test.sh": "exit 1" })
  writePlan(world, 'tasks = ["tasks/toy"]\nagents.idle.agent = "none"')
  const worker = makeWorld()
  startCli(worker, ["worker", "--queue", redis.url.replace(`:${PASSWORD}@`, "")], {
    env: { EVAL_GUARD_QUEUE_PASSWORD: PASSWORD },
  })
  expect(await batch(world, "--queue", ` ${redis.url} `)).toMatchObject({
    status: 1,
    rows: [
      { attempts: 0, errors: 1, failedTries: 3, outcomes: [{ summary: expect.stringContaining("test.sh") }] },
    ],
  })
  expect(readdirSync(join(worker.state, "runs")).filter((name) => !name.endsWith(".lock"))).toHaveLength(1)

  const refusal = async (url: string) => (await batch(world, "--queue", url)).error.message
  expect(await refusal(redis.url.replace(PASSWORD, "wrong"))).toContain("WRONGPASS")
  expect(await refusal("queue:6379")).toContain("must look like redis://")
  await redis.restart(async () => expect(await refusal(redis.url)).toContain("ECONNREFUSED"))
})

test("a worker grades with its own plugin's kind, and a task's workspace/.git reaches it", async () => {
  const [redis, world, worker] = [await startRedis(), makeWorld(), makeWorld()]
  const examples = join(repository, "examples", "plugins")
  toyTask(world, { "workspace/.git/kept": "42" })
  const work = "cp .git/kept answer; echo tr a-z A-Z > shout.sh"
  writePlan(world, `tasks = ["tasks/toy", "shout"]\nagents.both.command = ["sh", "-c", "${work}"]`)
  const settings = {
    formatVersion: 1,
    epoch: 0,
    values: { plugins: [join(examples, "kind.js")], taskDirs: [examples] },
  }
  for (const { state } of [world, worker])
    writeTree(state, { "settings/default.json": JSON.stringify(settings) })
  startCli(worker, ["worker", "--queue", redis.url])
  const passed = { passAtK: [{ percent: 100 }] }
  expect((await batch(world, "--queue", redis.url)).rows).toMatchObject([passed, passed])
})

test("a worker calls only its own endpoint, with its own key and model, and a plan can only tighten its budget", async () => {
  const [redis, world, home] = [await startRedis(), makeWorld(), makeWorld()]
  const [own, planned] = [
    await startProvider(usingShell("echo 42 > answer", "true", "true")),
    await startProvider(),
  ]
  const agent = (name: string, model: string, { url }) =>
    `[agents.${name}]\nagent = "${EXAMPLE_AGENT}"\nmodel = "${model}"\nendpoint = "${url}/v1"\n`
  writeTree(home.root, { "worker.toml": `max_calls = 2\nmax_tokens = 9999\n${agent("mine", "m", own)}` })
  startCli(home, ["worker", "--queue", redis.url, "--config", "worker.toml"], { env: KEYS })
  toyTask(world)
  const plan = (model: string) =>
    writePlan(
      world,
      `tasks = ["tasks/toy"]\nmax_calls = 3\nmax_tokens = 5000\nallow_hosts = ["a.invalid"]\n${agent("mine", model, planned)}`,
    )

  plan("m")
  expect((await batch(world, "--queue", redis.url)).rows).toMatchObject([{ attempts: 1, atBudget: 1 }])
  const [{ id, work }] = await storedRuns(world)
  expect(work.gateway).toMatchObject({ budgets: { maxCalls: 2, maxTokens: 5000 }, allowedHosts: [] })
  expect(existsSync(join(world.state, "runs", id, "trajectory.json"))).toBe(true)

  plan("costly")
  const { output } = startCli(world, ["batch", "plan.toml", "--queue", redis.url])
  await until(() => output.stderr.includes("gives mine the model m, not costly"))
  expect([own.received.length, planned.received]).toEqual([2, []])
  expect([KEY, planned.host].filter((secret) => redis.written().includes(secret))).toEqual([])
})
