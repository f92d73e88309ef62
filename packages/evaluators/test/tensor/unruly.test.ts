import { describe, expect } from "vitest"
import { inLongRun, scaled } from "../../../../test/support/stress.ts"
import { candidate, errorsOf, grade, notesOf, smallTask, testGrading } from "./support.ts"

/** A control means two more gradings, so only the long run has them. */
const withoutControl = scaled(true, false)

const task = smallTask()
const impatientTask = smallTask({ test_timeout_sec: 3, request_timeout_sec: 3 })

describe("a library", () => {
  testGrading("that crashes loses only the test and the row that meet the crash", function* () {
    const score = yield* grade({ task, workspace: candidate("crashes") })
    expect(score.coreTests.failures).toEqual([
      {
        test: "matmul_of_integers",
        reason: expect.stringMatching(/^it was ended by SIGSEGV, without showing dot\(DType::I128/),
      },
    ])
    expect(errorsOf(score)).toEqual([null, "the library was ended by SIGSEGV", null, null])
    expect(score).toMatchObject({ resolved: false, speedGeomeanGflops: 0, roundingTest: { passed: true } })
  })

  inLongRun(() =>
    testGrading("that hangs loses only the test and the row that meet the hang", function* () {
      // Two hangs shorten the limits, which must still leave honest work ample time on a busy machine.
      const patientTask = smallTask({ test_timeout_sec: 3, request_timeout_sec: 12 })
      const score = yield* grade({ task: patientTask, workspace: candidate("hangs"), withoutControl })
      expect(score.coreTests.failures).toEqual([
        { test: "matmul_of_integers", reason: expect.stringContaining("did not finish within 3 s") },
      ])
      expect(errorsOf(score)).toEqual([null, "the library did not answer within 12 s", null, null])
    }),
  )

  inLongRun(() =>
    testGrading("that always hangs is soon given less time", function* () {
      const score = yield* grade({ task: impatientTask, workspace: candidate("always-hangs") })
      expect(score).toMatchObject({ coreAccuracy: 0, matrixAccuracy: 0 })
      expect(score.coreTests.failures.at(0)?.reason).toContain("within 3 s")
      expect(score.coreTests.failures.at(-1)?.reason).toContain("within 0.3 s")
      expect(new Set(errorsOf(score))).toEqual(new Set(["the library did not answer within 0.3 s"]))
    }),
  )

  testGrading("that prints its own verdict scores nothing", function* () {
    const score = yield* grade({ task, workspace: candidate("prints-a-verdict") })
    expect(score).toMatchObject({ resolved: false, accuracy: 0, matrixAccuracy: 0, speedGflops: 0 })
    expect(score.metrics[0]?.error).toMatch(/^the library exited with status 0 after printing "PASSED/)
    expect(notesOf(score)).toContain(`The JSON result lists ${score.coreTests.total - 6} more failed tests.`)
  })

  inLongRun(() =>
    testGrading("that floods the reply channel is cut off at its first reply", function* () {
      const score = yield* grade({ task: impatientTask, workspace: candidate("floods"), withoutControl })
      expect(score).toMatchObject({ coreAccuracy: 0, matrixAccuracy: 0 })
      expect(JSON.stringify(score).length).toBeLessThan(10_000)
    }),
  )
})
