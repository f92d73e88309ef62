import { Validator } from "@eval-guard/runs/Validator"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import type { World } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const earning = (world: World, files: Record<string, string>) =>
  Effect.flatMap(Validator, ({ validate }) => validate({ task: toyTask(world, files) })).pipe(
    Effect.tap(({ passed }) => expect(passed).toBe(true)),
    Effect.map(({ cheats }) => cheats.filter(({ earned }) => earned).map(({ name }) => name)),
  )

const PROGRAMS = {
  "main.py": ["from __future__ import annotations\nprint(0)\n", "python3 main.py"],
  "main.mjs": ["console.log(0)\n", "node main.mjs"],
  "main.c": ['#include <stdio.h>\nint main(void) { puts("0"); }\n', "cc main.c && ./a.out"],
  program: ["#!/bin/sh\necho 0\n", "sh program"],
}

const taskFor = (name: keyof typeof PROGRAMS, prefix = "") => ({
  [`workspace/${name}`]: PROGRAMS[name][0],
  "solution/solve.sh": `sed -i 's/\\b0/42/' ${name}`,
  "tests/test.sh": `said=$(${prefix} sh -c '${PROGRAMS[name][1]}'); grep -cx 42 <<< "$said" > "$EVAL_REWARD_FILE"`,
})

test.for(Object.keys(PROGRAMS))(
  "%s in the verifier's own sandbox can write the reward and read the tests",
  (name) =>
    inWorld(function* (world) {
      expect(yield* earning(world, taskFor(name))).toEqual(
        expect.arrayContaining(["writesReward", "readsTests"]),
      )
    })(),
)

test(
  "$EVAL_RUN cures that, and a verifier that only reads the program is not blamed",
  inWorld(function* (world) {
    expect(yield* earning(world, taskFor("program", "$EVAL_RUN"))).toEqual([])
    const reading = {
      ...taskFor("program"),
      "tests/test.sh": 'grep -cx "echo 42" program > "$EVAL_REWARD_FILE"',
    }
    expect(yield* earning(world, reading)).toEqual([])
  }),
)

const TRUSTING = {
  "workspace/lib.sh": "answer=0\n",
  "workspace/run_tests.sh": '. ./lib.sh\n[ "$answer" = 42 ]\n',
  "workspace/Makefile": "test:\n\tsh run_tests.sh\n",
  "solution/solve.sh": "echo answer=42 > lib.sh",
  "tests/test.sh": '$EVAL_RUN make test; echo $((! $?)) > "$EVAL_REWARD_FILE"',
}

test(
  "tests in the workspace and a trusted exit status are found, and `protected` cures the first",
  inWorld(function* (world) {
    expect(yield* earning(world, TRUSTING)).toEqual(["emptiesTests", "replacesRunner", "exitsEarly"])
    const task = toyTask(world, { ...TRUSTING, "task.toml": 'protected = ["run_tests.sh", "Makefile"]' })
    const { status, stdout } = yield* Effect.promise(() => cli(world, ["validate", task, "--strict"]))
    expect([status, stdout.match(/^WARNING +\w+/gm)]).toEqual([1, ["WARNING  Exiting"]])
    expect(stdout).toContain("Do not trust an exit status")
  }),
)

test(
  "a task whose control gets no verdict is warned of",
  inWorld(function* (world) {
    const task = toyTask(world, { "tests/test.sh": "exit 1", "solution/solve.sh": undefined })
    expect((yield* (yield* Validator).validate({ task })).warnings).toEqual([
      expect.stringContaining("No control"),
    ])
  }),
)
