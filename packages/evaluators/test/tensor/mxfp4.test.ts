/** Worked blocks of OCP Microscaling, put to the oracle and to the reference through the evaluator's protocol. */
import * as Policy from "@eval-guard/core/Policy"
import * as Task from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { expect } from "vitest"
import * as CMake from "../../src/internal/cmake.ts"
import { isolationFor } from "../../src/internal/isolation.ts"
import { ShrinkingTimeout } from "../../src/internal/shrinkingTimeout.ts"
import * as Formats from "../../src/internal/tensor/formats.ts"
import * as Inputs from "../../src/internal/tensor/inputs.ts"
import { startCandidate, startOracle } from "../../src/internal/tensor/multiplier.ts"
import { Options, type Size } from "../../src/internal/tensor/options.ts"
import * as Programs from "../../src/internal/tensor/programs.ts"
import { candidate, newFolder, smallTask, testGrading } from "./support.ts"

const blocks = [
  { input: [6, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5], output: [6, 0, 1, 1, 2, 2, 4, 4] },
  { input: [7.9, -7, 0.2, -0.2, 2.4], output: [6, -6, 0, -0, 2] },
  { input: [1, 0.1, 0.3, -0.7], output: [1, 0.125, 0.25, -0.75] },
  { input: [100, 10, -3, 50], output: [96, 8, -0, 48] },
  { input: [1.99, 1.6, 0.0625, 0.9], output: [1.5, 1.5, 0, 1] },
  { input: [2 ** -130, 2 ** -128, 2 ** -126], output: [0, 2 ** -128, 2 ** -126] },
]

const size: Size = [32, 32, 32]

/** Each block is a row of A. Calling the format stochastic makes the evaluator fetch the rounded operands. */
const pool = (): Inputs.Pool => {
  const values = new Float32Array(3 * 32 * 32)
  blocks.forEach(({ input }, row) => values.set(input, 32 * row))
  return { format: { ...Formats.mxfp4Nearest, stochastic: true }, size, bytes: Buffer.from(values.buffer) }
}

const bench = Effect.gen(function* () {
  const task = yield* Task.load(smallTask())
  const grading = {
    task,
    taskHash: "worked-blocks",
    options: yield* Schema.decodeUnknown(Options)(task.options),
    submission: candidate(),
    scratch: newFolder(),
    seed: 1,
    full: false,
    isolation: yield* isolationFor(task),
  }
  const project = yield* CMake.build(grading, { restore: [] })
  const programs = yield* Programs.prepare(grading, yield* CMake.artifact(project, "build/libnn.a"))
  return { grading, programs, timeouts: new ShrinkingTimeout() }
})

testGrading("MXFP4 is quantised as in the worked blocks, by the oracle and by the reference", function* () {
  const ready = yield* Effect.provide(bench, Policy.layer)
  for (const multiply of [yield* startOracle(ready), yield* startCandidate(ready)]) {
    const a = Formats.floats((yield* multiply(pool(), [Inputs.set(size, 0)])).operands)
    const outputs = blocks.map(({ input }, row) => [...a.subarray(32 * row, 32 * row + input.length)])
    expect(outputs).toEqual(blocks.map(({ output }) => output))
  }
})
