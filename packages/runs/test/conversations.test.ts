import { Guard } from "@eval-guard/core/Guard"
import type { GuardedSession } from "@eval-guard/core/GuardedSession"
import * as Workspaces from "@eval-guard/core/Workspaces"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import type { World } from "../../../test/support/files.ts"
import { BOTH, inWorld, testOn } from "../../../test/support/layers.ts"
import { start, until } from "../../../test/support/processes.ts"
import { killSandbox } from "../../../test/support/sandboxes.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { workOf } from "../src/internal/conversations.ts"

const install = (world: World) =>
  Effect.flatMap(Installer, (installer) =>
    installer.install({ task: toyTask(world), workspace: world.workspace }),
  )

const converse = (
  { workspace }: World,
  body: (session: GuardedSession) => Effect.fn.Return<void, unknown, unknown>,
) =>
  Effect.gen(function* () {
    const session = yield* (yield* Guard).open({ workspace, id: "one" })
    yield* session.message("user")
    yield* body(session)
  }).pipe(Effect.scoped)

const worked = ({ workspace }: World) =>
  Effect.flatMap(Workspaces.visitors(workspace), (visitors) => workOf(visitors, workspace, () => false))

const appears = (world: World, name: string) =>
  Effect.promise(() => until(() => existsSync(join(world.workspace, name))))

testOn(
  BOTH,
  "a job's writes and time count after the last event, and an edit between two commands does not",
  function* (world) {
    yield* install(world)
    yield* converse(world, function* (session) {
      yield* session.writeFile("a/b", "by a tool")
      yield* session.run(["sh", "-c", "(sleep 0.4; touch late) >/dev/null 2>&1 &"])
      yield* appears(world, "late")
    })
    const { work } = yield* worked(world)
    expect([work.guarded, work.timeUsedSeconds >= 0.4]).toEqual([true, true])

    yield* converse(world, function* (session) {
      yield* Effect.sleep(200)
      writeFileSync(join(world.workspace, "answer"), "42")
      yield* Effect.sleep(200)
      yield* session.run(["true"])
    })
    expect((yield* worked(world)).work.guarded).toBe(false)
  },
)

test(
  "a process that the agent left running does not vouch for an edit after its turn",
  inWorld(function* (world) {
    yield* install(world)
    yield* converse(world, function* (session) {
      yield* session.spawn(["sleep", "600"])
      yield* session.endTurn
      yield* Effect.sleep(50)
      expect((yield* worked(world)).work.guarded).toBe(true)
      writeFileSync(join(world.workspace, "answer"), "42")
      expect((yield* worked(world)).work.guarded).toBe(false)
    })
  }),
)

test(
  "work after the timeline is full is still guarded and timed",
  inWorld(function* (world) {
    yield* install(world)
    yield* converse(world, function* (session) {
      const model = "\u0001".repeat(2000)
      for (let count = 0; count < 1500; count++)
        yield* session.reportUsage({ model, inputTokens: 0, outputTokens: 0 })
      yield* session.run(["sh", "-c", "sleep 0.3; echo 42 > answer"])
    })
    const { work, timeline } = yield* worked(world)
    const secondsOnRecord =
      (Date.parse(timeline.findLast(({ type }) => type === "usage").time) - Date.parse(timeline[0].time)) /
      1000
    expect(timeline.filter(({ type }) => type === "command")).toEqual([])
    expect([work.guarded, work.timeUsedSeconds - secondsOnRecord > 0.29]).toEqual([true, true])
  }),
)

test(
  "the start and the end of each output are kept, whatever the caller takes of it",
  inWorld(function* (world) {
    yield* install(world)
    yield* converse(world, function* (session) {
      yield* session.run(["sh", "-c", "seq 100000; echo oops >&2"], { maxOutputBytes: 0 })
      yield* session.transcribe({ role: "assistant", text: `first${"x".repeat(20_000)}last` })
    })
    const { timeline, transcript } = yield* worked(world)
    expect(timeline.at(-1)).toMatchObject({
      stdout: expect.stringMatching(/^1\n2\n.*\n\[580703 bytes dropped]\n.*\n100000\n$/s),
      stderr: "oops\n",
    })
    expect(transcript).toMatchObject([
      { text: expect.stringMatching(/^firstx+\n\[3625 bytes dropped]\nx+last$/) },
    ])
  }),
)

testOn(BOTH, "a sandbox that is killed from outside is a fault until the next message", function* (world) {
  yield* install(world)
  for (const part of ["supervisor", "first process"] as const) {
    yield* converse(world, function* (session) {
      const running = yield* Effect.fork(session.run(["sh", "-c", 'touch "$0"; sleep 600', part]))
      yield* appears(world, part)
      killSandbox(world, part)
      yield* running
    })
    expect((yield* worked(world)).fault.reason.text).toContain("ended from outside")
  }
  yield* converse(world, function* () {})
  expect((yield* worked(world)).fault).toBe(undefined)
})

testOn(BOTH, "a turn does not end before it is known whether its sandbox is dying", function* (world) {
  yield* install(world)
  yield* converse(world, function* (session) {
    const wrapped = session.wrap(["true"], { asAgent: { keepOutput: true } })
    yield* Effect.promise(() => start(wrapped, { cwd: world.workspace }).finished)
    // Like a first process that is slow to die, a stopped one does nothing, and keeps its supervisor's channel open.
    killSandbox(world, "first process", "SIGSTOP")
    const ending = yield* Effect.fork(session.endTurn)
    yield* Effect.sleep(200)
    killSandbox(world, "first process")
    yield* ending
  })
  expect((yield* worked(world)).fault?.reason.text).toContain("ended from outside")
})

testOn(BOTH, "an agent cannot make its sandbox look lost", function* (world) {
  yield* install(world)
  yield* converse(world, function* (session) {
    yield* session.run([
      "sh",
      "-c",
      "echo kept > $TMPDIR/note; prlimit --pid $PPID --nofile=0:0; kill -9 $PPID; kill -9 0",
    ])
    yield* session.run(["sh", "-c", "cat $TMPDIR/note > answer"])
    expect(readFileSync(join(world.workspace, "answer"), "utf8")).toBe("kept\n")
    yield* session.run(["chmod", "0", "."])
  })
  yield* Effect.ignore(converse(world, function* () {}))
  expect((yield* worked(world)).fault).toBe(undefined)
})
