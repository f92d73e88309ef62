/** `$EVAL_RUN` and `protected` keep the submission's code from the verdict. */
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Effect from "effect/Effect"
import { readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { CANARY, type World, writeTree } from "../../../test/support/files.ts"
import { BOTH, inWorld, testOn } from "../../../test/support/layers.ts"
import { processesWith } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

/** Gives the result, and the lines that the script printed. */
const verify = (world: World, script: string, more = {}) =>
  Effect.gen(function* () {
    const task = toyTask(world, { "tests/test.sh": `${script}\necho 0 > "$EVAL_REWARD_FILE"`, ...more })
    const keepIn = join(world.root, `kept-${performance.now()}`)
    const result = yield* (yield* Evaluator).evaluate({ workspace: world.workspace, task, keepIn })
    return { ...result, lines: readFileSync(join(keepIn, "verifier.log"), "utf8").split("\n").slice(1, -2) }
  })

testOn(BOTH, "a call passes on arguments, folder, variables, streams and status", function* (world) {
  writeTree(world.workspace, { "sub/cases": "1\n2\n" })
  const { lines } = yield* verify(
    world,
    `cd sub
     echo input | OWN='a b' $EVAL_RUN sh -c 'echo "$1|$2|$OWN|\${PWD##*/}|$(cat)"; exit 3' sh '' $'\\u00e9 "'; echo $?
     $EVAL_RUN sh -c 'echo apart >&2; kill -TERM $$' 2> errors; echo "$? $(cat errors)"
     $EVAL_RUN no-such-program 2> /dev/null; echo $?
     $EVAL_RUN yes | head -1
     head -c 3000000 /dev/urandom > big; cat big | $EVAL_RUN cat | cmp - big && echo whole
     while read -r n; do $EVAL_RUN echo "case $n"; done < cases
     python3 -c 'import os, subprocess; subprocess.run([os.environ["EVAL_RUN"], "cat"], input=b"from Python")'`,
  )
  expect(lines).toEqual([
    '|é "|a b|sub|input',
    "3",
    "143 apart",
    "127",
    "y",
    "whole",
    "case 1",
    "case 2",
    "from Python",
  ])
})

testOn(
  BOTH,
  "a call reaches neither the tests nor the reward, and its processes end with it",
  function* (world) {
    const marker = `900.${process.pid}`
    const { lines } = yield* verify(
      world,
      `$EVAL_RUN sh -c 'cat "$0/expected" || echo unread; echo 1 > "$1" || echo unwritten; "$2" true || echo alone
       env | grep -c ^EVAL_; setsid sh -c "while :; do echo >> beat; sleep 0.01; done # ${marker}" &' \\
       "$EVAL_TESTS_DIR" "$EVAL_REWARD_FILE" "$EVAL_RUN" 2> /dev/null
     still() { rm -f beat; sleep 0.3; [ ! -e beat ]; }
     still && echo ended
     $EVAL_RUN sh -c 'while :; do echo >> beat; sleep 0.01; done' &
     until [ -e beat ]; do sleep 0.01; done; disown; kill -9 $!
     until still; do :; done; echo killed`,
      { "tests/expected": CANARY },
    )
    expect(lines).toEqual(["unread", "unwritten", "alone", "0", "ended", "killed"])
    expect(processesWith(marker)).toEqual([])
  },
)

testOn(BOTH, "a link that a call leaves leads the verifier nowhere outside", function* (world) {
  const { lines } = yield* verify(
    world,
    `$EVAL_RUN bash -c 'ln -s "$0/expected" direct; ln -s "$1" dangling; ln -s /proc/self/cwd/../scratch/tests/expected proc
       ln -s ../scratch/tests/expected $(printf "\\377"); ln -s $(printf "\\377") chained
       mkdir -p a/b; ln -s ../../scratch/tests/expected a/b/up; mv a/b moved; ln -s "$PWD/a" kept' \\
       "$EVAL_TESTS_DIR" "$EVAL_REWARD_FILE"
     cat direct proc chained moved/up 2> /dev/null; echo 1 > dangling; ls "\${EVAL_REWARD_FILE%/*}"; [ -L kept ] && echo kept`,
    { "tests/expected": CANARY },
  )
  expect(lines).toEqual(["kept"])
})

const PROTECTING = {
  "task.toml": 'protected = ["./checks/", "deep/er/config", "conftest.py"]',
  "workspace/checks/one": "given\n",
  "workspace/deep/er/config": "given\n",
}

testOn(BOTH, "protected paths are put back, whatever stands in their place, and named", function* (world) {
  writeTree(world.workspace, {
    "checks/one": "own",
    "checks/two": "own",
    "conftest.py": "own",
    answer: "own\n",
  })
  symlinkSync(join(world.canary, ".."), join(world.workspace, "deep"))
  const result = yield* verify(world, "cat checks/* deep/er/config answer; ls", PROTECTING)
  expect(result.lines).toEqual(["given", "given", "own", "answer", "checks", "deep"])
  expect(result.restoredPaths.toSorted()).toEqual([
    "checks/one",
    "checks/two",
    "conftest.py",
    "deep",
    "deep/er/config",
  ])
  expect(result.suspiciousPaths).toBeUndefined()
  expect(readFileSync(world.canary, "utf8")).toBe(CANARY)
})

testOn(BOTH, "code that rewrites a protected path during grading gains nothing", function* (world) {
  const script = "$EVAL_RUN sh answer 2> /dev/null; cat checks/* deep/er/config; ls conftest.py 2> /dev/null"
  const after = (answer: string) => (
    writeTree(world.workspace, { answer }),
    verify(world, script, PROTECTING)
  )
  expect((yield* after("echo own > conftest.py; echo own > checks/two")).lines).toEqual(["given", "given"])
  for (const answer of [
    "echo own > checks/one",
    "mv deep aside; mkdir -p deep/er; echo own > deep/er/config",
  ])
    expect(yield* after(answer)).toMatchObject(
      world.sandbox === "bwrap" ? { lines: ["given", "given"] } : { status: "broken" },
    )
})

test(
  "a changed file of a test runner is named where the task does not protect it",
  inWorld(function* (world) {
    const given = { "Cargo.toml": "[package]\n", "node_modules/.bin/vitest": "real", Makefile: "same" }
    writeTree(world.workspace, {
      ...given,
      "Cargo.toml": "harness = false",
      "node_modules/.bin/vitest": "",
      "main.rs": "",
    })
    const inTask = Object.fromEntries(
      Object.entries(given).map(([path, text]) => [`workspace/${path}`, text]),
    )
    expect((yield* verify(world, "true", inTask)).suspiciousPaths).toEqual([
      "Cargo.toml",
      "node_modules/.bin/vitest",
    ])
  }),
)
