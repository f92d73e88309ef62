/** Has the kit's own referee play one game. It runs on the host, and starts a sandbox for each bot. */
import * as Decoding from "@eval-guard/base/Decoding"
import { runOnHost } from "@eval-guard/base/HostCommand"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Arr from "effect/Array"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { join } from "node:path"
import { CannotGrade, type Grading } from "../../Kind.ts"
import type { Built } from "../contest/programs.ts"
import { MEBIBYTE } from "../isolation.ts"
import { SCRIPTS } from "../scripts.ts"
import { say } from "./phrases.ts"
import type { Fixture, Options } from "./schedule.ts"

export const ADAPTER = "tests/adapter.py"

export const Seat = Schema.Struct({
  /** 1, plus the number of bots that did better. */
  rank: Schema.Int,
  late: Schema.Int,
  illegal: Schema.Int,
  forfeit: Schema.NullOr(Schema.Literal("crashed", "faults", "flooded", "stoppedReading")),
})
export type Seat = typeof Seat.Type

const Verdict = Schema.parseJson(Schema.Array(Seat))

export interface Played {
  readonly own: Seat
  readonly baselines: ReadonlyArray<Seat>
  /** The next game replaces it. */
  readonly replay: string
}

export const startReferee = (
  { task, options, materials: { refereePython }, scratch, isolation }: Grading<Options>,
  kitFolder: string,
  programs: { readonly submission: Built; readonly baseline: Built },
) =>
  Effect.gen(function* () {
    if (refereePython === undefined) return yield* new CannotGrade({ reason: say.needsPython })
    // Referees build their tools inside the kit.
    const [kit, files] = [join(scratch, "kit"), join(scratch, "game")]
    yield* Tree.copy(kitFolder, kit)
    const [verdict, replay] = [join(files, "verdict.json"), join(files, "replay.json")]

    const confine = ({ folder, program }: Built) =>
      isolation.executable({
        // The dot tells `seating.py` that the sandbox has started, before any code of the bot has run.
        argv: ["sh", "-c", 'printf . && exec "$0"', program],
        cwd: folder,
        readOnly: [folder],
        limits: { singleProcess: true, memoryBytes: options.bot_memory_mb * MEBIBYTE },
      })
    const [submission, baseline] = [yield* confine(programs.submission), yield* confine(programs.baseline)]

    return ({
      players,
      seat,
      seed,
      secret,
    }: Fixture): Effect.Effect<Played, CannotGrade | Storage.StorageError> =>
      Effect.gen(function* () {
        const failure = (what: Phrase, lines: ReadonlyArray<string> = []): CannotGrade =>
          new CannotGrade({
            reason: say.inGame({ players, seed, what }),
            output: lines.join("\n"),
          })
        yield* Storage.remove(files)
        yield* Storage.makeFolder(files)
        const bots = Arr.makeBy(players, (other) => (other === seat ? submission : baseline))
        const request = {
          adapter: TaskFiles.locate(task, ADAPTER),
          verdict,
          kit,
          bots,
          seat,
          seed,
          secret,
          replay,
        }
        const { succeeded, lines } = yield* runOnHost({
          argv: [
            refereePython.executable,
            "-BEs",
            "-Xutf8",
            join(SCRIPTS, "arena", "play_game.py"),
            JSON.stringify(request),
          ],
          cwd: kit,
          // Referees read switches from the environment, so they get none of the user's.
          env: { ...Struct.pick(process.env, "PATH", "LD_LIBRARY_PATH"), TMPDIR: files },
        }).pipe(
          Effect.timeoutFail({
            duration: Duration.seconds(task.verifier.timeoutSeconds),
            onTimeout: () => failure(say.refereeHangs({ seconds: task.verifier.timeoutSeconds })),
          }),
        )
        if (!succeeded)
          return yield* failure(
            say.refereeStopped({ output: lines.at(-1)?.replace(/\.$/, "") ?? "-" }),
            lines,
          )

        const seats = yield* Effect.mapError(
          Decoding.check(Verdict, yield* Storage.readText(verdict, { maxBytes: MEBIBYTE })),
          (problem) => failure(say.invalidVerdict({ problem })),
        )
        const own = seats[seat]
        if (own === undefined || seats.length !== players)
          return yield* failure(say.seatCount({ count: seats.length }))
        return { own, baselines: seats.toSpliced(seat, 1), replay }
      })
  })
