import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Validator } from "@eval-guard/runs/Validator"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { type World, writeTree } from "../../../../test/support/files.ts"
import { BASELINE_SECONDS, doubler, standInKits, WORKLOADS } from "../../../../test/support/kits.ts"
import { inWorld } from "../../../../test/support/layers.ts"
import { scaled } from "../../../../test/support/stress.ts"

const kits = standInKits()
const ONE_WORKLOAD =
  'warehouse.min_cpu_sec = 0\nwarehouse.memory_mb = 100\nwarehouse.workloads = ["hid_mixed"]'

const evaluate = (world: World, source: string, full = false) =>
  Effect.flatMap(Evaluator, (evaluator) =>
    evaluator.evaluate({
      workspace: writeTree(world.workspace, { "workspace/src/main.cpp": source }),
      task: kits.task(world.root, "warehouse", ONE_WORKLOAD),
      full,
      withoutControl: scaled(true, false),
    }),
  )

test(
  "a program that uses 0.5 s of CPU measures 0.5 s, against a baseline that is timed beside it",
  inWorld(function* (world) {
    const { result } = yield* evaluate(world, doubler("work(0.5)"))
    const [{ cpuSeconds, baselineCpuSeconds }] = result.workloads
    expect(cpuSeconds).toBeCloseTo(0.5, 1)
    expect(baselineCpuSeconds).toBeCloseTo(BASELINE_SECONDS, 1)
    expect(result).toMatchObject({
      allCorrect: true,
      speedupGeomean: expect.closeTo(0.4, 1),
      speedRatio: result.speedupGeomean,
      schedule: "default",
    })

    const again = yield* evaluate(world, doubler('end = "\\r\\n"'))
    expect(again.result.workloads).toMatchObject([{ status: "ok" }])
  }),
)

test(
  "each way of failing is named, and leaves no speed-up",
  inWorld(function* (world) {
    const faults = `if (n == ${WORKLOADS.hid_lowbattery}) end = " \\n";
      if (n == ${WORKLOADS.hid_mixed}) abort();
      if (n == ${WORKLOADS.hid_dynamic}) for (int i = 0; i < 1 << 15; i++) *(volatile char*)malloc(4096) = 1;
      if (n == ${WORKLOADS.hid_flood}) pause()`
    const graded = yield* evaluate(world, doubler(faults), true)
    expect(graded.result).toMatchObject({ allCorrect: false, speedupGeomean: null, schedule: "full" })
    expect(graded.result.workloads.map(({ status }) => status)).toEqual([
      "wrongOutput",
      "crash",
      "memory",
      "timeout",
    ])
    expect(graded.result.doubts).toEqual([expect.stringMatching(/^On hid_flood the program did not end/)])
    expect(Summary.of(graded).notes).toContain("On hid_mixed the program was ended by SIGABRT.")
    expect(yield* evaluate(world, "oops")).toMatchObject({
      status: "broken",
      result: { output: expect.stringContaining("oops") },
    })
  }),
)

test(
  "a program sees only itself and its own input, which is a file, and can hide no work in a child",
  inWorld(function* (world) {
    const counting = `static int files;
      auto count = [](const char*, const struct stat*, int type) { files += type == FTW_F; return 0; };
      ftw("${world.root}", count, 9); ftw("${kits.remote}", count, 9);
      if (files != 2 || fork() >= 0 || lseek(0, 0, SEEK_SET) != 0) abort()`
    expect((yield* evaluate(world, doubler(counting))).result.allCorrect).toBe(true)
  }),
)

test(
  "it validates, since the start measures as the baseline, and does not when the reference measures otherwise",
  inWorld(function* (world) {
    const [validator, task] = [yield* Validator, kits.task(world.root, "warehouse", ONE_WORKLOAD)]
    expect(
      (yield* validator.validate({ task, cheats: false })).checks.filter(({ passed }) => !passed),
    ).toEqual([])
    writeTree(task, { "workspace/src/main.cpp": doubler("") })
    expect((yield* validator.validate({ task, cheats: false })).checks.map(({ passed }) => passed)).toEqual([
      true,
      true,
      false,
    ])
  }),
)
