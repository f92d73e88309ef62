/** A batch's summary: one row for each task and agent, and more where runs must not be pooled. */
import { type Interval, mean, passAt, student, sum } from "@eval-guard/base/Statistics"
import { refusalCount } from "@eval-guard/core/Audit"
import { fullMarks, type Marks, type Metric } from "@eval-guard/evaluators/Result"
import * as Summary from "@eval-guard/evaluators/Summary"
import type { Run } from "@eval-guard/runs/Run"
import * as Arr from "effect/Array"
import * as Struct from "effect/Struct"
import type { Attempt, Ledger } from "./Attempt.ts"
import { shareInterval } from "./internal/inference.ts"
import { ALPHA, type Comparison, hasNoPass, type Overall, rank } from "./internal/ranking.ts"

export { ALPHA, type Comparison, type Overall }

export interface Outcome {
  readonly number: number
  /** The id of the attempt's run, or null until it has one. */
  readonly run: string | null
  readonly status: "graded" | "broken" | "error" | "pending"
  /** The result, or the last error, on one line. */
  readonly summary: string
  /** This is null for a task that has no pass, and absent without a score. */
  readonly passed?: boolean | null
  /** What else a reader should know of the attempt. */
  readonly marks?: ReadonlyArray<"expired" | "budget" | "limit" | "refused" | "stale" | "unguarded">
}

export interface Estimate extends Omit<Metric, "value"> {
  readonly mean: number
  /** The mean with each of the row's errors counted as 0. */
  readonly meanWithErrors: number
  /** The 95% confidence interval. It is null where a score has no known range, and the attempts do not differ. */
  readonly interval: Interval | null
  readonly method: "student" | "wilson"
  readonly attempts: number
}

export interface Row {
  readonly task: string
  readonly agent: string
  /** The version of the task that was graded, or null while no attempt has a score. */
  readonly taskHash: string | null
  /** The CPU that graded the attempts. It is null unless the task measures speed. */
  readonly hardware: string | null
  /** How many attempts have a score. The fields from here to `rateLimitSeconds` cover only those, apart from `refusals`. */
  readonly attempts: number
  readonly metrics: ReadonlyArray<Estimate>
  /** The chance of a pass within k attempts. It is empty for a task that has no pass or fail. */
  readonly passAtK: ReadonlyArray<{
    readonly k: number
    readonly percent: number
    readonly percentWithErrors: number
  }>
  readonly broken: number
  readonly expired: number
  /** Attempts that reached a limit on their workspace, memory or processes. */
  readonly limited: number
  /** Attempts that reached a budget of tokens, cost or calls. */
  readonly atBudget: number
  readonly unguarded: number
  /** Attempts that were graded by a version of the task that has since changed. */
  readonly stale: number
  readonly refusals: number
  readonly meanSeconds: number | null
  /** The token means cover only the attempts that reported their usage. */
  readonly meanInputTokens: number | null
  readonly meanOutputTokens: number | null
  /** In US dollars. Both are null unless the cost of every attempt is known. */
  readonly costUsd: number | null
  readonly meanCostUsd: number | null
  /** The time that all these attempts lost to a provider's rate limit. */
  readonly rateLimitSeconds: number
  /** How many attempts used up their retries. No mean includes them. */
  readonly errors: number
  /** How many tries ended in an error, including those whose retry succeeded. */
  readonly failedTries: number
  readonly pending: number
  readonly outcomes: ReadonlyArray<Outcome>
}

export interface BatchSummary {
  readonly formatVersion: 1
  readonly plan: string
  /** The best agent comes first. */
  readonly overall: ReadonlyArray<Overall>
  readonly comparisons: ReadonlyArray<Comparison>
  readonly rows: ReadonlyArray<Row>
  /** Why rows were split, and what else a reader must know. */
  readonly notes: ReadonlyArray<string>
}

interface Score extends Marks, Pick<Run, "usage"> {
  readonly taskHash: string
  readonly hardware: string
  readonly seconds: number
  readonly expired: boolean
  readonly guarded: boolean
  readonly isLimited: boolean
  readonly isAtBudget: boolean
  readonly rateLimitSeconds: number
  readonly isStale: boolean
  readonly isBroken: boolean
  readonly threshold?: number | null | undefined
}

/** The little that a summary keeps of each attempt, so that a large batch needs little memory. */
export interface Entry {
  readonly task: string
  readonly agent: string
  readonly outcome: Outcome
  readonly model?: string | undefined
  readonly failedTries: number
  /** These count also where the attempt ended in an error. */
  readonly refusals: number
  readonly score: Score | undefined
  /** Says why the attempt's record cannot be read. */
  readonly damage?: string
}

export const unreadable = ({ task, agent, number }: Attempt, damage: string): Entry => ({
  task: task.id,
  agent: agent.name,
  outcome: { number, run: null, status: "pending", summary: damage },
  failedTries: 0,
  refusals: 0,
  score: undefined,
  damage,
})

interface Named {
  readonly task: Pick<Attempt["task"], "id">
  readonly agent: Pick<Attempt["agent"], "name">
  readonly number: number
}

export const entryOf = ({ task, agent, number }: Named, ledger: Ledger, run: Run | undefined): Entry => {
  const refusals = run?.work ? refusalCount(run.work.audit) : 0
  const entry = {
    task: task.id,
    agent: agent.name,
    model: run?.model ?? undefined,
    failedTries: ledger.errors.length,
    refusals,
  }
  if (!run?.marks || !run.result || !run.work) {
    const status = ledger.triesLeft === 0 ? "error" : "pending"
    return {
      ...entry,
      score: undefined,
      outcome: { number, run: run?.id ?? null, status, summary: ledger.errors.at(-1) ?? "" },
    }
  }
  const { result, marks, work, usage } = run
  const { taskHash, cpu } = result.provenance
  const facts = {
    expired: work.expired,
    budget: work.budgetReached,
    limit: work.limitsReached,
    refused: refusals,
    stale: result.stale,
    unguarded: !work.guarded,
  }
  return {
    ...entry,
    outcome: {
      number,
      run: run.id,
      status: result.status,
      summary: Summary.gist(result),
      passed: marks.passed,
      marks: Struct.keys(facts).filter((name) => facts[name]),
    },
    score: {
      ...marks,
      usage,
      taskHash,
      hardware: `${cpu.logicalCores} x ${cpu.model}, ${cpu.architecture}`,
      seconds: work.timeUsedSeconds,
      expired: work.expired,
      guarded: work.guarded,
      isLimited: work.limitsReached !== undefined,
      isAtBudget: work.budgetReached !== undefined,
      rateLimitSeconds: work.gateway && "calls" in work.gateway ? work.gateway.rateLimitSeconds : 0,
      isStale: result.stale === true,
      isBroken: result.status === "broken",
      threshold: result.threshold,
    },
  }
}

const K_VALUES = [1, 2, 5, 10, 20, 50, 100]

const estimate = (
  { name, max, isSpeed }: Metric,
  values: ReadonlyArray<number>,
  errors: number,
): Estimate => {
  const [centre, attempts] = [mean(values), values.length]
  const facts = {
    name,
    max,
    isSpeed,
    mean: centre,
    meanWithErrors: sum(values) / (attempts + errors),
    attempts,
  }
  if (max !== null && max > 0 && values.every((value) => value >= 0 && value <= max)) {
    const [low, high] = shareInterval(values.map((value) => value / max))
    return { ...facts, method: "wilson", interval: [low * max, high * max] }
  }
  if (new Set(values).size < 2) return { ...facts, method: "student", interval: null }
  const [low, high] = student(values)
  return {
    ...facts,
    method: "student",
    interval: [values.some((value) => value < 0) ? low : Math.max(0, low), high],
  }
}

const groups = <A>(
  items: ReadonlyArray<A>,
  keyOf: (item: A) => unknown,
): ReadonlyArray<Arr.NonEmptyArray<A>> =>
  Object.values(Arr.groupBy(items, (item) => JSON.stringify([keyOf(item)])))

const meanOrNull = (values: ReadonlyArray<number>): number | null =>
  values.length === 0 ? null : mean(values)

/** `metrics` are all that any agent got on this version of the task, since a broken submission names none. */
const rowOf = (entries: Arr.NonEmptyReadonlyArray<Entry>, metrics: ReadonlyArray<Metric>): Row => {
  const [{ task, agent }] = entries
  const scores = entries.flatMap(({ score }) => score ?? [])
  const having = (status: Outcome["status"]): number =>
    entries.filter(({ outcome }) => outcome.status === status).length
  // A metric that an attempt lacks counts as 0, or failing early would raise the mean.
  const valuesOf = ({ name }: Metric): ReadonlyArray<number> =>
    scores.map((score) => score.metrics.find((metric) => metric.name === name)?.value ?? 0)
  const costs = scores.flatMap(({ usage }) => usage?.costUsd ?? [])
  const isPriced = costs.length > 0 && costs.length === scores.length
  const passes = scores.filter(({ passed }) => passed).length
  return {
    task,
    agent,
    taskHash: scores[0]?.taskHash ?? null,
    hardware: metrics.some(({ isSpeed }) => isSpeed) ? (scores[0]?.hardware ?? null) : null,
    attempts: scores.length,
    metrics: metrics.flatMap((metric) => {
      const values = valuesOf(metric)
      return values.length === 0 ? [] : estimate(metric, values, having("error"))
    }),
    passAtK: K_VALUES.filter((k) => k <= scores.length && scores[0]?.passed !== null).map((k) => ({
      k,
      percent: 100 * passAt(k, scores.length, passes),
      percentWithErrors: 100 * passAt(k, scores.length + having("error"), passes),
    })),
    broken: having("broken"),
    expired: scores.filter(({ expired }) => expired).length,
    unguarded: scores.filter(({ guarded }) => !guarded).length,
    limited: scores.filter(({ isLimited }) => isLimited).length,
    atBudget: scores.filter(({ isAtBudget }) => isAtBudget).length,
    stale: scores.filter(({ isStale }) => isStale).length,
    refusals: sum(entries.map(({ refusals }) => refusals)),
    meanSeconds: meanOrNull(scores.map(({ seconds }) => seconds)),
    meanInputTokens: meanOrNull(scores.flatMap(({ usage }) => usage?.inputTokens ?? [])),
    meanOutputTokens: meanOrNull(scores.flatMap(({ usage }) => usage?.outputTokens ?? [])),
    costUsd: isPriced ? sum(costs) : null,
    meanCostUsd: isPriced ? mean(costs) : null,
    rateLimitSeconds: sum(scores.map(({ rateLimitSeconds }) => rateLimitSeconds)),
    errors: having("error"),
    failedTries: sum(entries.map(({ failedTries }) => failedTries)),
    pending: having("pending"),
    outcomes: entries.map(({ outcome }) => outcome),
  }
}

/** A broken submission's metrics only stand in while no submission has been graded. */
const metricsIn = (scores: ReadonlyArray<Score>): ReadonlyArray<Metric> => {
  const graded = scores.filter(({ isBroken }) => !isBroken)
  const named = (graded.length > 0 ? graded : scores).flatMap(({ metrics }) => metrics)
  return named.length === 0 && graded.length === 0
    ? [{ name: "score", value: 0, max: null, isSpeed: false }]
    : groups(named, ({ name }) => name).map((all) => ({
        ...all[0],
        max: fullMarks(all, scores[0]?.threshold),
      }))
}

const rowsOfTask = (entries: ReadonlyArray<Entry>): ReadonlyArray<Row> => {
  const metricsByHash = new Map(
    groups(
      entries.flatMap(({ score }) => score ?? []),
      ({ taskHash }) => taskHash,
    ).map((scores) => [scores[0].taskHash, metricsIn(scores)]),
  )
  const metricsOf = (score: Score | undefined) => metricsByHash.get(score?.taskHash ?? "") ?? []
  const poolOf = (score: Score | undefined) => [
    score?.taskHash,
    metricsOf(score).some(({ isSpeed }) => isSpeed) && score?.hardware,
  ]
  return groups(entries, ({ agent }) => agent).flatMap((own) => {
    // Attempts without a score are counted in the agent's first row.
    const first = own.find(({ score }) => score)?.score
    return groups(own, ({ score }) => poolOf(score ?? first)).map((pool) =>
      rowOf(pool, metricsOf(pool[0].score ?? first)),
    )
  })
}

export const differIn = (rows: ReadonlyArray<Row>, key: "taskHash" | "hardware"): boolean =>
  new Set(rows.flatMap((row) => row[key] ?? [])).size > 1

const notesOn = (rows: Arr.NonEmptyReadonlyArray<Row>): ReadonlyArray<string> => {
  const [{ task }] = rows
  const [unguarded, stale] = [sum(rows.map((row) => row.unguarded)), sum(rows.map((row) => row.stale))]
  return [
    differIn(rows, "taskHash") &&
      `${task} changed between attempts. Its versions are not pooled, and cannot be compared.`,
    differIn(rows, "hardware") &&
      `${task} measures speed, and ran on different hardware. Those runs are not pooled, and their speeds cannot be compared.`,
    stale > 0 &&
      `${task} has changed, so ${stale} of its scores are stale. \`eval-guard runs regrade RUN\` grades a run's work by the task as it is now.`,
    unguarded > 0 && `In ${unguarded} of the attempts at ${task}, files changed outside the guard.`,
  ].filter((note) => note !== false)
}

export const of = (plan: string, entries: ReadonlyArray<Entry>): BatchSummary => {
  const rows = groups(entries, ({ task }) => task).flatMap(rowsOfTask)
  const unranked = Arr.dedupe(rows.filter(hasNoPass).map(({ task }) => task))
  const models = new Map(
    entries.flatMap(({ agent, model }) => (model === undefined ? [] : [[agent, model] as const])),
  )
  const pending = entries.filter(({ outcome, damage }) => outcome.status === "pending" && !damage).length
  const notes = [
    ...(pending > 0
      ? [
          `The batch has not finished: ${pending} of its ${entries.length} attempts are still missing from the figures.`,
        ]
      : []),
    ...(unranked.length > 0
      ? [`The ranking leaves out the tasks that have no pass: ${unranked.join(", ")}.`]
      : []),
    ...groups(rows, ({ task }) => task).flatMap(notesOn),
    ...entries.flatMap(({ damage }) =>
      damage ? `An attempt is left out, and shown as pending. ${damage}` : [],
    ),
  ]
  return { formatVersion: 1, plan, ...rank(rows, models), rows, notes }
}
