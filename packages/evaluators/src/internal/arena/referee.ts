/**
 * Has the kit's own referee play one game. The referee and the task's adapter share a sandbox, and each bot has
 * another. Only our `bot_server.py` runs on the host, where it starts them all.
 */
import * as Decoding from "@eval-guard/base/Decoding"
import { runOnHost } from "@eval-guard/base/HostCommand"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Materials } from "@eval-guard/tasks/Materials"
import * as Arr from "effect/Array"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { CannotGrade, type Grading } from "../../Kind.ts"
import type { Built } from "../contest/programs.ts"
import { MEBIBYTE } from "../isolation.ts"
import { SCRIPTS } from "../scripts.ts"
import { say } from "./phrases.ts"
import type { Fixture, Options } from "./schedule.ts"

export const ADAPTER = "tests/adapter.py"

const PYTHON_FLAGS = ["-BEs", "-Xutf8"]
const MAX_REPLAY_BYTES = 256 * MEBIBYTE

export const Seat = Schema.Struct({
  /** The rank is 1 plus the number of bots that did better. */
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
  /** This reads the game's replay, and must run before the next game replaces that. */
  readonly replay: Effect.Effect<Uint8Array, Storage.StorageError>
}

/** A sandbox shows the interpreters on the PATH by itself, but the user may have named one that is elsewhere. */
const filesOf = ({ executable, version }: NonNullable<Materials["refereePython"]>): ReadonlyArray<string> => {
  const libraries = join(dirname(dirname(executable)), "lib")
  const isInstalledThere = existsSync(join(libraries, `python${version.split(".", 2).join(".")}`))
  return isInstalledThere ? [executable, libraries] : [executable]
}

export const startReferee = (
  { task, options, materials: { refereePython }, scratch, isolation }: Grading<Options>,
  kitFolder: string,
  programs: { readonly submission: Built; readonly baseline: Built },
) =>
  Effect.gen(function* () {
    if (refereePython === undefined) return yield* new CannotGrade({ reason: say.needsPython })
    const [kit, files, inputs] = [join(scratch, "kit"), join(scratch, "game"), join(scratch, "referee")]
    const [verdict, replay] = [join(files, "verdict.json"), join(files, "replay.json")]
    const taskCopy = join(inputs, "task")
    // The request holds the secret seed, and under Landlock a bot could read a command line.
    const requestFile = join(inputs, "request.json")
    // Referees build their tools inside the kit, so they get a copy that they can write.
    yield* Tree.copy(kitFolder, kit)
    yield* Tree.copy(join(SCRIPTS, "arena"), inputs, { skip: Tree.isBytecode })
    // The task is copied whole, since its adapter may read any of its files.
    for (const folder of task.folders) yield* Tree.copy(folder, taskCopy, { skip: Tree.isIncidental })
    yield* Storage.makeFolder(files)

    const python = [refereePython.executable, ...PYTHON_FLAGS]
    const libraryPath = process.env["LD_LIBRARY_PATH"]
    const referee = yield* isolation.executable({
      argv: [...python, join(inputs, "play_game.py"), requestFile],
      cwd: kit,
      env: libraryPath === undefined ? {} : { LD_LIBRARY_PATH: libraryPath },
      readOnly: [inputs, ...filesOf(refereePython)],
      writable: [kit, files],
    })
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
        const request = { adapter: join(taskCopy, ADAPTER), verdict, kit, players, seat, seed, secret, replay }
        yield* Storage.show(requestFile, JSON.stringify(request))
        const { succeeded, lines } = yield* runOnHost({
          argv: [...python, join(SCRIPTS, "arena", "bot_server.py"), referee, ...bots],
          env: Struct.pick(process.env, "PATH", "LD_LIBRARY_PATH"),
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

        // The referee could leave a link to a file that only the host can read, so no link is followed.
        const seats = yield* Effect.mapError(
          Decoding.check(Verdict, yield* Storage.readText(verdict, { maxBytes: MEBIBYTE, followLink: false })),
          (problem) => failure(say.invalidVerdict({ problem })),
        )
        const own = seats[seat]
        if (own === undefined || seats.length !== players)
          return yield* failure(say.seatCount({ count: seats.length }))
        return {
          own,
          baselines: seats.toSpliced(seat, 1),
          replay: Storage.readBytes(replay, { maxBytes: MAX_REPLAY_BYTES, followLink: false }),
        }
      })
  })
