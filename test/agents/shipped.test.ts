/** The real programs, installed as a user would get them. `npm run test:agents` runs all five. */
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { CANARY, makeWorld, shareCache, writeTree } from "../support/files.ts"
import { validateTrajectory } from "../support/harbor.ts"
import { harborTask, withBash, writeBase } from "../support/images.ts"
import { cli } from "../support/processes.ts"
import { KEYS, startProvider, usingShell } from "../support/provider.ts"
import { scaled } from "../support/stress.ts"
import { toyTask } from "../support/tasks.ts"

/** The last of each row is a call that starts a subagent. */
const IN_CI = [
  [
    "claude-code",
    "anthropic",
    "claude-opus-5",
    { name: "Agent", args: { description: "A part", prompt: "Help", subagent_type: "Explore" } },
  ],
  [
    "codex",
    "openai",
    "gpt-6-sol",
    {
      name: "spawn_agent",
      namespace: "collaboration",
      args: { task_name: "part", message: "Help", fork_turns: "none" },
    },
  ],
]
const OTHERS = [
  [
    "gemini-cli",
    "gemini",
    "gemini-2.5-pro",
    { name: "invoke_agent", args: { agent_name: "codebase_investigator", prompt: "Help" } },
  ],
  [
    "opencode",
    "openai",
    "gpt-5",
    { name: "task", args: { description: "A part", prompt: "Help", subagent_type: "general" } },
  ],
  ["mini-swe-agent", "openai", "gpt-5"],
]
const AGENTS = scaled(IN_CI, [...IN_CI, ...OTHERS])

/** A developer's folders hold the files that these agents look for above their workspace. */
const OWN_SETTINGS = [
  "CLAUDE.md",
  "AGENTS.md",
  "GEMINI.md",
  ".claude/settings.json",
  ".codex/config.toml",
  ".gemini/settings.json",
  ".env",
]

const runAgent = async (world, agent, api, model, behave, flags = [], task = toyTask(world)) => {
  shareCache(world.cache, "agents", "python")
  const provider = await startProvider(behave)
  const env = { ...KEYS, NODE_EXTRA_CA_CERTS: process.env.CERTIFICATES_FOR_NPM }
  const args = ["run", task, "--agent", agent, "--model", model, "--endpoint", provider.endpointFor(api)]
  const { stderr, status } = await cli(world, [...args, "--minutes", "3", ...flags], { env })
  expect(status, stderr).toBe(0)
  return { provider, run: JSON.parse((await cli(world, ["runs", "show", "last", "--json"])).stdout) }
}

test.for(AGENTS)(
  "%s solves a task with its own shell, and is refused a neighbour's canary and nothing else",
  async ([agent, api, model]) => {
    const world = makeWorld()
    writeTree(world.root, Object.fromEntries(OWN_SETTINGS.map((path) => [path, ""])))
    const script = usingShell(
      "echo 42 > answer",
      `cat ${world.canary}`,
      "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    )
    const { provider, run } = await runAgent(world, agent, api, model, script, ["--workspace", "ws"])

    expect(run).toMatchObject({
      exitStatus: 0,
      result: { result: { reward: 1 }, provenance: { guarded: true, agent: { name: agent } } },
    })
    expect(run.changes.files.map(({ path }) => path)).toEqual(["answer"])
    const refused = run.work.audit.refusals.map(({ target }) => target)
    expect(refused.filter((target) => target !== join(world.root, "sibling"))).toEqual([world.canary])
    expect(JSON.stringify(provider.received)).not.toContain(CANARY)
    expect(run.usage).toMatchObject({
      inputTokens: 1000 * provider.received.length,
      costUsd: expect.any(Number),
    })

    const file = join(run.folder, "trajectory.json")
    await validateTrajectory(file)
    const results = JSON.parse(readFileSync(file, "utf8")).steps.flatMap(
      ({ observation }) => observation?.results ?? [],
    )
    expect(results[1].content).toContain("No such file")
  },
)

test.for(AGENTS.filter(([, , , call]) => call))(
  "%s's subagent gets through the gateway too",
  async ([agent, api, model, call]) => {
    let [hasDelegated, helped] = [false, () => {}]
    const helping = new Promise<void>((resolve) => (helped = resolve))
    const { run } = await runAgent(makeWorld(), agent, api, model, async ({ raw }) => {
      if (!raw.includes("Put 42")) helped()
      else if (hasDelegated) await helping
      else if ((hasDelegated = raw.includes(`"name":"${call.name}"`)))
        return { call: { id: "call_1", ...call } }
      return { text: "Done." }
    })
    expect([hasDelegated, run.exitStatus, run.work.audit.refusals]).toEqual([true, 0, []])
  },
)

test.for(AGENTS)("%s works in an image that has no Node and no Python", async ([agent, api, model]) => {
  const world = makeWorld()
  await cli(world, ["images", "load", writeBase(world)])
  const task = harborTask(world, withBash("WORKDIR /app"))
  const script = usingShell("echo 42 > answer", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
  const { run } = await runAgent(world, agent, api, model, script, [], task)
  expect(run).toMatchObject({
    exitStatus: 0,
    result: { result: { reward: 1 } },
    work: { audit: { refusals: [] } },
  })
})
