/** The `arena` kind: one bot against a kit's baseline, under the kit's referee. The task's adapter knows the game. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import { statSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, join } from "node:path"
import { Broken, CannotGrade, type Grading, type Definition, percentage } from "../../Kind.ts"
import { findEntry } from "../contest/entry.ts"
import { say as contest } from "../contest/phrases.ts"
import { blameKit, compile, tools } from "../contest/programs.ts"
import { say } from "./phrases.ts"
import { ADAPTER, type Played, startReferee } from "./referee.ts"
import { fixturesOf, Options } from "./schedule.ts"
import { type Match, matchOf, outcomeOf, Score, score, summarize } from "./score.ts"

const ATTEMPTS = 3
const MAX_REPLAYS = 6

const copy = (from: string, folder: string, name: string): Effect.Effect<string, Storage.StorageError> =>
  Effect.zipRight(
    Storage.makeFolder(folder),
    Storage.attempt("copy", from, () => fs.copyFile(from, join(folder, name)).then(() => join(folder, name))),
  )

const buildBot = (
  { options, scratch, isolation }: Grading<Options>,
  kitFolder: string,
  source: string,
  what: Text,
  role: string,
) =>
  Effect.gen(function* () {
    const folder = join(scratch, role)
    yield* copy(source, folder, "bot.cpp")
    for (const name of options.common ?? []) yield* copy(join(kitFolder, name), folder, basename(name))
    return yield* compile(isolation, folder, what)
  })

/** The baseline is sound, so a game that it forfeits says nothing of the submission, and is played again. */
const untilFair = <E>(game: Effect.Effect<Played, E>): Effect.Effect<Played, E | CannotGrade> =>
  Effect.gen(function* () {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const played = yield* game
      if (played.baselines.every(({ forfeit }) => forfeit === null)) return played
      yield* Progress.log("A baseline forfeited, so the game does not count.")
    }
    return yield* new CannotGrade({
      reason: say.baselineForfeits({ times: ATTEMPTS }),
    })
  })

const grade = (grading: Grading<Options>) =>
  Effect.gen(function* () {
    const { options, seed, full, keepIn } = grading
    const { kit, path, particulars } = yield* findEntry(grading, options.submission)
    if (!statSync(path).isFile())
      return yield* new Broken({ reason: say.notFile({ path: particulars.submission }) })

    yield* Progress.step(say.building)
    const programs = yield* Effect.all(
      {
        submission: buildBot(grading, kit.folder, path, particulars.submission, "bot"),
        baseline: blameKit(
          buildBot(grading, kit.folder, join(kit.folder, options.baseline), contest.theBaseline, "baseline"),
        ),
      },
      { concurrency: 2 },
    )
    const play = yield* startReferee(grading, kit.folder, programs)

    // The games are played one at a time, since most referees measure turns by the wall clock.
    const fixtures = fixturesOf(full ? options.full_schedule : options.schedule, seed)
    yield* Progress.step(say.playing({ count: fixtures.length }))
    const matches: Array<Match> = []
    const replays = new Map<string, string>()
    for (const fixture of fixtures) {
      const played = yield* untilFair(play(fixture))
      const match = matchOf(fixture, played)
      const sort = `${match.players}-players-${match.forfeit === null ? outcomeOf(match) : "forfeit"}`
      if (keepIn !== undefined && !replays.has(sort) && replays.size < MAX_REPLAYS) {
        const kept = join(keepIn, "replays", `${sort}.json`)
        yield* Storage.replace(kept, yield* played.replay)
        replays.set(sort, kept)
      }
      yield* Progress.advance((100 * matches.push(match)) / fixtures.length)
    }
    return score(matches, particulars, [...replays.values()])
  })

export const arena: Definition<Options, Options, Score, Score> = {
  name: "arena",
  Options,
  Score,
  tools,
  files: [ADAPTER],
  // The kits' own tools pile up files in these folders, and grading needs none of them.
  skip: (path) => /(^|\/)(\.git|\.build|replays|history)$/.test(path),
  grade,
  // The reference is the baseline itself, so it passes by playing even with itself.
  passes: ({ faults, scoreRateInterval: { low, high } }) => faults.forfeits === 0 && low <= 50 && high >= 50,
  unfitBecause: ({ faults }) =>
    faults.late > 0 ? `it is so busy that the baseline was late ${faults.late} times` : undefined,
  isContest: true,
  // Bots play against a clock.
  isTimed: () => true,
  metrics: ({ scoreRate }) => [percentage("scoreRate", scoreRate)],
  summarize,
}
