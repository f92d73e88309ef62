import * as BatchSummary from "@eval-guard/batches/BatchSummary"
import * as BatchTable from "@eval-guard/reports/BatchTable"
import { expect, test } from "vitest"

const scored = (value, { status = "graded", isSpeed = false, agent = "a", ...more } = {}) => ({
  task: "toy",
  agent,
  failedTries: 0,
  refusals: 2,
  outcome: { number: 1, run: "1-a", status, summary: "" },
  score: {
    metrics: status === "broken" ? [] : [{ name: "reward", value, max: null, isSpeed }],
    passed: value >= 1,
    taskHash: "first",
    hardware: "laptop",
    usage: null,
    seconds: 10,
    expired: false,
    guarded: true,
    ...more,
  },
})
const failed = { ...scored(0, { status: "error" }), score: undefined, failedTries: 3 }
const of = (...entries) => BatchSummary.of("plan.toml", entries)

test("a broken submission is a zero, and an error is in no mean", () => {
  const usage = { inputTokens: 50, outputTokens: 5 }
  const { rows } = of(
    failed,
    scored(1, { usage }),
    scored(1, { expired: true }),
    scored(0, { status: "broken" }),
    scored(0),
  )
  expect(rows).toMatchObject([
    {
      attempts: 4,
      metrics: [
        { mean: 0.5, method: "wilson", interval: [expect.closeTo(0.15, 3), expect.closeTo(0.85, 3)] },
      ],
      passAtK: [
        { k: 1, percent: 50 },
        { k: 2, percent: expect.closeTo(250 / 3) },
      ],
      broken: 1,
      errors: 1,
      failedTries: 3,
      expired: 1,
      refusals: 10,
      meanInputTokens: 50,
    },
  ])
  expect(of(scored(0.5, { passed: null })).rows[0].passAtK).toEqual([])
  expect(of(scored(1), scored(0, { agent: "b", status: "broken" })).rows[1].metrics).toMatchObject([
    { mean: 0 },
  ])
})

test("versions of a task are never pooled, and nor are speeds from different hardware", () => {
  const means = ({ rows }) => rows.map(({ metrics }) => metrics[0].mean)
  const versions = of(scored(2), scored(4), scored(9, { taskHash: "second" }))
  expect([means(versions), versions.notes]).toEqual([[3, 9], [expect.stringContaining("toy changed")]])
  expect(BatchTable.tables(versions)[0].cells.map(([name]) => name)).toEqual([
    "a, task first",
    "a, task second",
  ])

  const speeds = of(scored(2, { isSpeed: true }), scored(8, { isSpeed: true, hardware: "server" }))
  expect([means(speeds), speeds.notes]).toEqual([[2, 8], [expect.stringContaining("different hardware")]])
  expect(means(of(scored(2), scored(8, { hardware: "server" })))).toEqual([5])
})

test.for(["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", '="a","b"'])(
  "%j is no formula in the CSV",
  (agent) => {
    const [header, line] = BatchTable.csv(of(scored(-2, { agent }))).split("\r\n")
    expect(header).toMatch(/^task,agent,metric,mean,low,high,attempts,/)
    expect(line).toContain(`"toy","'${agent.replaceAll('"', '""')}","reward",-2,,,1,`)
  },
)

test("an interval keeps to its score's range, and has a width where the attempts agree", () => {
  const estimateOf = (values, more = {}) =>
    of(...values.map((value) => scored(value, more))).rows[0].metrics[0]
  for (const values of [[0, 0.1, 0.9], [0.5, 0.5, 0.5], [0.5]]) {
    const {
      mean,
      interval: [low, high],
    } = estimateOf(values)
    expect([low >= 0, low < mean - 0.1, high > mean + 0.1, high <= 1]).toEqual([true, true, true, true])
  }
  expect(estimateOf([1, 1], { threshold: 100 })).toMatchObject({ mean: 1, max: 100 })
  expect(estimateOf([7, 7])).toMatchObject({ max: null, interval: null })
  // scipy.stats.t.interval(0.95, 2, 7, sem([6, 7, 8]))
  expect(estimateOf([6, 7, 8]).interval).toEqual([expect.closeTo(4.515862, 5), expect.closeTo(9.484138, 5)])
})
