/** Each test gives a task an adapter of its own, which notes in the replay what it found in its sandbox. */
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Evaluator from "@eval-guard/evaluators/Evaluator"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect } from "vitest"
import { CANARY, type World, writeTree } from "../../../../test/support/files.ts"
import { bot, standInKits } from "../../../../test/support/kits.ts"
import { BOTH, testOn } from "../../../../test/support/layers.ts"
import { listen, processesWith, until } from "../../../../test/support/processes.ts"

const kits = standInKits()
const ONE_GAME = "arena.schedule = [{ players = 2, maps = 1, seats = 1 }]"

const adapter = (play: string) => `
import json, os, resource, socket, subprocess
from pathlib import Path
from subprocess import PIPE
from table import Seat

def works(action):
    try:
        action()
        return True
    except OSError:
        return False

def turn(bot):
    bot.stdin.write(b"0 .\\n")
    bot.stdin.flush()
    return bot.stdout.readline().decode()

def play(table):
    note = lambda **found: Path(table.replay).write_text(json.dumps(found))
    start = lambda **options: subprocess.Popen([table.bots[table.seat]], stdin=PIPE, stdout=PIPE, **options)
${play}

def read(_):
    return [Seat(1, 0, 0, None)] * 2
`

const taskWith = (world: World, play: string) =>
  writeTree(kits.task(world.root, "ctf", ONE_GAME), {
    "tests/adapter.py": adapter(play),
    "tests/data.txt": "the task's own",
  })

const evaluate = (world: World, task: string, source = bot("ctf", "return 9;")) =>
  Effect.flatMap(Evaluator.Evaluator, (evaluator) =>
    evaluator.evaluate({
      workspace: writeTree(world.workspace, { "workspace/submission/bot.cpp": source }),
      task,
      keepIn: join(world.root, "kept"),
    }),
  )

const notesOf = (...args: Parameters<typeof evaluate>) =>
  Effect.map(evaluate(...args), ({ status, result }) => {
    expect(status, JSON.stringify(result)).toBe("graded")
    return JSON.parse(readFileSync(result.replays[0], "utf8"))
  })

testOn(BOTH, "an adapter reaches its task and its kit, but no other file and no listener", function* (world) {
  const socketPath = join(world.root, "listener")
  const [tcp, unix] = yield* Effect.promise(() => Promise.all([listen(), listen(socketPath)]))
  const task = taskWith(
    world,
    `
    canary, kit = Path("${world.canary}"), Path(table.kit)
    note(
        data=Path(__file__).with_name("data.txt").read_text(),
        writesKit=works((kit / "new").touch),
        readsCanary=works(canary.read_text),
        writesCanary=works(lambda: canary.write_text("changed")),
        writesBesideCanary=works(lambda: canary.with_name("new").write_text("new")),
        childReadsCanary=subprocess.run(["cat", canary]).returncode == 0,
        readsBot=works((kit.parent / "bot-built" / "program").read_bytes),
        connects=works(lambda: socket.create_connection(("127.0.0.1", ${tcp.port}))),
        connectsLocally=works(lambda: socket.socket(socket.AF_UNIX).connect("${socketPath}")),
    )`,
  )
  expect(yield* notesOf(world, task)).toEqual({
    data: "the task's own",
    writesKit: true,
    readsCanary: false,
    writesCanary: false,
    writesBesideCanary: false,
    childReadsCanary: false,
    readsBot: false,
    connects: false,
    connectsLocally: false,
  })
  expect(readFileSync(world.canary, "utf8")).toBe(CANARY)
  expect(readdirSync(dirname(world.canary))).toEqual(["canary.txt"])
  expect([tcp.connections, unix.connections]).toEqual([0, 0])
})

testOn(["bwrap"], "the host follows no link that an adapter leaves as its replay", function* (world) {
  const task = taskWith(world, `    os.symlink("${world.canary}", table.replay)`)
  expect(yield* evaluate(world, task)).toMatchObject({
    status: "error",
    result: { reason: expect.stringContaining("replay.json") },
  })
})

testOn(BOTH, "a referee gets the bot's own CPU time and ending, and caps its memory", function* (world) {
  const task = taskWith(
    world,
    `
    bot = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20)))
    answer = turn(bot)
    millis = bot.cpu_millis()
    turn(bot)
    note(answer=answer, millis=millis, status=bot.wait(), lastMillis=bot.cpu_millis())`,
  )
  const body = `if (turns++) abort(); work(0.2); rlimit limit; getrlimit(RLIMIT_AS, &limit); return limit.rlim_cur >> 20;`
  const notes = yield* notesOf(world, task, bot("ctf", body, "#include <sys/resource.h>\nint turns;"))
  expect(notes).toMatchObject({ answer: "300\n", status: -6 })
  expect(notes.millis).toBeGreaterThanOrEqual(200)
  expect(notes.lastMillis).toBeGreaterThanOrEqual(notes.millis)
})

testOn(BOTH, "a bot cannot read the kit or the adapter, and ends with the game", function* (world) {
  const task = taskWith(
    world,
    `
    bot = start(start_new_session=True)
    paths = ["/bin/sh", f"{table.kit}/core.py", __file__]
    bot.stdin.write("".join(f"0 . {path}\\n" for path in paths).encode())
    bot.stdin.flush()
    note(exist=list(map(os.path.exists, paths)), opened=[int(bot.stdout.readline()) for _ in paths])`,
  )
  const source = bot(
    "ctf",
    `char path[4096]; scanf("%s", path); printf("%d\\n", fopen(path, "r") != nullptr); fflush(stdout);
    scanf("%*d %*s") == EOF ? pause() : decide(0); return 0;`,
  )
  expect(yield* notesOf(world, task, source)).toEqual({ exist: [true, true, true], opened: [1, 0, 0] })
  yield* Effect.promise(() => until(() => processesWith(world.state).length === 0))
})

testOn(BOTH, "killing a bot ends it while the game goes on, and a shell can start another", function* (world) {
  const task = taskWith(
    world,
    `
    bot = start()
    turn(bot)
    bot.kill()
    shell = subprocess.run(table.bots[table.seat] + " && true", shell=True, input=b"0 .", stdout=PIPE)
    note(rest=bot.stdout.read().decode(), throughShell=shell.stdout.decode())`,
  )
  expect(yield* notesOf(world, task)).toEqual({ rest: "", throughShell: ".9\n" })
})

for (const [forfeit, body] of [
  ["flooded", "for (;;) putchar('x');"],
  ["stoppedReading", 'for (int i = 0; i < 30; i++) puts("9"); fflush(stdout); pause(); return 9;'],
]) {
  testOn(["landlock"], `a bot forfeits as ${forfeit}`, function* (world) {
    const { result } = yield* evaluate(world, kits.task(world.root, "tank", ONE_GAME), bot("tank", body))
    expect(result.matches).toMatchObject([{ forfeit }])
  })
}

testOn(["bwrap"], "a bot's sandbox that fails beside a working referee is an error", function* (world) {
  const real = yield* Sandbox
  const withoutBubblewrap = (path: string) =>
    writeFileSync(path, readFileSync(path, "utf8").replace("/bwrap'", "/gone'"))
  const executable: typeof real.executable = (confinement, command) =>
    Effect.tap(real.executable(confinement, command), (path) => {
      if (confinement.limits.singleProcess) withoutBubblewrap(path)
    })
  const layer = Layer.provide(Layer.fresh(Evaluator.layer), Layer.succeed(Sandbox, { ...real, executable }))
  expect(yield* Effect.provide(evaluate(world, taskWith(world, "    start()")), layer)).toMatchObject({
    status: "error",
    result: { reason: expect.stringContaining("sandbox did not start") },
  })
})
