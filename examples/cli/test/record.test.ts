import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { makeWorld, type World } from "../../../test/support/files.ts"
import {
  atTerminal,
  cli,
  cliArgv,
  environmentOf,
  processesWith,
  start,
  startCli,
  until,
} from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const json = async (world: World, ...args: Array<string>) =>
  JSON.parse((await cli(world, [...args, "--json"])).stdout)

test("`exec` in an installed folder becomes a run, and terminals and pipes work as ever", async () => {
  const world = makeWorld()
  await cli(world, ["install", toyTask(world), "ws"])
  const options = { cwd: world.root, env: environmentOf(world) }
  const exec = (script: string) => cliArgv("exec", "ws", "--", "sh", "-c", script)
  const asking = `test -t 0 && test -t 1 && echo ready; read reply; echo $reply > answer; cat ${world.canary}`
  await atTerminal(exec(asking), [{ expect: "ready" }, { send: "42\r" }], options)
  const inOrder = "echo a; echo b > /dev/stderr; echo c; yes"
  const piped = await start(["sh", "-c", '"$@" 2>&1 | head -4', "sh", ...exec(inOrder)], options).finished
  expect(piped.stdout).toBe("a\nb\nc\ny\n")

  await cli(world, ["evaluate", "ws"])
  const run = await json(world, "runs", "show", "last")
  expect(run).toMatchObject({
    agent: { name: "exec" },
    work: { guarded: true, audit: { refusals: [{ target: world.canary }] } },
    result: { result: { reward: 1 } },
  })
  expect(run.timeline.filter(({ type }) => type === "exit").map(({ stdout }) => stdout.slice(0, 9))).toEqual([
    "ready\r\n42",
    "a\nb\nc\ny\ny",
  ])
})

const WAITING = "touch begun; until [ -e go ]; do sleep 0.02; done"

test.for([
  ["a command", ["--", "sh", "-c", WAITING]],
  ["a harness", ["--harness", `cd ws; ${WAITING}`]],
])("%s that ends while the host is stopped has not run out of time", async ([, agent]) => {
  const world = makeWorld()
  const { child, finished } = startCli(world, [
    "run",
    toyTask(world),
    "--workspace",
    "ws",
    "--minutes",
    "0.06",
    "--json",
    ...agent,
  ])
  await until(() => existsSync(join(world.workspace, "begun")))
  child.kill("SIGSTOP")
  writeFileSync(join(world.workspace, "go"), "")
  await sleep(3700)
  child.kill("SIGCONT")
  expect(JSON.parse((await finished).stdout)).toMatchObject({
    status: "graded",
    provenance: { expired: false },
  })
})

test("a run that is killed takes along what its harness has set loose", async () => {
  const [world, marker] = [makeWorld(), `900.${process.pid}8`]
  const harness = 'env -i setsid sleep "$MARK" & sleep 600'
  const { child } = startCli(world, ["run", toyTask(world), "--harness", harness], { env: { MARK: marker } })
  await until(
    () => processesWith(marker).length > 0 && processesWith(`setsid\0sleep\0${marker}`).length === 0,
  )
  child.kill("SIGKILL")
  await until(() => processesWith(marker).length === 0)
})
