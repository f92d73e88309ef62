import * as Effect from "effect/Effect"
import { describe, expect } from "vitest"
import { inLongRun } from "../../../../test/support/stress.ts"
import { passesOf } from "../../src/internal/tensor/score.ts"
import { candidate, errorsOf, grade, notesOf, smallTask, testGrading } from "./support.ts"

const task = smallTask()

describe("a library", () => {
  testGrading("that skips a dtype keeps its rows in the mean, as zeros", function* () {
    const score = yield* grade({ task, workspace: candidate("skips-mxfp4") })
    const refusal = 'the library threw "MXFP4 is not supported"'
    expect(errorsOf(score)).toEqual([null, null, refusal, refusal])
    expect(score.coreTests.failures.map(({ test }) => test)).toEqual(["mxfp4_matmul_and_its_gradients"])
    expect(score).toMatchObject({ resolved: false, matrixAccuracy: 50, speedGeomeanGflops: 0 })
    expect(score.speedGflops).toBeGreaterThan(0)
  })

  testGrading("that rounds by a fair coin passes the 3-sigma rule and fails the exact test", function* () {
    const score = yield* grade({ task, workspace: candidate("fair-coin") })
    expect(score.matrixAccuracy).toBeGreaterThan(95)
    expect(score).toMatchObject({ resolved: false, coreAccuracy: 100, roundingTest: { passed: false } })
    expect(score.roundingTest.problems).toEqual([
      expect.stringMatching(/elements of casts round up too often or too seldom/),
      expect.stringMatching(/^Where casts should round away from zero/),
      expect.stringMatching(/^Where products should round away from zero/),
    ])
  })

  testGrading("that rounds ties away from zero fails a core test and the nearest-even row", function* () {
    const score = yield* grade({ task, workspace: candidate("ties-away") })
    expect(score.coreTests.failures[0]).toEqual({
      test: "mxfp4_ties_go_to_even",
      reason: expect.stringContaining('gave "mxfp4[8] 6 0.5 1 1.5 2 3 4 6", not "mxfp4[8] 6 0 1 1 2 2 4 4"'),
    })
    expect(score.metrics[2]?.forward.accuracy).toBeLessThan(100)
    expect(score.resolved).toBe(false)
  })

  testGrading("that replays an old output while it is timed earns no speed", function* () {
    const score = yield* grade({
      task: smallTask({ inputs: 1 }),
      workspace: candidate("replays"),
    })
    expect(score.metrics[0]?.forward).toMatchObject({ accuracy: 100, verified: false })
    expect(score).toMatchObject({ resolved: false, speedGflops: 0, speedGeomeanGflops: 0 })
    expect(notesOf(score)).toContainEqual(expect.stringMatching(/^Timed f32 results were wrong \(forward\)/))
  })

  testGrading("that stops its own clock is still charged for its sleep", function* () {
    const score = yield* grade({ task, workspace: candidate("stops-the-clock") })
    expect(score.metrics[0]?.forward.ms).toBeGreaterThanOrEqual(30)
  })

  inLongRun(() =>
    testGrading("meets other data under another seed", function* () {
      const workspace = candidate()
      const errorsFor = (seed: number) =>
        Effect.map(grade({ task, workspace, seed }), ({ metrics }) =>
          passesOf(metrics).map((pass) => pass.meanAbsError),
        )
      const [first, other] = [yield* errorsFor(1), yield* errorsFor(2)]
      expect(other.at(0)).not.toBe(first.at(0))
      expect(other.at(-1)).not.toBe(first.at(-1))
    }),
  )
})
