/** The gateway in a real sandbox, with the example's agent and with commands. */
import { existsSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { batch, storedRuns, writePlan } from "../../../test/support/batches.ts"
import { EXAMPLE_AGENT, listTree, makeWorld, type World, writeTree } from "../../../test/support/files.ts"
import { cli, startCli, until } from "../../../test/support/processes.ts"
import {
  failing,
  KEY,
  KEYS,
  type Provider,
  startProvider,
  usingShell,
} from "../../../test/support/provider.ts"
import { serve } from "../../../test/support/servers.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const argsFor = (world: World, provider: Provider, ...rest: Array<string>) => [
  "run",
  toyTask(world),
  "--model",
  "m",
  "--endpoint",
  provider.endpointFor("openai"),
  ...rest,
]

const run = async (world: World, provider: Provider, ...rest: Array<string>) => {
  const finished = await cli(world, argsFor(world, provider, "--json", ...rest), { env: KEYS })
  return { ...finished, exitStatus: finished.status, ...JSON.parse(finished.stdout) }
}

const ASK = `python3 -c 'import os, urllib.request as r; r.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b"""{"model": "m", "tools": [{"type": "web_search"}]}""")'`

test("an agent file makes a run with a transcript and a cost, and the key is nowhere inside or on disk", async () => {
  const world = makeWorld()
  const everything =
    "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -r . ~ /tmp $(dirname $EVAL_PROMPT_FILE)"
  const provider = await startProvider(
    usingShell(`echo 42 > answer; { ${everything}; } > seen 2>&1`, "echo '<b>' $OPENAI_API_KEY"),
  )
  const { stdout, stderr } = await cli(
    world,
    argsFor(world, provider, "--agent", EXAMPLE_AGENT, "--price", "10,100,1", "--max-cost", "2"),
    { env: KEYS },
  )
  expect(stdout).toMatch(
    /reward +1\n.*Agent +shell-loop 1\.0, with m\nTokens +3,000 in \(1,200 cached\), 300 out\nCost +\$0\.049\nCalls +3 to .*\nBudgets +\$2\.00\n/s,
  )
  expect(provider.received.map(({ headers }) => headers.authorization)).toEqual(
    Array(3).fill(`Bearer ${KEY}`),
  )

  const [stored] = await storedRuns(world)
  const { hash } = JSON.parse((await cli(world, ["agents", EXAMPLE_AGENT, "--json"])).stdout)[0]
  const usage = { inputTokens: 3000, cachedTokens: 1200, outputTokens: 300, costUsd: 0.0492 }
  expect(stored).toMatchObject({
    usage,
    result: { provenance: { usage, agent: { name: "shell-loop", version: "1.0", hash } } },
  })
  expect((await cli(world, ["runs"])).stdout).toMatch(/COST.*\n.*shell-loop, m .* \$0\.049 +graded/)
  await cli(world, ["report", "last", "--output", "report.html"])
  expect(readFileSync(join(world.root, "report.html"), "utf8")).toMatch(
    /Cost<\/dt><dd>\$0\.049.*Transcript.*&\S+;b&\S+; sk-eval-guard/s,
  )

  const files = listTree(world.root)
    .map((path) => join(world.root, path))
    .filter((path) => statSync(path).isFile())
  expect(readFileSync(join(stored.workspace, "seen"), "utf8")).toContain("OPENAI_BASE_URL=http://127.0.0.1:")
  expect(files.filter((path) => readFileSync(path).includes(KEY))).toEqual([])
  expect(stdout + stderr).not.toContain(KEY)
})

test("a command gets a gateway by its endpoint, and one that keeps calling past its budget is ended and graded", async () => {
  const [world, provider] = [makeWorld(), await startProvider()]
  const script = `echo 42 > answer; while :; do ${ASK} 2>/dev/null; sleep 0.5; done`
  const { result, provenance } = await run(world, provider, "--max-calls", "2", "--", "sh", "-c", script)
  expect([result, provider.received.map(({ body }) => body.tools)]).toEqual([
    { reward: 1 },
    [undefined, undefined],
  ])
  expect(provenance).toMatchObject({
    budgetReached: "calls",
    expired: false,
    audit: { refusals: [{ kind: "tool", target: "web_search", by: "gateway" }] },
  })
})

test("the provider's fault is an error, and the agent's own a failure", async () => {
  const outcomeOf = async (status: number) => {
    const provider = await startProvider((_, response) => failing(response, status, "No"))
    const { exitStatus, status: found, result } = await run(makeWorld(), provider, "--agent", EXAMPLE_AGENT)
    return [exitStatus, found, result]
  }
  expect(await outcomeOf(503)).toEqual([1, "error", { reason: expect.stringContaining("status 503") }])
  expect(await outcomeOf(400)).toEqual([0, "graded", { reward: 0 }])
})

test("an agent that fails before its first call is an error, and finds its files in its home", async () => {
  const [world, provider] = [makeWorld(), await startProvider()]
  writeTree(world.root, {
    "a.toml": 'command = ["sh", "-c", "cat ~/.config/a >&2; exit 3"]\nhome.".config/a" = "no {{model}}"',
  })
  expect((await run(world, provider, "--agent", "a.toml")).result.reason).toMatch(
    /^a exited with status 3 before .* no m/,
  )
})

test("what is missing is said before anything is installed or timed", async () => {
  const [world, registry] = [makeWorld(), await serve((_, response) => response.writeHead(404).end("{}"))]
  const start = ["run", toyTask(world), "--agent", "claude-code"]
  for (const [flags, env, reason] of [
    [["--model", "m"], { ANTHROPIC_API_KEY: "" }, "Set ANTHROPIC_API_KEY"],
    [[], {}, "--model"],
    [["--model", "m", "--api", "gemini"], {}, "does not translate"],
    [
      ["--model", "m", "--backend", "landlock"],
      {},
      "The landlock sandbox is unavailable: it has no loopback of its own",
    ],
    [["--model", "m"], {}, "The agent claude-code could not be installed: npm failed (code E404"],
  ]) {
    const { status, stderr } = await cli(world, [...start, ...flags], {
      env: { ...KEYS, npm_config_registry: registry.url, npm_config_cache: join(world.root, "npm"), ...env },
    })
    expect([status, stderr]).toEqual([1, expect.stringContaining(reason)])
  }
  expect(await storedRuns(world)).toEqual([])
})

test("an allowed host is reached through the proxy, and no other is, by it or past it", async () => {
  const [world, allowed, other] = [
    makeWorld(),
    await serve((_, response) => response.end("42")),
    await serve(() => {}),
  ]
  const get = (url: string) =>
    `python3 -c 'import urllib.request as r; print(r.urlopen("${url}").read().decode())'`
  const script = `${get(allowed.url)} > answer; ${get(other.url)}; http_proxy= ${get(allowed.url)}`
  const hosts = ["--allow-host", "a.invalid,b.invalid", "--allow-host", allowed.host]
  const { result, provenance } = JSON.parse(
    (await cli(world, ["run", toyTask(world), "--json", ...hosts, "--", "sh", "-c", script])).stdout,
  )
  expect([result, allowed.requests.length, other.requests]).toEqual([{ reward: 1 }, 1, []])
  expect(provenance.gateway).toEqual({
    allowedHosts: ["a.invalid", "b.invalid", allowed.host],
    reachedHosts: ["127.0.0.1"],
  })
  expect(provenance.audit.refusals.map(({ target }) => target)).toEqual([other.host, allowed.host])
})

test("a run that is interrupted keeps its trajectory", async () => {
  const [world, provider] = [makeWorld(), await startProvider(usingShell("touch begun; sleep 600"))]
  const { child, finished } = startCli(
    world,
    argsFor(world, provider, "--agent", EXAMPLE_AGENT, "--workspace", "ws"),
    { env: KEYS },
  )
  await until(() => existsSync(join(world.workspace, "begun")))
  child.kill("SIGINT")
  await finished
  const [{ id }] = await storedRuns(world)
  expect(
    JSON.parse(readFileSync(join(world.state, "runs", id, "trajectory.json"), "utf8")).steps,
  ).toHaveLength(2)
})

test("a plan shows each agent's cost and budget, and only the provider's fault starts the work afresh", async () => {
  const [world, solve] = [makeWorld(), usingShell("echo 42 > answer")]
  const provider = await startProvider((request, response) =>
    request.number === 1 ? failing(response, 500, "Down") : solve(request, response),
  )
  const agent = (name: string, more: string) =>
    `[agents.${name}]\nagent = "${EXAMPLE_AGENT}"\nmodel = "m"\nendpoint = "${provider.url}/v1"\nkey_variable = "PLAN_KEY"\n${more}\n`
  toyTask(world)
  writePlan(
    world,
    `tasks = ["tasks/toy"]\nmax_calls = 9\n${agent("free", "price = { input = 10, output = 100 }")}${agent("short", "max_calls = 1")}`,
  )
  expect((await cli(world, ["batch", "plan.toml"])).stderr).toContain("Set PLAN_KEY")
  expect(await storedRuns(world)).toEqual([])

  const { stdout } = await cli(world, ["batch", "plan.toml"], { env: { PLAN_KEY: KEY } })
  expect(stdout).toMatch(/At a budget.*Cost.*\n +free .*\$0\.040/)
  expect((await batch(world, "--summary")).rows).toMatchObject([
    { agent: "free", attempts: 1, failedTries: 1, atBudget: 0, costUsd: 0.04 },
    { agent: "short", attempts: 1, failedTries: 0, atBudget: 1, costUsd: null },
  ])
})
