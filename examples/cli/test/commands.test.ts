import { readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, type World } from "../../../test/support/files.ts"
import { cli, processesWith, startCli, until } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const json = async (world: World, ...args: Array<string>) => {
  const [name, ...rest] = args
  return JSON.parse((await cli(world, [name, "--json", ...rest])).stdout)
}

test("install, exec and evaluate work one after the other", async () => {
  const world = makeWorld()
  expect(await cli(world, ["install", toyTask(world), "ws/"])).toMatchObject({
    status: 0,
    stdout: "Put 42 into answer.\n",
  })
  expect(await cli(world, ["evaluate", "ws"])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/reward +0/),
  })
  await cli(world, ["exec", "ws", "--", "sh", "-c", "echo 42 > answer"])
  expect(await json(world, "evaluate", "ws", "--seed=5")).toMatchObject({
    result: { reward: 1 },
    provenance: { seed: 5, guarded: true },
  })
})

test("run gives a command the prompt but nothing hidden, and stores the run with its evidence", async () => {
  const world = makeWorld()
  const task = toyTask(world)
  const script = `echo noise; cat ${task}/solution/solve.sh; grep -o 42 "$EVAL_PROMPT_FILE" > answer`
  const result = await json(world, "run", task, "--minutes", "5", "--", "sh", "-c", script)
  expect(result).toMatchObject({
    result: { reward: 1 },
    provenance: {
      guarded: true,
      timeLimitMinutes: 5,
      expired: false,
      audit: { refusals: [{ target: `${task}/solution/solve.sh` }] },
    },
  })
  const [id] = readdirSync(join(world.state, "runs"))
  const stored = JSON.parse(readFileSync(join(world.state, "runs", id, "run.json"), "utf8"))
  expect(stored).toMatchObject({ formatVersion: 1, id, task: "toy", result })
  expect(readFileSync(join(stored.workspace, "answer"), "utf8")).toBe("42\n")
})

test("the reference and no agent are told apart", async () => {
  const world = makeWorld()
  expect((await json(world, "run", toyTask(world), "--agent", "reference")).result).toEqual({ reward: 1 })
  expect((await json(world, "run", toyTask(world), "--agent", "none")).result).toEqual({ reward: 0 })
})

test("an expired run is stopped before grading, then graded and marked", async () => {
  const world = makeWorld()
  const task = toyTask(world, { "tests/test.sh": 'wc -c < beat > "$EVAL_REWARD_FILE"' })
  const loop = `setsid sh -c 'trap "" TERM; while :; do echo >> beat; done' & sleep 600`
  const { result, provenance } = await json(
    world,
    "run",
    task,
    "--workspace",
    "ws",
    "--minutes",
    "0.03",
    "--",
    "sh",
    "-c",
    loop,
  )
  expect(provenance).toMatchObject({ expired: true, timeUsedSeconds: 1.8 })
  expect(result.reward).toBe(statSync(join(world.workspace, "beat")).size)
})

test("an interrupted evaluation leaves no process and no scratch folder", async () => {
  const world = makeWorld()
  const marker = `600.${process.pid}1`
  const task = toyTask(world, { "tests/test.sh": `sleep ${marker}` })
  const { child, finished } = startCli(world, ["evaluate", "ws", "--task", task])
  await until(() => processesWith(marker).length > 0)
  child.kill("SIGINT")
  expect((await finished).status).toBe(130)
  expect([processesWith(marker), readdirSync(join(world.state, "scratch"))]).toEqual([[], []])
})

test("validate exits 1 for an unsound task, and a verifier's output cannot steer the terminal", async () => {
  const world = makeWorld()
  expect((await cli(world, ["validate", toyTask(world)])).status).toBe(0)
  const { status, stdout } = await cli(world, [
    "validate",
    toyTask(world, { "tests/test.sh": "printf '\\033[2Jall is well'" }),
  ])
  expect([status, stdout]).toEqual([1, expect.stringMatching(/FAILED +The reference passes/)])
  expect(stdout).toContain("\\u{1b}[2Jall is well")
})

test("tasks and doctor print JSON", async () => {
  const world = makeWorld()
  expect(await json(world, "tasks")).toContainEqual(
    expect.objectContaining({
      id: "neural-cpp",
      title: expect.any(String),
      timeLimitMinutes: 1440,
      timeLimitEnabled: false,
    }),
  )
  const { ok, checks } = await json(world, "doctor")
  expect([ok, checks.map(({ subject }) => subject)]).toEqual([
    true,
    expect.arrayContaining([
      "bwrap sandbox",
      "cmake",
      "g++",
      "gateway",
      "images",
      "ripgrep",
      "go, for polyglot-go",
    ]),
  ])
})

test("config shows and changes settings", async () => {
  const world = makeWorld()
  toyTask(world, { "task.toml": "[agent]\ntimeout_sec = 30" })
  expect(await json(world, "config", "set", "enabled", "on")).toEqual({ enabled: true })
  expect(await json(world, "config", "add", "taskDirs", "tasks/")).toEqual({
    taskDirs: [join(world.root, "tasks")],
  })
  expect(await json(world, "config", "task", "toy")).toEqual({
    timeLimitEnabled: true,
    timeLimitMinutes: 0.5,
  })
  expect((await json(world, "config", "remove", "toolBlacklist", "web_*")).toolBlacklist).not.toContain(
    "web_*",
  )
  await json(world, "config", "reset", "toolBlacklist")
  expect(await json(world, "config")).toMatchObject({
    enabled: true,
    toolBlacklist: expect.arrayContaining(["web_*"]),
  })
  expect(await json(world, "config", "get", "enabled", "--profile", "other")).toBe(false)
})

test.each([
  ["evaluate ws --sed 3", 2, "evaluate has no flag --sed"],
  ["evaluate ws --seed 1.5", 2, "--seed: expected a whole number"],
  ["evaluate ws --seed", 2, "--seed"],
  ["evaluate ws extra", 2, 'does not expect "extra"'],
  ["evaluate ws", 1, "--task"],
  ["evaluate absent --task neural-cpp", 1, "no such file"],
  ["install neural-cpp", 2, "DIR"],
  ["install nope ws", 1, "The tasks are: "],
  ["exec ws --minutes 0 -- true", 125, "--minutes: expected minutes above 0"],
  ["exec ws --minutes -5 -- true", 125, "got -5"],
  ["exec ws --backend docker -- true", 125, "--backend: expected bwrap"],
  ["exec ws", 125, "after --"],
  ["exec . -- true", 125, "state folder"],
  ["run neural-cpp", 2, "Name one worker"],
  ["config set timeLimitMinutes soon", 1, 'got "soon"'],
  ["config set colour red", 2, 'no setting "colour"'],
  ["frobnicate", 2, "The commands are: "],
])("`%s` is refused in one line", async (line, status, message) => {
  const finished = await cli(makeWorld(), line.split(" "))
  expect(finished).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(/^eval-guard: .*\n$/) })
  expect(finished.stderr).toContain(message)
})

test("every command's help describes its flags and has examples", async () => {
  const world = makeWorld()
  const names = [...(await cli(world, ["--help"])).stdout.matchAll(/^ {2}(\w+) {2}/gm)].map(
    ([, name]) => name,
  )
  expect(names).toEqual(
    expect.arrayContaining(["doctor", "tasks", "install", "exec", "evaluate", "run", "validate", "config"]),
  )
  for (const name of names) {
    const { stdout } = await cli(world, [name, "--help"])
    expect(stdout).toMatch(
      new RegExp(
        `(Flags:\\n( {2}--\\S+( [^ a-z]+)? {2,}\\S.*\\n)+|its input.\\n)\\nExamples:\\n {2}eval-guard ${name}`,
      ),
    )
  }
})
