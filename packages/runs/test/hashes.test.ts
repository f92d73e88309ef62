/** A score belongs to its bytes. */
import * as Batch from "@eval-guard/batches/Batch"
import * as Plan from "@eval-guard/batches/Plan"
import * as Snapshot from "@eval-guard/evaluators/Snapshot"
import { Runner } from "@eval-guard/runs/Runner"
import { Runs } from "@eval-guard/runs/Runs"
import * as Effect from "effect/Effect"
import { chmodSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { batch, writePlan } from "../../../test/support/batches.ts"
import { writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const shell = (script: string) => ({ kind: "command", argv: ["sh", "-c", script] }) as const

test(
  "a repository is graded, hashed and in the diff, and cached bytecode is none of these",
  inWorld(function* (world) {
    const [runner, runs] = [yield* Runner, yield* Runs]
    const task = toyTask(world, { "tests/test.sh": 'ls -d .git __pycache__ | wc -l > "$EVAL_REWARD_FILE"' })
    const after = (script: string) =>
      Effect.gen(function* () {
        const { id, result } = yield* runner.run({ task, agent: shell(script) })
        const paths = (yield* runs.details(id)).changes.files.map(({ path }) => path)
        return { ...result.provenance, seen: [result.result.reward, paths] }
      })
    const [idle, cached, committed] = [
      yield* after("true"),
      yield* after("mkdir __pycache__; touch __pycache__/a.pyc"),
      yield* after("mkdir .git; touch .git/HEAD .git/config"),
    ]
    expect([cached.seen, committed.seen]).toEqual([
      [0, []],
      [1, [".git"]],
    ])
    expect([cached, committed].map(({ submissionHash }) => submissionHash === idle.submissionHash)).toEqual([
      true,
      false,
    ])
    expect(new Set([idle, cached, committed].map(({ agentHash }) => agentHash)).size).toBe(3)
  }),
)

test(
  "a snapshot that was changed is refused, before its first grading too",
  inWorld(function* (world) {
    const [runner, runs] = [yield* Runner, yield* Runs]
    const request = { task: toyTask(world), agent: { kind: "none" } }
    for (const [begin, edit] of [
      [runner.run, (folder) => writeTree(folder, { answer: "42" })],
      [runner.run, (folder) => chmodSync(join(folder, "answer"), 0o755)],
      [runner.work, (folder) => writeTree(folder, { ".git/x": "" })],
    ]) {
      const { id, result } = yield* begin(request)
      edit(runs.submission(id))
      expect((yield* Effect.flip(runner.grade(id)))._tag).toBe("SnapshotChanged")
      expect((yield* runs.get(id)).result).toEqual(result)
    }
  }),
)

test(
  "a run of the first hash rule is checked by that rule",
  inWorld(function* (world) {
    const [runner, runs] = [yield* Runner, yield* Runs]
    const agent = shell("mkdir .git; touch .git/HEAD")
    const { snapshot, workEndedAt: _, ...run } = yield* runner.run({ task: toyTask(world), agent })
    const submissionHash = yield* Snapshot.hash(runs.submission(run.id), 1)
    expect(submissionHash).not.toBe(snapshot.hash)
    const provenance = { ...run.result.provenance, submissionHash, hashRule: undefined }
    yield* runs.save({ ...run, result: { ...run.result, provenance } })

    expect((yield* runner.grade(run.id)).result).toMatchObject({
      status: "graded",
      provenance: { hashRule: 2 },
    })
    writeTree(runs.submission(run.id), { answer: "42" })
    expect((yield* Effect.flip(runner.grade(run.id)))._tag).toBe("SnapshotChanged")
  }),
)

test(
  "once its task has changed, whatever shows a score says that it is stale, until it is graded again",
  inWorld(function* (world) {
    const task = toyTask(world)
    writePlan(world, 'tasks = ["tasks/toy"]\nagents.best.agent = "reference"')
    const show = (...args) => Effect.promise(async () => (await cli(world, args)).stdout)
    const [{ stale, outcomes }] = (yield* Effect.promise(() => batch(world))).rows
    expect(stale).toBe(0)

    writeTree(task, { "instruction.md": "Another prompt." })
    expect(yield* show("batch", "plan.toml")).toContain("1 of its scores are stale")
    expect(yield* show("runs")).toContain("stale, graded")
    expect(yield* show("runs", "show", "last")).toContain("This score is stale")
    yield* show("report", "last", "--output", "run.html")
    expect(readFileSync(join(world.root, "run.html"), "utf8")).toContain("This score is stale")

    yield* (yield* Runner).grade(outcomes[0].run)
    const summary = yield* Effect.flatMap(Plan.read(join(world.root, "plan.toml")), Batch.summary)
    expect(summary).toMatchObject({ rows: [{ stale: 0 }], notes: [] })
  }),
)
