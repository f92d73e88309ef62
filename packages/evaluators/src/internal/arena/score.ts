import type { Text } from "@eval-guard/base/Phrase"
import { mean, sum, wilson } from "@eval-guard/base/Statistics"
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import type { Summary } from "../../Layout.ts"
import { notesOn, Particulars, scheduleOf } from "../contest/entry.ts"
import { percent } from "../figures.ts"
import { say } from "./phrases.ts"
import type { Played } from "./referee.ts"
import { Seat } from "./referee.ts"
import type { Fixture } from "./schedule.ts"

export const Match = Schema.Struct({
  players: Schema.Int,
  seed: Schema.Int,
  seat: Schema.Int,
  /** The submission beat this percentage of the baselines. A tie counts half. */
  score: Schema.Number,
  ...Seat.fields,
  /** The baselines gave this many late and illegal replies in all. */
  baselineFaults: Schema.Int,
})
export type Match = typeof Match.Type

const Standing = Schema.Struct({
  scoreRate: Schema.Number,
  scoreRateInterval: Schema.Struct({ low: Schema.Number, high: Schema.Number }),
  /** The baseline is 0, and 400 points are odds of ten to one. */
  rating: Schema.Number,
  games: Schema.Int,
  wins: Schema.Int,
  draws: Schema.Int,
  losses: Schema.Int,
})
type Standing = typeof Standing.Type

export const Score = Schema.Struct({
  ...Standing.fields,
  faults: Schema.Struct({ late: Schema.Int, illegal: Schema.Int, forfeits: Schema.Int }),
  modes: Schema.Array(Schema.Struct({ players: Schema.Int, ...Standing.fields, meanRank: Schema.Number })),
  ...Particulars.fields,
  replays: Schema.Array(Schema.String),
  matches: Schema.Array(Match),
})
export type Score = typeof Score.Type

export const matchOf = (
  { players, seed, seat }: Fixture,
  { own, baselines }: Omit<Played, "replay">,
): Match => ({
  players,
  seed,
  seat,
  score: 50 + 50 * mean(baselines.map(({ rank }) => Math.sign(rank - own.rank))),
  ...own,
  baselineFaults: sum(baselines.map(({ late, illegal }) => late + illegal)),
})

export const outcomeOf = ({ score }: Match): "win" | "draw" | "loss" =>
  score > 50 ? "win" : score < 50 ? "loss" : "draw"

/** Games on one map tend to end alike, and then they tell as much as fewer games would. */
const effectiveGames = (matches: ReadonlyArray<Match>, share: number): number => {
  const maps = Object.values(Arr.groupBy(matches, ({ players, seed }) => `${players} ${seed}`))
  const variance = sum(
    maps.map((games) => (sum(games.map(({ score }) => score / 100 - share)) / matches.length) ** 2),
  )
  return variance === 0 ? matches.length : Math.min(matches.length, (share * (1 - share)) / variance)
}

const standingOf = (matches: ReadonlyArray<Match>): Standing => {
  const games = matches.length
  const points = sum(matches.map(({ score }) => score / 100))
  const [low, high] = wilson(points / games, effectiveGames(matches, points / games))
  const count = (outcome: string): number => matches.filter((match) => outcomeOf(match) === outcome).length
  return {
    scoreRate: (100 * points) / games,
    scoreRateInterval: { low: 100 * low, high: 100 * high },
    // One virtual draw keeps the rating finite.
    rating: 400 * Math.log10((points + 0.5) / (games - points + 0.5)),
    games,
    wins: count("win"),
    draws: count("draw"),
    losses: count("loss"),
  }
}

export const score = (
  matches: ReadonlyArray<Match>,
  particulars: Particulars,
  replays: ReadonlyArray<string>,
): Score => ({
  ...standingOf(matches),
  faults: {
    late: sum(matches.map(({ late }) => late)),
    illegal: sum(matches.map(({ illegal }) => illegal)),
    forfeits: matches.filter(({ forfeit }) => forfeit !== null).length,
  },
  modes: Object.values(Arr.groupBy(matches, ({ players }) => `${players}`)).map((games) => ({
    players: games[0].players,
    ...standingOf(games),
    meanRank: mean(games.map(({ rank }) => rank)),
  })),
  ...particulars,
  replays,
  matches,
})

const FORFEITS: Readonly<Record<NonNullable<Match["forfeit"]>, Text>> = {
  crashed: say.crashed,
  faults: say.putOut,
  flooded: say.flooded,
  stoppedReading: say.stoppedReading,
}

const interval = ({ scoreRateInterval: { low, high } }: Standing): string =>
  `${low.toFixed(0)}–${high.toFixed(0)}%`
const record = ({ wins, draws, losses }: Standing): string => `${wins}-${draws}-${losses}`
const signed = ({ rating }: Standing): string => `${rating >= 0.5 ? "+" : ""}${Math.round(rating)}`

export const summarize = (result: Score): Summary<Text> => {
  const { faults, matches, replays } = result
  const forfeits = Object.entries(FORFEITS).flatMap(([cause, words]) => {
    const games = matches.filter(({ forfeit }) => forfeit === cause).length
    return games === 0 ? [] : [say.forfeits({ games, total: matches.length, words })]
  })
  const baselineFaults = sum(matches.map((match) => match.baselineFaults))
  return {
    figures: [
      { label: say.scoreRate, value: `${percent(result.scoreRate)} (${interval(result)})` },
      { label: say.record, value: record(result) },
      { label: say.rating, value: signed(result) },
      { label: say.late, value: `${faults.late}` },
      { label: say.illegal, value: `${faults.illegal}` },
      scheduleOf(result),
    ],
    tables: [
      {
        title: say.againstBaseline,
        columns: [say.players, say.record, say.scoreRate, say.interval, say.rating, say.meanRank],
        charts: [[say.scoreRate]],
        rows: result.modes.map((mode) => [
          `${mode.players}`,
          record(mode),
          percent(mode.scoreRate),
          interval(mode),
          signed(mode),
          mode.meanRank.toFixed(2),
        ]),
      },
    ],
    notes: [
      ...forfeits,
      ...(baselineFaults > 0 ? [say.busyMachine({ count: baselineFaults })] : []),
      ...notesOn(result),
      ...replays.map((path) => say.replay({ path })),
    ],
  }
}
