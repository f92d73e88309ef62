import { inEnglish } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import type { Trial } from "../../src/internal/operators/calls.ts"
import { operators } from "../../src/internal/operators/index.ts"
import { score } from "../../src/internal/operators/score.ts"
import { busyMillis, ownRest } from "../../src/internal/speed/load.ts"
import * as Speed from "../../src/internal/speed/ratio.ts"

const series = (times: Array<number>, baselines: Array<number>, otherCpus = 0): Speed.Series =>
  times.map((millis, i) => ({ millis, baselineMillis: baselines[i], otherCpus }))

describe("a ratio", () => {
  test("does not move when the machine slows both sides, or holds one round up", () => {
    expect(Speed.of(series([1, 2, 3], [2, 4, 6]))).toEqual({ speedRatio: 2, speedRatioSpreadPercent: 0 })
    expect(Speed.of(series([1, 60_000, 1], [2, 2, 2])).speedRatio).toBe(2)
    expect(Speed.of(series([1, 1, 1], [2, 60_000, 2])).speedRatio).toBe(2)
  })

  test("of several series is their geometric mean, and spreads as its rounds do", () => {
    const { speedRatio, speedRatioSpreadPercent } = Speed.of(series([1, 1, 1], [1, 4, 9]), series([1], [16]))
    expect(speedRatio).toBeCloseTo(8)
    expect(speedRatioSpreadPercent).toBeCloseTo(50)
  })

  test("has no spread with two rounds, and no value if a series has none", () => {
    expect(Speed.of(series([1, 1], [1, 4]))).toEqual({ speedRatio: 2, speedRatioSpreadPercent: null })
    expect(Speed.of(series([1, 1, 1], [1, 1, 1]), [])).toEqual(Speed.NONE)
  })
})

describe("the warning", () => {
  const notesOn = (one: Speed.Series, spareCpus = 0) =>
    Speed.notes(Speed.warning([one], spareCpus)).map(inEnglish)

  test("comes from other work, unless there is a CPU to spare for it", () => {
    const besideOneCore = series([1, 1, 1], [1, 1, 1], 1)
    expect(notesOn(besideOneCore)).toEqual([expect.stringContaining("other work kept 1.0 CPUs busy")])
    expect(notesOn(besideOneCore, 1)).toEqual([])
  })

  test("comes from an unsteady baseline, and never from an unsteady submission", () => {
    expect(notesOn(series([2, 2, 2], [1, 2, 3]))).toEqual([expect.stringContaining("spread by 50%")])
    expect(notesOn(series([1, 50, 900], [2, 2, 2]))).toEqual([])
  })

  test("counts work and stolen time on our own CPUs, and not idleness", () => {
    const stat = `cpu  9 9 9 9 9 9 9 9 0 0
cpu0 1 2 3 500 600 4 5 6 1 0
cpu1 7000 0 0 0 0 0 0 0 0 0
cpu2 100 0 0 0 0 0 0 0 0 0
cpu3 200 0 0 0 0 0 0 0 0 0`
    expect(busyMillis(stat, "0,2-3")).toBe(3210)
  })
})

describe("the wait before a clock starts", () => {
  /** Counts the pauses of a process that takes a whole CPU in the first `busyPauses`. */
  const pausesOf = async (busyPauses: number) => {
    let readings = 0
    const usage = vi.spyOn(process, "cpuUsage")
    onTestFinished(() => usage.mockRestore())
    usage.mockImplementation(() => ({
      user: 6000 * Math.min(Math.ceil(readings++ / 2), busyPauses),
      system: 0,
    }))
    await Effect.runPromise(ownRest)
    return readings / 2
  }

  test("lasts until our own work has ended", async () => {
    expect([await pausesOf(0), await pausesOf(3)]).toEqual([1, 4])
  })

  test("ends even in a host that never rests", async () => {
    expect(await pausesOf(Infinity)).toBe(25)
  })
})

describe("the operations' score", () => {
  const options = { timed_rounds: 1, call_timeout_sec: 60 }
  const scoreOf = (changes: Partial<Trial>) => {
    const trial: Trial = {
      operation: { name: "add", subcommand: "add", threshold: 1e-6, cases: 1 },
      flops: 1e6,
      baselineMillis: 6,
      fault: undefined,
      memoryFault: undefined,
      errors: new Map([["out", 0]]),
      startups: [],
      rounds: [{ fileMillis: 30, pytorchFileMillis: 40, memoryMillis: 3, baselineMillis: 6, otherCpus: 0 }],
      ...changes,
    }
    return score({ trials: [trial], offersMemory: true, doubts: [] }, options, {
      pytorch: "2",
      violations: [],
    })
  }
  const [crashed, wrong] = [scoreOf({ fault: "it crashed" }), scoreOf({ errors: new Map([["out", 40]]) })]

  test("gives a crash no smaller an error than a wrong answer", () => {
    expect([crashed, wrong].map((each) => each.maxWeightedMeanRelativeError)).toEqual([1, 1])
    expect(wrong.operations[0].weightedMeanRelativeError).toBe(40)
  })

  test("takes its ratio in memory, else through files, and charges a wrong operation the time limit", () => {
    expect(scoreOf({})).toMatchObject({ speedRatio: 2, operations: [{ ms: 30, inMemoryMs: 3 }] })
    expect(scoreOf({ memoryFault: "it answered early" }).speedRatio).toBeCloseTo(0.2)
    for (const { speedRatio } of [crashed, wrong]) expect(speedRatio).toBeCloseTo(1e-4, 9)
  })

  test("puts the ratio first among its speeds, and still decodes without one", () => {
    const names = (metrics) => metrics.map(({ name }) => name)
    const all = ["passedOperations", "speedRatio", "speedGeomeanGflops"]
    expect([names(operators.metrics(scoreOf({}))), names(operators.brokenMetrics())]).toEqual([all, all])

    const stored = JSON.stringify(scoreOf({}), (key, value) =>
      /speedRatio|machine|inMemory|doubts/i.test(key) ? undefined : value,
    )
    const decoded = Schema.decodeSync(Schema.parseJson(operators.Score))(stored)
    expect(names(operators.metrics(decoded))).toEqual(["passedOperations", "speedGeomeanGflops"])
    expect(operators.summarize(decoded).notes).toEqual([])
  })
})
