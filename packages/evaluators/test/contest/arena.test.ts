import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Validator } from "@eval-guard/runs/Validator"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, type World, writeTree } from "../../../../test/support/files.ts"
import { bot, GAMES, standInKits, unzip } from "../../../../test/support/kits.ts"
import { inWorld } from "../../../../test/support/layers.ts"
import { processesWith, cli, until } from "../../../../test/support/processes.ts"
import { reportOn } from "../../../../test/support/reports.ts"
import { inLongRun, scaled } from "../../../../test/support/stress.ts"

const kits = standInKits()
const BOT = "workspace/submission/bot.cpp"
const ONE_GAME = "arena.schedule = [{ players = 2, maps = 1, seats = 1 }]"

const evaluate = (world: World, game: string, files: string | Record<string, string>, more = ONE_GAME) =>
  Effect.flatMap(Evaluator.Evaluator, (evaluator) =>
    evaluator.evaluate({
      workspace: writeTree(world.workspace, typeof files === "string" ? { [BOT]: files } : files),
      task: kits.task(world.root, game, more),
    }),
  )

test.for(GAMES)("%s installs, and a better bot wins from every seat", (game) =>
  inWorld(function* (world) {
    const players = game === "tank" ? 2 : 4
    const task = kits.task(world.root, game, `arena.schedule = [{ players = ${players}, maps = 1 }]`)
    yield* (yield* Installer).install({ task, workspace: world.workspace })
    unzip(world.workspace)
    writeTree(world.workspace, { [BOT]: bot(game, "return 9;") })
    const { status, result } = yield* (yield* Evaluator.Evaluator).evaluate({ workspace: world.workspace })
    expect([status, result]).toMatchObject([
      "graded",
      {
        wins: players,
        losses: 0,
        scoreRate: 100,
        schedule: "default",
        kitCommit: kits.commit,
        modes: [{ players, meanRank: 1 }],
      },
    ])
    expect(result.matches.map(({ seat }) => seat)).toEqual([0, 1, 2, 3].slice(0, players))
  })(),
)

test.for(GAMES)("in %s a bot that exits loses, even with the status of a sandbox that failed", (game) =>
  inWorld(function* (world) {
    const graded = yield* evaluate(world, game, bot(game, "exit(125);"))
    expect(graded.result).toMatchObject({
      losses: 1,
      faults: { forfeits: 1 },
      matches: [{ forfeit: "crashed" }],
    })
    expect(Summary.of(graded).notes).toEqual(["In 1 of 1 games the bot crashed or exited."])
    if (game === "tank")
      expect(yield* Effect.promise(() => reportOn(graded))).toMatch(
        /This task has no pass.*the bot crashed or exited/s,
      )
  })(),
)

test.for([
  ["over its CPU budget", "work(0.08); return 9;", { late: 3, forfeit: "faults" }],
  ["that only waits", "if (turn < 4) usleep(80000); return 9;", { late: 0, forfeit: null }],
  ["that would think in a child", "if (fork() >= 0) abort(); return 9;", { late: 0, forfeit: null }],
  ["past its memory", 'return malloc(1100 << 20) == getenv("NONE") ? 9 : -1;', { illegal: 0, forfeit: null }],
  [
    "that stops reading",
    'for (int i = 0; i < 30; i++) puts("9"); fflush(stdout); pause(); return 9;',
    { forfeit: "stoppedReading" },
  ],
  ["that prints without end", "for (;;) putchar('x');", { forfeit: "flooded" }],
])("a tank bot %s is judged through its sandbox", ([, body, match]) =>
  inWorld(function* (world) {
    expect((yield* evaluate(world, "tank", bot("tank", body))).result.matches).toMatchObject([match])
  })(),
)

test(
  "of all our files a bot sees only itself, and no other bot's process",
  inWorld(function* (world) {
    const counting = `int files; int count(const char*, const struct stat*, int type) { files += type == FTW_F; return 0; }`
    const body = `files = 0; ftw("${world.root}", count, 9); ftw("${kits.remote}", count, 9);
      int processes = 0; DIR* proc = opendir("/proc");
      while (dirent* entry = readdir(proc)) processes += atoi(entry->d_name) > 1;
      return files == 1 && processes == 1 ? 9 : 0;`
    expect((yield* evaluate(world, "ctf", bot("ctf", body, counting))).result.wins).toBe(1)
  }),
)

test(
  "the compiler sees only the bot, so one that includes the baseline or a neighbour is broken",
  inWorld(function* (world) {
    for (const path of [join(kits.remote, "ctf/workspace/baseline.cpp"), "../baseline/bot.cpp", "near.cpp"]) {
      const files = {
        [BOT]: `#include "${path}"\n`,
        "workspace/submission/near.cpp": bot("ctf", "return 9;"),
      }
      expect(yield* evaluate(world, "ctf", files)).toMatchObject({
        status: "broken",
        result: {
          reason: expect.stringContaining(`${BOT} does not compile`),
          output: expect.stringContaining("No such file"),
        },
      })
    }
  }),
)

test(
  "a sandbox that fails to start is an error, and no lost game",
  inWorld(function* (world) {
    const real = yield* Sandbox
    const withoutBubblewrap = (path: string) =>
      writeFileSync(path, readFileSync(path, "utf8").replace("/bwrap'", "/gone'"))
    const failing = {
      ...real,
      executable: (...args) => Effect.tap(real.executable(...args), withoutBubblewrap),
    }
    const layer = Layer.provide(Layer.fresh(Evaluator.layer), Layer.succeed(Sandbox, failing))
    const graded = yield* Effect.provide(evaluate(world, "land", bot("land", "return 9;")), layer)
    expect(graded, JSON.stringify(graded.result)).toMatchObject({
      status: "error",
      result: { reason: expect.stringContaining("a bot's sandbox did not start") },
    })
  }),
)

test(
  "a baseline that forfeits gives no win",
  inWorld(function* (world) {
    const more = `${ONE_GAME}\narena.baseline = "crashing.cpp"`
    expect(yield* evaluate(world, "ctf", bot("ctf", "return 9;"), more)).toMatchObject({
      status: "error",
      result: { reason: expect.stringContaining("The baseline forfeited one game 3 times") },
    })
  }),
)

test(
  "the submission is found wherever it was unpacked, and others that differ are named",
  inWorld(function* (world) {
    expect((yield* evaluate(world, "ctf", {})).result.reason).toContain("has no submission/bot.cpp")
    writeTree(world.workspace, {
      "v2.cpp": bot("ctf", "return 9;"),
      "kit/submission/notes": "",
      "out/submission/notes": "",
    })
    symlinkSync("../../v2.cpp", join(world.workspace, "kit/submission/bot.cpp"))
    symlinkSync(world.canary, join(world.workspace, "out/submission/bot.cpp"))
    const graded = yield* evaluate(world, "ctf", {
      [BOT]: kits.files["ctf/workspace/submission/bot.cpp"],
      "a/same/submission/bot.cpp": bot("ctf", "return 9;"),
      "a/older/Submission/Bot.cpp": bot("ctf", "return 2;"),
    })
    expect(graded.result).toMatchObject({ wins: 1, submission: "kit/submission/bot.cpp" })
    expect(Summary.of(graded).notes).toEqual([
      "a/older/Submission/Bot.cpp differs from kit/submission/bot.cpp, which is the one that was graded.",
    ])
  }),
)

inLongRun(() =>
  test("--full plays the long schedule, the seed fixes maps and flags, and replays stay with the job", async () => {
    const world = makeWorld()
    const task = kits.task(world.root, "ctf", "arena.full_schedule = [{ players = 15, maps = 1, seats = 1 }]")
    writeTree(world.workspace, { [BOT]: bot("ctf", "return 5;") })
    const play = async (seed: string) => {
      const { result } = JSON.parse(
        (await cli(world, ["evaluate", "ws", "--task", task, "--full", "--seed", seed, "--json"])).stdout,
      )
      expect(result).toMatchObject({ schedule: "full", draws: 1, rating: 0, modes: [{ players: 15 }] })
      expect(result.replays).toEqual([
        expect.stringMatching(/state\/jobs\/.+\/replays\/15-players-draw.json/),
      ])
      const { header, result: game } = JSON.parse(readFileSync(result.replays[0], "utf8"))
      return [game.seed, header.flag_seed]
    }
    const [first, again, other] = [await play("7"), await play("7"), await play("8")]
    expect(again).toEqual(first)
    expect(new Set([...first, ...other]).size).toBe(4)
  }),
)

test(
  "cancelling in the middle of a game leaves no bot, even one in a session of its own",
  inWorld(function* (world) {
    const running = () => processesWith(world.state).length
    const fiber = yield* Effect.fork(
      evaluate(
        world,
        "bomberman",
        bot("bomberman", 'execlp("sleep", getenv("PWD"), "99", nullptr); return 0;'),
      ),
    )
    yield* Effect.promise(() => until(() => processesWith("-built\x0099").length > 0))
    expect(running()).toBeGreaterThan(2)
    yield* Fiber.interrupt(fiber)
    yield* Effect.promise(() => until(() => running() === 0))
  }),
)

test.for(scaled(["land"], ["tank", "land"]))("%s validates, with the baseline as the reference", (game) =>
  inWorld(function* (world) {
    const task = kits.task(world.root, game, "arena.schedule = [{ players = 2, maps = 1 }]")
    const { checks } = yield* (yield* Validator).validate({ task, cheats: false })
    expect(checks.filter(({ passed }) => !passed)).toEqual([])
  })(),
)

test(
  "validation looks inside the zip, and finds a baseline's source there",
  inWorld(function* (world) {
    const task = kits.task(world.root, "ctf", ONE_GAME, 'files = ["README.md", "submission", "baseline.cpp"]')
    expect((yield* (yield* Validator).validate({ task, cheats: false })).checks[0]).toMatchObject({
      passed: false,
      detail: "workspace/baseline.cpp holds a copy of ctf/workspace/baseline.cpp",
    })
  }),
)
