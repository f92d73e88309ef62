/** This module decodes the `[arena]` table of `task.toml`, and lists the games that follow from it. */
import { expecting } from "@eval-guard/base/Decoding"
import { InnerPath } from "@eval-guard/tasks/Task"
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"

const atLeast = (least: number) =>
  expecting(`a whole number from ${least}`, Schema.Int.pipe(Schema.greaterThanOrEqualTo(least)))

const Mode = Schema.Struct({
  players: atLeast(2),
  maps: atLeast(1),
  /** The submission takes this many seats on each map, evenly spread. By default it takes each in turn. */
  seats: Schema.optionalWith(atLeast(1), { exact: true }),
})
const Schedule = Schema.NonEmptyArray(Mode)

/** Paths are relative to the kit. */
export const Options = Schema.Struct({
  submission: InnerPath,
  baseline: InnerPath,
  /** These files are compiled with every bot. */
  common: Schema.optionalWith(Schema.Array(InnerPath), { exact: true }),
  bot_memory_mb: atLeast(16),
  schedule: Schedule,
  full_schedule: Schedule,
})
export type Options = typeof Options.Type

/** The submission has one seat, and a baseline has each of the others. */
export interface Fixture {
  readonly players: number
  readonly seat: number
  readonly seed: number
  /** This second seed decides the chance events that a bot must not be able to work out from the map. */
  readonly secret: number
}

const derive = (...parts: ReadonlyArray<string | number>): number =>
  createHash("sha256").update(parts.join(" ")).digest().readUInt32BE() >>> 1

export const fixturesOf = (schedule: typeof Schedule.Type, seed: number): ReadonlyArray<Fixture> =>
  schedule.flatMap(({ players, maps, seats: wanted = players }) => {
    const seats = Math.min(wanted, players)
    return Arr.makeBy(maps * seats, (game) => {
      const map = Math.floor(game / seats)
      return {
        players,
        seat: (map + Math.floor(((game % seats) * players) / seats)) % players,
        seed: derive("map", seed, players, map),
        secret: derive("secret", seed, players, map),
      }
    })
  })
