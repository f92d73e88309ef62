/** Whose fault it is when grading ends with no verdict. */
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import * as Effect from "effect/Effect"
import { mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { setTimeout as sleep } from "node:timers/promises"
import { type World, writeTree } from "../../../test/support/files.ts"
import { BOTH, inWorld, testOn } from "../../../test/support/layers.ts"
import { cli, processesWith, start, startCli, until } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const SOURCING = {
  "task.toml": "verifier.timeout_sec = 2",
  "workspace/answer": "echo 0\n",
  "tests/test.sh": 'said=$(. ./answer); echo "it said $said"; grep -cx 42 <<< "$said" > "$EVAL_REWARD_FILE"',
  "solution/solve.sh": "echo 'echo 42' > answer",
}

const grade = (world: World, answer: string, changes = {}) =>
  Effect.flatMap(Evaluator, ({ evaluate }) =>
    evaluate({
      workspace: writeTree(world.workspace, { answer }),
      task: toyTask(world, { ...SOURCING, ...changes }),
      keepIn: join(world.root, "kept"),
    }),
  )

test.for([
  ["hangs", "sleep 600", "did not end within 2 s"],
  ["kills the verifier after writing a reward", 'echo 1 > "$EVAL_REWARD_FILE"; kill -9 $$', "SIGKILL"],
  ["takes the reward's place", 'mkdir "$EVAL_REWARD_FILE"', "cannot be read"],
])("a submission that %s is broken, since the reference gets a verdict", ([, answer, reason]) =>
  inWorld(function* (world) {
    expect(yield* grade(world, answer)).toMatchObject({
      status: "broken",
      passed: false,
      result: { reason: expect.stringContaining(reason) },
      control: { subject: "reference", failure: null },
    })
    expect(readFileSync(join(world.root, "kept", "verifier.log"), "utf8")).toMatch(
      /^== The submission, .*== The control \(reference\).*it said 42.*== The submission, once more/s,
    )
  })(),
)

test(
  "without a reference the untouched workspace is the control, and if that fails too there is no score",
  inWorld(function* (world) {
    for (const solution of [undefined, "exit 1"])
      expect(yield* grade(world, "kill -9 $$", { "solution/solve.sh": solution })).toMatchObject({
        status: "broken",
        control: { subject: "untouched", failure: null },
      })
    const result = yield* grade(world, "echo 42", { "tests/test.sh": "exit 3" })
    expect(result).toMatchObject({ status: "error", passed: null })
    expect(Summary.of(result).notes[1]).toContain("got no verdict either: tests/test.sh exited with status 3")
  }),
)

test(
  "a wrong answer needs no control, and comes with the verifier's last lines",
  inWorld(function* (world) {
    const [wrong, right] = [yield* grade(world, "echo 41"), yield* grade(world, "echo 42")]
    expect([wrong.control, wrong.verifierOutput, right.verifierOutput]).toEqual([
      undefined,
      "it said 41",
      undefined,
    ])
    const { stdout } = yield* Effect.promise(() => cli(world, ["run", "tasks/toy", "--agent", "none"]))
    expect(stdout).toContain("  | it said 0")
  }),
)

test(
  "a verifier that ends in time while the host is stopped keeps its verdict",
  inWorld(function* (world) {
    const task = toyTask(world, {
      ...SOURCING,
      "task.toml": "verifier.timeout_sec = 4",
      "workspace/answer": `sleep 1.0${process.pid}; echo 42`,
    })
    yield* Effect.promise(async () => {
      const { child, finished } = startCli(world, ["run", task, "--agent", "none", "--json"])
      await until(() => processesWith(`sleep\x001.0${process.pid}`).length > 0)
      child.kill("SIGSTOP")
      await sleep(4500)
      child.kill("SIGCONT")
      const result = JSON.parse((await finished).stdout)
      expect([result.passed, result.control]).toEqual([true, undefined])
    })
  }),
)

test(
  "a workspace that a build is still changing is graded",
  inWorld(function* (world) {
    const churn =
      "while :; do mkdir -p build/{1..40}; touch build/{1..40}/{a,b}.o; ln -s a build/l; rm -r build; done"
    const { child, finished } = start(["bash", "-c", churn], { cwd: world.workspace, detached: true })
    yield* Effect.addFinalizer(() => Effect.promise(() => (process.kill(-child.pid, "SIGKILL"), finished)))
    for (let round = 0; round < 5; round++) expect((yield* grade(world, "echo 42")).passed).toBe(true)
  }),
)

test(
  "the event loop goes on turning while long links are copied, hashed and judged",
  inWorld(function* (world) {
    mkdirSync(join(world.workspace, "links"))
    for (let n = 0; n < 3000; n++)
      symlinkSync(`${"a/".repeat(1900)}${n}`, join(world.workspace, "links", `${n}`))
    // CPU time between turns does not depend on how busy the machine is.
    let [last, longest] = [process.cpuUsage().user, 0]
    const timer = setInterval(() => {
      longest = Math.max(longest, process.cpuUsage().user - last)
      last = process.cpuUsage().user
    })
    onTestFinished(() => clearInterval(timer))
    expect((yield* grade(world, "echo 42")).passed).toBe(true)
    expect(longest).toBeLessThan(2_000_000)
  }),
)

testOn(BOTH, "the memory limit counts what is used, and not what a sanitizer reserves", function* (world) {
  const using = (megabytes: number) =>
    grade(world, `cc -fsanitize=address -DMEGABYTES=${megabytes} main.c && ./a.out`, {
      "task.toml": "verifier.memory_mb = 200",
    })
  writeTree(world.workspace, {
    "main.c": `#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>
      int main() { char* all = memset(malloc(MEGABYTES << 20), 1, MEGABYTES << 20); sleep(MEGABYTES > 1 ? 60 : 0); free(all); puts("42"); }`,
  })
  expect([(yield* using(1)).result, (yield* using(300)).result]).toEqual([{ reward: 1 }, { reward: 0 }])
})
