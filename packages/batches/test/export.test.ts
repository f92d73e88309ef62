import { Runs } from "@eval-guard/runs/Runs"
import * as Runtime from "@eval-guard/runtime/Runtime"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { gzipSync } from "node:zlib"
import { Header } from "tar"
import { expect, test } from "vitest"
import { writePlan } from "../../../test/support/batches.ts"
import { makeWorld, tempFolder, writeTree } from "../../../test/support/files.ts"
import { everything, inWorld } from "../../../test/support/layers.ts"
import { cli } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import * as Batch from "../src/Batch.ts"
import * as Export from "../src/Export.ts"
import * as HarborJob from "../src/HarborJob.ts"
import * as Plan from "../src/Plan.ts"
import * as Verification from "../src/Verification.ts"

const edit = (file, from, to) => {
  const text = readFileSync(file, "utf8")
  expect(text).toMatch(from)
  rmSync(file)
  writeFileSync(file, text.replace(from, to))
}

/** Verifies on a machine that has nothing but the file. */
const verify = (file, options = {}) =>
  Effect.promise(() =>
    Verification.verify(file, options).pipe(
      Effect.merge,
      Effect.provide(Runtime.defaults),
      Effect.provide(everything(makeWorld())),
      Effect.runPromise,
    ),
  )

const repacked = (archive, change) => {
  const [folder, file] = [tempFolder(), join(tempFolder(), "again.tgz")]
  execFileSync("tar", ["-xzf", archive, "-C", folder])
  change(folder)
  execFileSync("tar", ["-czf", file, "-C", folder, "."])
  return file
}

const runPlan = (world, text) =>
  Effect.gen(function* () {
    const plan = yield* Plan.read(join(writePlan(world, text), "plan.toml"))
    yield* Effect.provide(Batch.run(plan), Runtime.defaults)
    const ids = (yield* Batch.summary(plan)).rows.map(({ outcomes }) => outcomes[0].run)
    return { plan, ids, output: join(world.root, "out.tar.gz") }
  })

const AGENTS = 'agents.right.agent = "reference"\nagents.idle.agent = "none"'

test(
  "an export verifies elsewhere, and does not after any byte has changed or a score was forged",
  inWorld(function* (world) {
    const base = toyTask(world, { [`workspace/${"新".repeat(70)}`]: "shared".repeat(999) }, "base")
    symlinkSync("/usr/bin/../bin/env", join(base, "workspace", "tool"))
    writeTree(base, { "tests/sample/.git/HEAD": "main", [`workspace/${"0".repeat(120)}\nline`]: "" })
    writeTree(world.root, { "suite/toy/task.toml": 'extends = "../tasks/base"' })
    const {
      plan,
      ids: [right, idle],
      output,
    } = yield* runPlan(world, `tasks = [{ suite = "suite", sample = 1 }]\n${AGENTS}`)
    const { digest } = yield* Export.batch(plan, { output })
    expect(yield* verify(repacked(output, () => {}))).toMatchObject({
      passed: true,
      digest,
      runs: [{ outcome: "same" }, { outcome: "same" }],
      summary: { overall: [{ agent: "right", percent: 100 }, { percent: 0 }] },
    })

    const [hash] = `${execFileSync("tar", ["-tzf", output])}`.match(/tasks\/\w{12}/)
    for (const [file, from, to, problem] of [
      [`runs/${idle}/submission/answer`, "0", "1", "Its submission has changed"],
      [`runs/${right}/run.json`, '"reward": 1', '"reward": 2', "Its record has changed"],
      [`${hash}/tasks/base/solution/solve.sh`, "the", "The", "Its hash has changed"],
      [`${hash}/tasks/base/tests/sample/.git/HEAD`, "main", "maim", "Its hash has changed"],
      ["summary.json", '"errors": 0,', "", "/overall/0/errors does not follow"],
      ["summary.json", '"percent": 0', '"percent": 9', "/overall/1/percent does not follow"],
      ["export.json", '"agent": "idle"', '"agent": "idly"', "does not follow"],
    ]) {
      const changed = repacked(output, (folder) => edit(join(folder, file), from, to))
      expect(yield* verify(changed)).toMatchObject({
        passed: false,
        differences: expect.arrayContaining([expect.stringContaining(problem)]),
      })
    }

    for (const path of ["index.html", `${hash}/suite/toy/.git/config`, `${hash}/suite/beside`])
      expect(
        (yield* verify(repacked(output, (folder) => writeTree(folder, { [path]: "" })))).differences,
      ).toEqual([`${path} was not exported.`])
    expect((yield* Effect.flip(Export.batch(plan, { output: plan.file }))).message).toContain("is no archive")

    yield* Export.run(right, { output, withTasks: false })
    expect(yield* verify(output)).toMatchObject({ passed: false, runs: [{ outcome: "unchecked" }] })
    expect(yield* verify(output, { tasks: [plan.tasks[0].folder] })).toMatchObject({ passed: true })

    // A forger exports again, so that every hash fits.
    const record = join((yield* Runs).folder(idle), "run.json")
    edit(record, /"(reward|value)": 0/g, '"$1": 1')
    edit(record, /"passed": false/g, '"passed": true')
    yield* Export.batch(plan, { output })
    expect(yield* verify(output)).toMatchObject({
      passed: false,
      differences: [],
      runs: [{ outcome: "same" }, { detail: "it claims graded: reward 1, and here gets graded: reward 0" }],
    })
    edit(record, '"seed": 1', '"seed": 2')
    yield* Export.batch(plan, { output })
    expect((yield* verify(output)).differences).toEqual([expect.stringContaining("same seed")])
    writeTree(base, { "instruction.md": "Another." })
    expect((yield* Effect.flip(Export.batch(plan, { output }))).message).toContain("toy has changed since")
  }),
)

test(
  "a speed is checked by hash and listed, and a batch is written as Harbor lays a job out",
  inWorld(function* (world) {
    toyTask(world, { "task.toml": "script.measures_speed = true" })
    const {
      plan,
      ids: [right],
    } = yield* runPlan(world, `tasks = ["tasks"]\n${AGENTS}`)
    const command = (...args) => Effect.promise(() => cli(world, args))
    expect((yield* command("export", "plan.toml", "--output", "a b/out.tgz")).stdout).toContain(
      "2 runs and 1 task",
    )
    renameSync(join(world.root, "tasks"), join(world.root, "gone"))
    expect(yield* command("verify", "a b/out.tgz")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/not graded again .* measures speed.*Verified. 0 of 2 runs/s),
    })
    expect(yield* command("verify", "plan.toml")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^.*\n.*Cannot unpack.*no tar.gz.\n$/i),
    })

    const { path } = yield* HarborJob.write(plan, join(world.root, "jobs"))
    const read = (name) => JSON.parse(readFileSync(join(path, name), "utf8"))
    expect(read("result.json")).toMatchObject({
      n_total_trials: 2,
      stats: {
        evals: {
          right__plan: { reward_stats: { reward: { 1: [`toy__${right}`] } } },
          idle__plan: { metrics: [{ mean: 0 }] },
        },
      },
    })
    expect(read(`toy__${right}/result.json`)).toMatchObject({
      agent_info: { name: "right" },
      verifier_result: { rewards: { reward: 1 } },
    })
  }),
)

test(
  "an archive writes nothing outside its folder, and is refused past its limit",
  inWorld(function* (world) {
    const [outside, free] = [dirname(world.canary), "runs/1-a/submission/free"]
    const link = (path, linkpath) => ({ type: "SymbolicLink", path, linkpath })
    for (const entries of [
      [{ path: "../../../sibling/new" }],
      [{ path: `${outside}/new` }],
      [link(free, outside), { path: `${free}/new` }],
      [link(free, outside), { type: "Directory", path: free }, { path: `${free}/new` }],
      [link(free, `${outside}/new`), { path: free }],
      [link(free, outside), { type: "Link", path: "export.json", linkpath: `${free}/canary.txt` }],
      [link("runs/1-a/submission", outside)],
      [link("export.json", world.canary)],
      [{ type: "FIFO", path: "export.json" }],
      [{ path: "bomb", size: 1e12 }],
    ]) {
      const blocks = entries.map((entry) => {
        const block = Buffer.alloc(512)
        new Header({ type: "File", size: 0, mode: 0o644, ...entry }).encode(block)
        return block
      })
      const file = join(
        writeTree(world.root, { "bad.tgz": gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)])) }),
        "bad.tgz",
      )
      const failure = yield* Effect.flip(Effect.provide(Verification.verify(file), Runtime.defaults))
      expect(failure).toMatchObject({ action: "unpack" })
      expect(readdirSync(outside)).toEqual(["canary.txt"])
    }
  }),
)
