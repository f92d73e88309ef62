/** Ranks agents over all tasks, and compares each pair. The task is the unit of uncertainty. */
import { type Interval, mean, sum } from "@eval-guard/base/Statistics"
import * as Arr from "effect/Array"
import { corrected, differenceInterval, shareInterval, signFlipTest, tasksToTell } from "./inference.ts"

/** What counts here of a summary's row. */
interface Row {
  readonly task: string
  readonly agent: string
  readonly taskHash: string | null
  readonly attempts: number
  readonly passAtK: ReadonlyArray<{ readonly percent: number }>
  readonly stale: number
  readonly errors: number
  readonly costUsd: number | null
}

export interface Overall {
  readonly agent: string
  readonly model: string | null
  /** The mean over tasks of the share of attempts that passed. It is null while no task has a score. */
  readonly percent: number | null
  readonly interval: Interval | null
  /** The same with each error counted as a failure. */
  readonly percentWithErrors: number | null
  readonly tasks: number
  readonly errors: number
  /** The scores that count here although their task has changed since. */
  readonly stale: number
  /** Of all the attempts at those tasks. It is null unless each one's is known. */
  readonly costUsd: number | null
}

export interface Comparison {
  /** The first ranks higher. */
  readonly agents: readonly [string, string]
  /** In points, over the tasks at which both have a score. */
  readonly difference: number
  /** This and `p` are corrected for the number of pairs. It holds 0 whenever `p` is above 0.05. */
  readonly interval: Interval
  readonly p: number
  readonly tasks: number
  /** About how many tasks would tell the two apart, where these do not and there is a difference to find. */
  readonly tasksNeeded: number | null
}

export const ALPHA = 0.05

export const hasNoPass = ({ attempts, passAtK }: Row): boolean => attempts > 0 && passAtK.length === 0

const passesIn = ({ attempts, passAtK }: Row): number => (attempts * (passAtK[0]?.percent ?? 0)) / 100
const inPercent = ([low, high]: Interval): Interval => [100 * low, 100 * high]

/** Of a task that has changed, one version counts: the present one, if it has a score. */
const counted = (rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  const scored = rows.filter(({ attempts }) => attempts > 0)
  const version = (scored.find(({ stale }) => stale === 0) ?? scored[0])?.taskHash
  return rows.some(hasNoPass) ? [] : rows.filter(({ taskHash }) => taskHash === null || taskHash === version)
}

// The prefix keeps names such as "2" in their order, and "__proto__" a name.
const groupedBy = (rows: ReadonlyArray<Row>, key: "task" | "agent") =>
  Object.values(Arr.groupBy(rows, (row) => `:${row[key]}`))

const sharesOf = (rows: ReadonlyArray<Row>, triesOf: (row: Row) => number): ReadonlyMap<string, number> =>
  new Map(
    groupedBy(rows.filter(triesOf), "task").map((own) => [
      own[0].task,
      sum(own.map(passesIn)) / sum(own.map(triesOf)),
    ]),
  )

const standingOf = (rows: Arr.NonEmptyReadonlyArray<Row>, models: ReadonlyMap<string, string>) => {
  const [{ agent }] = rows
  const shares = sharesOf(rows, ({ attempts }) => attempts)
  const [values, withErrors] = [
    [...shares.values()],
    [...sharesOf(rows, ({ attempts, errors }) => attempts + errors).values()],
  ]
  const costs = rows.filter(({ attempts }) => attempts > 0).map(({ costUsd }) => costUsd)
  const overall: Overall = {
    agent,
    model: models.get(agent) ?? null,
    percent: values.length === 0 ? null : 100 * mean(values),
    interval: values.length === 0 ? null : inPercent(shareInterval(values)),
    percentWithErrors: withErrors.length === 0 ? null : 100 * mean(withErrors),
    tasks: values.length,
    errors: sum(rows.map(({ errors }) => errors)),
    stale: sum(rows.map(({ stale }) => stale)),
    costUsd: costs.length === 0 || costs.includes(null) ? null : sum(costs.map(Number)),
  }
  return { overall, shares }
}

/** The interval and the test are made in two ways, and where they disagree about 0 the exact test decides. */
const agreeing = ([low, high]: Interval, difference: number, p: number): Interval =>
  p > ALPHA
    ? [Math.min(low, 0), Math.max(high, 0)]
    : difference > 0
      ? [Math.max(low, 0), high]
      : [low, Math.min(high, 0)]

export const rank = (rows: ReadonlyArray<Row>, models: ReadonlyMap<string, string>) => {
  const standings = groupedBy(groupedBy(rows, "task").flatMap(counted), "agent")
    .map((own) => standingOf(own, models))
    .toSorted((a, b) => (b.overall.percent ?? -1) - (a.overall.percent ?? -1))
  const pairs = standings
    .flatMap((first, index) =>
      standings.slice(index + 1).map((second) => ({
        agents: [first.overall.agent, second.overall.agent] as const,
        differences: [...first.shares].flatMap(([task, share]) =>
          [second.shares.get(task) ?? []].flat().map((other) => share - other),
        ),
      })),
    )
    .filter(({ differences }) => differences.length > 0)
  const [chances, alpha] = [
    corrected(pairs.map(({ differences }) => signFlipTest(differences))),
    ALPHA / pairs.length,
  ]
  const comparisons = pairs.map(({ agents, differences }, index): Comparison => {
    const [difference, p = 1] = [100 * mean(differences), chances[index]]
    const interval = agreeing(inPercent(differenceInterval(differences, alpha)), difference, p)
    return {
      agents,
      difference,
      interval,
      p,
      tasks: differences.length,
      tasksNeeded: p > ALPHA ? tasksToTell(differences, alpha) : null,
    }
  })
  return { overall: standings.map(({ overall }) => overall), comparisons }
}
