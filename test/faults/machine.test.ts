/** Kills, a full disk and a workspace that fails: nothing stored is lost, and the next command works. */
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { storedRuns, writePlan } from "../support/batches.ts"
import { withMounts } from "../support/faults.ts"
import { listTree, makeWorld, writeTree } from "../support/files.ts"
import { cli, processesWith, startCli, until } from "../support/processes.ts"
import { scaled, seededRandom } from "../support/stress.ts"
import { toyTask } from "../support/tasks.ts"

/** What a wrapper rightly says if its host was killed just after spawning it. */
const ORPHANED = "eval-guard: the sandbox is not running, so the command was not started."

test("runs and evaluations that are killed at random moments leave no process, mount, lock or scratch", async () => {
  const [world, random, marker] = [makeWorld(), seededRandom(10), `0.1${process.pid}`]
  const task = toyTask(world, { "tests/test.sh": `sleep ${marker}; echo 1 > "$EVAL_REWARD_FILE"` })
  await cli(world, ["run", task, "--agent", "reference", "--workspace", world.workspace])
  const [kept] = await storedRuns(world)

  const commands = [
    ["run", task, "--", "sleep", marker],
    ["evaluate", world.workspace],
  ]
  await Promise.all(
    commands.map(async (args) => {
      for (let kill = 0; kill < scaled(3, 50); kill++) {
        const { child, output, finished } = startCli(world, args)
        await until(() => output.stderr !== "")
        await sleep(600 * random())
        child.kill("SIGKILL")
        expect(output.stderr).not.toContain("eval-guard:")
        expect((await finished).stderr.replace(ORPHANED, "")).not.toContain("eval-guard:")
      }
    }),
  )
  await until(() => processesWith(marker).length + processesWith(world.root).length === 0)
  expect(readFileSync("/proc/self/mountinfo", "utf8")).not.toContain(world.root)

  expect((await cli(world, ["evaluate", world.workspace])).stdout).toContain("reward  1")
  const runs = await storedRuns(world)
  expect(runs.at(-1)).toEqual(kept)
  expect(runs.map(({ state }) => state)).not.toContain("running")
  expect((await cli(world, ["jobs", "--limit", "100"])).stdout).not.toMatch(/running|queued/)
  expect(readdirSync(join(world.state, "scratch"))).toEqual([])
  expect(listTree(world.workspace)).toEqual(["answer"])
})

test("on a full disk each command says so, and once there is room all is as it was", async () => {
  const world = makeWorld()
  toyTask(world)
  writePlan(world, 'tasks = ["tasks/toy"]\nagents.right.agent = "reference"')
  writeTree(world.state, {})
  const { stdout, stderr } = await withMounts(
    world,
    `mount -t tmpfs -o size=1m none state
     eg run tasks/toy --agent reference --workspace ws >/dev/null 2>&1
     cat /dev/zero > state/filler 2>/dev/null
     for command in "install tasks/toy new" "evaluate ws" "run tasks/toy --agent none" "batch plan.toml"; do
       eg $command; echo $?
     done
     eg runs; rm state/filler; eg batch plan.toml --csv 2>/dev/null; find . -name '*.tmp' -o -name new`,
  )
  expect(stderr.replace(/^\[.*\n/gm, "")).toMatch(/^(eval-guard: .*no space left on device.*\n){4}$/)
  expect(stdout).toMatch(
    /^1\n1\n1\n1\nID.*\n.*graded: reward 1\ntask,.*\r\n"toy","right","reward",1,.*\r\n.*pass@1.*\r\n$/,
  )
})

test("a read-only workspace can be graded and not installed into, and a deleted one is named", async () => {
  const world = makeWorld()
  toyTask(world)
  writeTree(world.workspace, { answer: "42", "../empty/.keep": "" })
  const { stdout } = await withMounts(
    world,
    `exec 2>&1; rm empty/.keep; mount --bind -o ro ws ws; mount --bind -o ro empty empty
     eg evaluate ws --task tasks/toy; eg install tasks/toy empty
     eg evaluate absent --task tasks/toy; eg run tasks/toy --harness 'rm -r "$EVAL_WORKSPACE"'`,
  )
  expect(stdout).toMatch(
    /reward {2}1\n.*eval-guard: [^\n]*empty[^\n]*read-only.*absent cannot be a workspace.*error, so there is no score\s+Cannot read \S+: no such file/s,
  )
})
