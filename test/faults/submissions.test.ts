/** What an agent may leave behind. Each gets a result, and none stays in the way. */
import * as Storage from "@eval-guard/base/Storage"
import * as Harness from "@eval-guard/runs/Harness"
import { Runner } from "@eval-guard/runs/Runner"
import { Runs } from "@eval-guard/runs/Runs"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { inWorld } from "../support/layers.ts"
import { processesWith } from "../support/processes.ts"
import { scaled } from "../support/stress.ts"
import { toyTask } from "../support/tasks.ts"

const shell = (script: string) => ({ kind: "command", argv: ["bash", "-c", script] }) as const
const broken = (reason: string) => ({
  status: "broken",
  result: { reason: expect.stringContaining(reason) },
  provenance: { submissionHash: null },
})
const reward = (value: number) => ({ status: "graded", result: { reward: value } })

const LINKS = `python3 -c 'import os\nfor n in range(${scaled(100_001, 200_000)}): os.link("f%d" % (n % 9), str(n))'`

test.for([
  ["a link to the answer", "ln -sf $HIDDEN answer", reward(0)],
  ["a FIFO", "rm answer; mkfifo answer", reward(0)],
  ["names that are not text", "echo 42 > answer; touch $'\\xff' $'a\\nb'", reward(1)],
  [
    "an unreadable file",
    "echo 42 > answer; chmod 0 answer",
    process.getuid() === 0 ? reward(1) : broken("permission denied"),
  ],
  ["a sparse file of 5 GB", "truncate -s 5G big", broken("with big it is larger than 4 GiB")],
  ["too many files", `touch f{0..8}; ${LINKS}`, broken("more than 100000 entries")],
  ["a tree that is deeper than any path", `mkdir -p ${"deep/".repeat(1000)}`, broken("name too long")],
])("%s", ([, script, expected]) =>
  inWorld(function* (world) {
    const task = toyTask(world, { "tests/expected": "42" })
    const agent = shell(script.replace("$HIDDEN", join(task, "tests", "expected")))
    const { result, workspace } = yield* (yield* Runner).run({ task, agent })
    expect(result).toMatchObject(expected)
    yield* Storage.remove(workspace)
    expect(["workspaces", "scratch"].flatMap((name) => readdirSync(join(world.state, name)))).toEqual([])
  })(),
)

test(
  "the snapshot of a sparse file is the same, and as sparse",
  inWorld(function* (world) {
    const agent = shell("truncate -s 9M big; echo middle >> big; truncate -s 20M big")
    const { id, workspace } = yield* (yield* Runner).run({ task: toyTask(world), agent })
    const copy = join((yield* Runs).submission(id), "big")
    expect(readFileSync(copy).equals(readFileSync(join(workspace, "big")))).toBe(true)
    expect(statSync(copy).blocks * 512).toBeLessThan(3 * 2 ** 20)
  }),
)

test(
  "endless output and endless forking end at the verifier's time, and endless output of a harness at the deadline",
  inWorld(function* (world) {
    const [runner, marker] = [yield* Runner, `900.${process.pid}`]
    const script = `yes & while :; do sleep ${marker} & done`
    const task = toyTask(world, { "task.toml": "verifier.timeout_sec = 1", "tests/test.sh": script })
    const { id, result } = yield* runner.run({ task, agent: Harness.shell("yes"), minutes: 0.01 })
    expect(result).toMatchObject({
      status: "error",
      result: { reason: expect.stringContaining("within 1 s") },
      provenance: { expired: true },
    })
    expect(JSON.stringify(result).length).toBeLessThan(20_000)
    expect(statSync(join((yield* Runs).folder(id), "harness.log")).size).toBeLessThan(9 * 2 ** 20)
    expect(processesWith(marker)).toEqual([])
  }),
)
