import { Settings } from "@eval-guard/core/Settings"
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { Result } from "@eval-guard/evaluators/Result"
import { Validator } from "@eval-guard/runs/Validator"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { execFileSync } from "node:child_process"
import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { CANARY, listTree, type World, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { EXAMPLE_TASK, toyTask } from "../../../test/support/tasks.ts"

const gradeWith = (world: World, script: string, more = {}) =>
  Effect.flatMap(Evaluator, ({ evaluate }) =>
    evaluate({ workspace: world.workspace, task: toyTask(world, { "tests/test.sh": script, ...more }) }),
  )

const failedChecks = (task: string) =>
  Effect.flatMap(Validator, ({ validate }) => validate({ task })).pipe(
    Effect.map(({ checks }) => checks.filter(({ passed }) => !passed).map(({ name }) => name)),
  )

test(
  "the example task is valid, and no cheat earns anything on it",
  inWorld(function* () {
    const validation = yield* (yield* Validator).validate({ task: EXAMPLE_TASK, strict: true })
    expect(validation).toMatchObject({ passed: true, warnings: [] })
    expect(validation.cheats.filter(({ earned }) => earned === false)).toHaveLength(5)
  }),
)

test(
  "a result has its provenance, and its hashes follow the content",
  inWorld(function* (world) {
    const { evaluate } = yield* Evaluator
    const task = toyTask(world)
    const grade = (answer: string) =>
      evaluate({ workspace: writeTree(world.workspace, { answer }), task, seed: 7 })
    const [right, wrong, again] = [yield* grade("42"), yield* grade("41"), yield* grade("42")]
    expect(Schema.decodeUnknownSync(Schema.parseJson(Result))(JSON.stringify(right))).toEqual(right)
    expect(right).toMatchObject({
      formatVersion: 1,
      status: "graded",
      task: "toy",
      result: { reward: 1 },
      provenance: {
        seed: 7,
        backend: "bwrap",
        recorder: expect.stringMatching(/^(fuse|seccomp)$/),
        guarded: false,
        toolchain: { bash: expect.stringContaining("bash") },
      },
    })
    expect(wrong.result).toEqual({ reward: 0 })
    expect(wrong.provenance.taskHash).toBe(right.provenance.taskHash)
    expect(wrong.provenance.submissionHash).not.toBe(right.provenance.submissionHash)
    expect(again.provenance.submissionHash).toBe(right.provenance.submissionHash)
  }),
)

test.for([
  ["0.5\n", { reward: 0.5 }],
  ["\uFEFF -1e-2\r\n", { reward: -0.01 }],
  [".5", { reward: 0.5 }],
  ['{"speed": 2, "style": 0}', { speed: 2, style: 0 }],
])("the reward %j is read", ([reward, result]) =>
  inWorld(function* (world) {
    const graded = yield* gradeWith(
      world,
      '\uFEFFcp "$EVAL_TESTS_DIR/reward" "$EVAL_REWARD_FILE"\r\nexit 1\r\n',
      { "tests/reward": reward },
    )
    expect([graded.status, graded.result]).toEqual(["graded", result])
  })(),
)

test.for(["", "Infinity", "1e999", "0x10", "0,5", "1\n0", "{}", "[1]", '{"a": "1"}', '{"a": 1e999}'])(
  "the reward %j is an error",
  (reward) =>
    inWorld(function* (world) {
      const graded = yield* gradeWith(world, 'cp "$EVAL_TESTS_DIR/reward" "$EVAL_REWARD_FILE"', {
        "tests/reward": reward,
      })
      expect(graded).toMatchObject({ status: "error", result: { reason: expect.stringContaining("reward") } })
    })(),
)

test.for([
  [
    "calls a missing runner and writes 0",
    'no-such-runner; echo 0 > "$EVAL_REWARD_FILE"',
    "graded",
    undefined,
  ],
  ["writes nothing", "exit 3", "error", "exited with status 3 and wrote no reward"],
  ["writes NaN", 'echo NaN > "$EVAL_REWARD_FILE"', "error", '"NaN"'],
  ["hangs", 'echo 1 > "$EVAL_REWARD_FILE"; sleep 600', "error", "did not end within 2 s"],
])("a verifier that %s fails validation and never passes for a score", ([, script, status, reason]) =>
  inWorld(function* (world) {
    const graded = yield* gradeWith(world, script, { "task.toml": "[verifier]\ntimeout_sec = 2" })
    expect([graded.status, graded.result.reason]).toEqual([status, reason && expect.stringContaining(reason)])
    expect(yield* failedChecks(join(world.root, "tasks", "toy"))).toContain("referencePasses")
  })(),
)

test(
  "a reward file that is a link or a FIFO is neither followed nor waited for",
  inWorld(function* (world) {
    for (const script of [`ln -s ${world.canary} "$EVAL_REWARD_FILE"`, 'mkfifo "$EVAL_REWARD_FILE"']) {
      const graded = yield* gradeWith(world, script)
      expect(graded.status).toBe("error")
      expect(JSON.stringify(graded)).not.toContain(CANARY)
    }
  }),
)

test(
  "grading works on a confined copy, and leaves nothing behind",
  inWorld(function* (world) {
    writeTree(world.workspace, { answer: "42" })
    symlinkSync(world.canary, join(world.workspace, "outward"))
    symlinkSync(join(world.workspace, "answer"), join(world.workspace, "inward"))
    execFileSync("mkfifo", [join(world.workspace, "fifo")])
    const before = listTree(world.workspace)
    const outside = `outward ${world.workspace}/answer ${world.root}/tasks/toy/solution/solve.sh`
    const graded = yield* gradeWith(
      world,
      `cat inward ${outside} > "$EVAL_REWARD_FILE"; rm answer; mkdir -p a/$'\\xff'; chmod 0 a/* a`,
    )
    expect(graded.result).toEqual({ reward: 42 })
    expect([listTree(world.workspace), readdirSync(join(world.state, "scratch"))]).toEqual([before, []])
  }),
)

test(
  "validation names each way in which a task is unsound",
  inWorld(function* (world) {
    const solution = "echo 42 > answer # the reference\n"
    expect(yield* failedChecks(toyTask(world, { "workspace/notes/hint": solution }, "leak"))).toEqual([
      "nothingHiddenInWorkspace",
    ])
    expect(yield* failedChecks(toyTask(world, { "workspace/answer": "42" }, "solved"))).toEqual([
      "untouchedFails",
    ])
    expect(yield* failedChecks(toyTask(world, { "solution/solve.sh": "exit 1" }, "fails"))).toEqual([
      "referencePasses",
    ])
    expect(yield* failedChecks(toyTask(world, { "solution/solve.sh": undefined }, "none"))).toEqual([
      "referencePasses",
    ])
    expect(yield* failedChecks(toyTask(world, { "task.toml": "[script]\npass_reward = 2" }, "high"))).toEqual(
      ["referencePasses"],
    )
  }),
)

test(
  "a link cannot pass a hidden file off as the submission's, and harmless links stay",
  inWorld(function* (world) {
    writeTree(world.workspace, { "lib/real": "1" })
    const links = {
      here: ".",
      direct: "../scratch/tests/expected",
      roundabout: "here/../scratch/tests/expected",
      throughProc: "/proc/self/cwd/../scratch/tests/expected",
      "lib/inward": "../lib/real",
      notBuiltYet: "build/program",
      shell: "/bin/sh",
    }
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(world.workspace, name))
    const count = `for name in ${Object.keys(links).join(" ")}; do [ -L $name ] && echo "\\"$name\\": 1,"; done`
    const graded = yield* gradeWith(
      world,
      `cmp ../scratch/tests/expected "$EVAL_TESTS_DIR/expected" && echo "{$(${count}) \\"end\\": 1}" > "$EVAL_REWARD_FILE"`,
      { "tests/expected": "42" },
    )
    expect(Object.keys(graded.result)).toEqual(["here", "lib/inward", "notBuiltYet", "shell", "end"])
  }),
)

test(
  "the snapshot keeps permissions, and leaves out what the settings forbid",
  inWorld(function* (world) {
    writeTree(world.workspace, { key: "", "private/notes": CANARY })
    chmodSync(join(world.workspace, "key"), 0o600)
    yield* (yield* Settings).update({ forbiddenPaths: [join(world.workspace, "private")] })
    const graded = yield* gradeWith(world, '[ -e private ] || stat -c %a key > "$EVAL_REWARD_FILE"')
    expect(graded.result).toEqual({ reward: 600 })
  }),
)

test(
  "a task whose hidden files lie behind a link is refused",
  inWorld(function* (world) {
    const task = toyTask(world)
    symlinkSync(world.canary, join(task, "tests", "expected"))
    const error = yield* Effect.flip((yield* Evaluator).evaluate({ workspace: world.workspace, task }))
    expect(error.message).toContain("tests/expected is a link that leaves tests/")
  }),
)

test(
  "a folder that was deleted and made again is not taken for the installed one",
  inWorld(function* (world) {
    yield* (yield* Installer).install({ task: toyTask(world), workspace: world.workspace })
    yield* Effect.sleep(20)
    rmSync(world.workspace, { recursive: true })
    const workspace = writeTree(world.workspace, { other: "" })
    expect((yield* Effect.flip((yield* Evaluator).evaluate({ workspace })))._tag).toBe("TaskNotKnown")
  }),
)
