/** Once the agent has finished it gets no other go, and no mean hides what went wrong. */
import * as Batch from "@eval-guard/batches/Batch"
import * as Executor from "@eval-guard/batches/Executor"
import * as Plan from "@eval-guard/batches/Plan"
import * as BatchTable from "@eval-guard/reports/BatchTable"
import { Runs } from "@eval-guard/runs/Runs"
import * as Effect from "effect/Effect"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { writePlan } from "../support/batches.ts"
import { failFileCalls, withMounts } from "../support/faults.ts"
import { listTree, makeWorld, type World, writeTree } from "../support/files.ts"
import { inWorld } from "../support/layers.ts"
import { toyTask } from "../support/tasks.ts"

const runPlan = (world: World, text: string) =>
  Effect.gen(function* () {
    const plan = yield* Plan.read(join(writePlan(world, `tasks = ["tasks/toy"]\n${text}`), "plan.toml"))
    yield* Effect.provide(Batch.run(plan), Executor.layerLocal)
    return yield* Batch.summary(plan)
  })

test.for(["EMFILE", "EIO"])("after %s while the snapshot is taken, the same work is graded", (code) =>
  inWorld(function* (world) {
    toyTask(world, { "workspace/sub/file": "" })
    // The first try fails to store the work and to grade it where it is.
    const wasGraded = () => listTree(join(world.state, "runs")).some((path) => path.endsWith("verifier.log"))
    yield* failFileCalls(
      code,
      (name, path) => name === "readdir" && /workspaces.*sub$/.test(path) && !wasGraded(),
    )
    const { rows } = yield* runPlan(world, 'agents.best.agent = "reference"')
    expect(rows).toMatchObject([{ passAtK: [{ percent: 100 }], failedTries: 1, unguarded: 0 }])
    expect(yield* (yield* Runs).list()).toMatchObject([{ otherResults: [{ status: "error" }] }])
    expect(readdirSync(join(world.state, "workspaces"))).toEqual([])
  })(),
)

test("an agent that would fill the disk is stopped and graded, and one for whom it was filled is not", async () => {
  const world = makeWorld()
  toyTask(world)
  writeTree(world.state, {})
  writePlan(
    world,
    `tasks = ["tasks/toy"]
     agents.big.command = ["sh", "-c", "head -c 9000000 /dev/urandom > log"]
     agents.endless.command = ["sh", "-c", "cat /dev/urandom > log"]`,
  )
  const { stdout } = await withMounts(
    world,
    `mount -t tmpfs -o size=16m none state
     eg batch plan.toml --json | tr -d '\\n'; echo; ls state/runs | wc -l
     eg run tasks/toy --json --harness 'cat /dev/zero > state/filler; true' | tr -d '\\n'`,
  )
  const stopped = { attempts: 1, limited: 1, failedTries: 0 }
  const [summary, runs, result] = stdout.split("\n").map((line) => JSON.parse(line))
  expect([summary.rows, runs]).toMatchObject([[stopped, stopped], 2])
  expect(result).toMatchObject({
    status: "error",
    result: { reason: expect.stringContaining("filled the disk") },
  })
})

test(
  "a missing metric and a broken submission count as 0, and errors are shown beside each mean",
  inWorld(function* (world) {
    toyTask(world, { "tests/test.sh": 'cp answer "$EVAL_REWARD_FILE"' })
    const turns = [
      `echo '{"built": 1, "tests": 1}' > answer`,
      `echo '{"built": 0}' > answer`,
      "rm answer",
      "exit 75",
    ]
    writeTree(world.root, Object.fromEntries(turns.map((turn, index) => [`turns/${index}`, turn])))
    const harness = `next=$(ls turns/* | head -1); turn=$(cat $next); rm $next; cd $EVAL_WORKSPACE; eval "$turn"`
    const summary = yield* runPlan(
      world,
      `attempts = 4\nretries = 0\nagents.mixed.harness = '''${harness}'''`,
    )
    expect(summary.rows[0].metrics[1]).toMatchObject({ name: "tests", mean: 1 / 3, meanWithErrors: 1 / 4 })
    expect(BatchTable.tables(summary)[0].cells[0].join("|")).toMatch(
      /; 0\.25 with 1 error as 0\|33\.33%; 25% with 1 error as 0/,
    )

    toyTask(world, { "instruction.md": "Another version.", "tests/test.sh": 'cp answer "$EVAL_REWARD_FILE"' })
    const { rows } = yield* runPlan(world, 'agents.wrecker.command = ["rm", "answer"]')
    expect(rows).toMatchObject([{ broken: 1, metrics: [{ name: "reward", mean: 0 }] }])
  }),
)
