/** An agent that reaches a limit on its resources stops only itself, and its result says so. */
import * as Summary from "@eval-guard/evaluators/Summary"
import * as Harness from "@eval-guard/runs/Harness"
import { Runner } from "@eval-guard/runs/Runner"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { batch, writePlan } from "../support/batches.ts"
import { makeWorld, type World } from "../support/files.ts"
import { BOTH, inWorld, testOn } from "../support/layers.ts"
import { cli } from "../support/processes.ts"
import { toyTask } from "../support/tasks.ts"

const run = (world: World, script: string, limits: object) =>
  Effect.flatMap(Runner, (runner) =>
    runner.run({ task: toyTask(world), agent: { kind: "command", argv: ["bash", "-c", script] }, limits }),
  ).pipe(Effect.map(({ result }) => result))

const SOLVE = "echo 42 > answer"
const GROW = "for ((n = 0; ; n++)); do head -c 300000 /dev/zero > $n; sleep 0.01; done"

testOn(
  BOTH,
  "a workspace that outgrows its limit ends the work, which is graded as it stands",
  function* (world) {
    const result = yield* run(world, `${SOLVE}; ${GROW}`, { workspaceMegabytes: 2 })
    expect(result).toMatchObject({
      passed: true,
      provenance: { limitsReached: ["workspace"], limits: { workspaceMegabytes: 2 } },
    })
    expect(Summary.work(result.provenance)).toContain("reached its limit on the workspace's size")
    expect((yield* run(world, SOLVE, { workspaceMegabytes: 2 })).provenance.limitsReached).toBeUndefined()
  },
)

testOn(BOTH, "the memory of all processes counts, and pages that they share count once", function* (world) {
  const python = (code: string) => `python3 -c 'import os, time; ${code}'`
  const hog = python("all = bytearray(60 << 20); time.sleep(60)")
  const apart = yield* run(world, `${hog} & ${hog} & wait -n; ${SOLVE}`, { memoryMegabytes: 100 })
  const forked = python("all = bytearray(60 << 20); os.fork(); os.fork(); time.sleep(0.5)")
  const sharing = yield* run(world, `${forked} && ${SOLVE}`, { memoryMegabytes: 100 })
  expect([apart, sharing].map(({ passed, provenance }) => [passed, provenance.limitsReached])).toEqual([
    [true, ["memory"]],
    [true, undefined],
  ])
})

testOn(BOTH, "too many processes are named, also where the kernel does not stop them", function* (world) {
  const result = yield* run(world, `${SOLVE}; for n in {1..700}; do sleep 600 & done`, { maxProcesses: 20 })
  expect(result).toMatchObject({ passed: true, provenance: { limitsReached: ["processes"] } })
})

test(
  "a harness is ended too",
  inWorld(function* (world) {
    const agent = Harness.shell(`cd "$EVAL_WORKSPACE"; bash -c '${GROW}'`)
    const { result } = yield* (yield* Runner).run({
      task: toyTask(world),
      agent,
      limits: { workspaceMegabytes: 1 },
    })
    expect(result).toMatchObject({ status: "graded", provenance: { limitsReached: ["workspace"] } })
  }),
)

test("flags and plans set the limits", async () => {
  const world = makeWorld()
  const flags = ["--workspace-mb", "1", "--memory-mb", "500", "--max-processes", "99", "--json"]
  const { stdout } = await cli(world, ["run", toyTask(world), ...flags, "--", "bash", "-c", GROW])
  expect(JSON.parse(stdout).provenance.limits).toEqual({
    workspaceMegabytes: 1,
    memoryMegabytes: 500,
    maxProcesses: 99,
  })
  writePlan(
    world,
    `tasks = ["tasks/toy"]\nconcurrency = 2\nworkspace_mb = 1
     agents.greedy.command = ["bash", "-c", "${GROW}"]\nagents.best.agent = "reference"`,
  )
  expect((await batch(world)).rows).toMatchObject([
    { limited: 1, errors: 0 },
    { limited: 0, passAtK: [{ percent: 100 }] },
  ])
})
