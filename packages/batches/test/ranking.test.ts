import { mean } from "@eval-guard/base/Statistics"
import * as BatchSummary from "@eval-guard/batches/BatchSummary"
import * as BatchReport from "@eval-guard/reports/BatchReport"
import * as Ranking from "@eval-guard/reports/Ranking"
import { expect, test } from "vitest"
import { scaled, SEED, seededRandom } from "../../../test/support/stress.ts"
import { corrected, differenceInterval, shareInterval, signFlipTest } from "../src/internal/inference.ts"

/** Each word is a task, and each letter an attempt: a pass, a stale pass, a failure, an error, or a score with no pass. */
const summaryOf = (agents: Record<string, string>) =>
  BatchSummary.of(
    "plan.toml",
    Object.entries(agents).flatMap(([agent, words]) =>
      words.split(" ").flatMap((word, task) =>
        [...word].map((letter, number) => {
          const passed = letter === "?" ? null : "PS".includes(letter)
          const score = {
            metrics: [],
            passed,
            taskHash: "1",
            isStale: letter === "S",
            usage: { costUsd: 0.5 },
            seconds: 1,
            guarded: true,
          }
          const outcome = {
            number,
            run: `${agent}-${task}`,
            status: letter === "E" ? "error" : "graded",
            summary: "",
            passed,
          }
          return {
            task: `t${task}`,
            agent,
            model: `${agent}-1`,
            failedTries: 0,
            refusals: 0,
            outcome,
            score: letter === "E" ? undefined : score,
          }
        }),
      ),
    ),
  )

test("each task counts once, errors stay in sight, and a task with no pass is named", () => {
  const { overall, comparisons, notes } = summaryOf({ low: "F F F ?", high: "PPPP PFE E ?" })
  expect(overall).toMatchObject([
    {
      agent: "high",
      model: "high-1",
      percent: 75,
      percentWithErrors: expect.closeTo(400 / 9),
      tasks: 2,
      errors: 2,
      costUsd: 3,
    },
    { agent: "low", percent: 0, tasks: 3 },
  ])
  expect(comparisons).toMatchObject([{ agents: ["high", "low"], difference: 75, tasks: 2, p: 0.5 }])
  expect(notes).toEqual([expect.stringContaining("have no pass: t3")])
})

test("the ranking counts its stale scores, in the table and in the CSV", () => {
  const summary = summaryOf({ old: "SS P", fresh: "E F" })
  const [header, ...cells] = Ranking.table(summary)
  expect(cells.map((row) => row[header.indexOf("Stale")])).toEqual(["2", "-"])
  const [names, first] = Ranking.overallCsv(summary)
    .split(/\r?\n/)
    .map((line) => line.split(","))
  expect(first[names.indexOf("stale")]).toBe("2")
  expect(Ranking.table(summaryOf({ fresh: "P" }))[0]).not.toContain("Stale")
})

test("nine wins and three ties are a difference, also among three agents, and two wins are not", () => {
  const summary = summaryOf({
    b: "F F F F F F F F F P P P",
    a: "P P P P P P P P P P P P",
    "<c>": "F F F F F F F F F F F P",
  })
  const [first, , last] = summary.comparisons
  expect([first.p, first.interval[0] > 0, last.interval[0] < 0]).toEqual([2 * (2 / 2 ** 9), true, true])
  expect(Ranking.sentence(first)).toMatch(/^a is better than b, by 75 points on 12 tasks/)
  expect(Ranking.sentence(last)).toMatch(
    /^The data do not tell b and <c> apart: b leads by 16.7 points.*about \d\d tasks/,
  )
  expect(Ranking.comparisonsCsv(summary)).toContain('"a","b",75,')

  const page = BatchReport.html(summary)
  expect(page.indexOf("a is better than b")).toBeLessThan(
    page.indexOf('<a class="badge bad" href="runs/b-0.html"'),
  )
  expect(page).not.toContain("<c>")
})

test("the methods agree with scipy and statsmodels", () => {
  // scipy.stats.permutation_test([differences], np.sum, permutation_type="samples", n_resamples=np.inf)
  expect(signFlipTest([1, 0.5, -0.25, 0, 0.75, 0.2, -0.4, 1, 0.6])).toBeCloseTo(0.0703125, 9)
  // multipletests(chances, method="holm")
  expect(corrected([0.04, 0.01, 0.03, 0.6])).toEqual(
    [0.09, 0.04, 0.09, 0.6].map((each) => expect.closeTo(each, 9)),
  )
  // scipy.stats.binomtest(3, 4).proportion_ci(method="wilson")
  expect(shareInterval([1, 1, 0, 1])).toEqual([expect.closeTo(0.3006418, 6), expect.closeTo(0.9544127, 6)])
})

const [ROUNDS, SIZES] = [scaled(100, 2000), [5, 12, 50, 200]]
/** Each gives a task's chance of a pass from a uniform number, and the mean of that chance. */
const WORLDS = [
  [() => 0.5, 0.5],
  [(u) => u, 0.5],
  [(u) => u ** 4, 0.2],
  [(u) => (u < 0.9 ? 1 : 0.1), 0.91],
]
const SETTINGS = SIZES.flatMap((tasks) =>
  [1, 5].flatMap((attempts) => WORLDS.map(([chanceOf, truth]) => ({ tasks, attempts, chanceOf, truth }))),
)

test(`with the seed ${SEED}, intervals cover the truth and equal agents are seldom called different`, () => {
  const random = seededRandom(SEED)
  const rates = SETTINGS.map(({ tasks, attempts, chanceOf, truth }) => {
    const shareAt = (chance) => mean(Array.from({ length: attempts }, () => Number(random() < chance)))
    const holds = ([low, high], value) => Number(low <= value && value <= high)
    const rounds = Array.from({ length: ROUNDS }, (_, round) => {
      const chances = Array.from({ length: tasks }, () => chanceOf(random()))
      const shares = chances.map(shareAt)
      const against = (factor) => chances.map((chance, task) => shares[task] - shareAt(factor * chance))
      const isTested = tasks < 200 || round % 10 === 0
      return [
        holds(shareInterval(shares), truth),
        holds(differenceInterval(against(0.5), 0.05), truth / 2),
        isTested ? Number(signFlipTest(against(1)) <= 0.05) : [],
      ]
    })
    return [0, 1, 2].map((column) => mean(rounds.flatMap((round) => round[column])))
  })
  const [overall, difference, alarms] = [0, 1, 2].map((column) => mean(rates.map((each) => each[column])))
  expect(
    [overall > 0.93, overall < 0.98, difference > 0.93, alarms <= 0.05],
    `${overall} ${difference} ${alarms}`,
  ).toEqual([true, true, true, true])
})
