import * as Effect from "effect/Effect"
import { closeSync, mkdirSync, openSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect } from "vitest"
import { BOTH, testOn } from "../support/layers.ts"
import { atTerminal, processesWith, start, until } from "../support/processes.ts"
import { openSession, uniqueSleep } from "./support.ts"

testOn(
  BOTH,
  "a wrapped command waits for the sandbox, and forwards input, directory, descriptors and status",
  function* (world) {
    const { wrap } = yield* openSession(world)
    const cwd = join(world.workspace, "sub")
    mkdirSync(cwd)
    const argv = wrap(["bash", "-c", 'cat; pwd; echo "$GIVEN/$HOSTS_OWN"; echo seven >&7; exit 9'], {
      env: { GIVEN: "a=b" },
      descriptors: [7],
    })
    const stdio = ["pipe", "pipe", "pipe", "ignore", "ignore", "ignore", "ignore", "pipe"] as const
    const { child, finished } = start(argv, {
      cwd,
      input: "in\n",
      env: { HOSTS_OWN: "x" },
      stdio: [...stdio],
    })
    let seven = ""
    child.stdio[7].on("data", (text) => (seven += text))
    expect(yield* Effect.promise(() => finished)).toMatchObject({ status: 9, stdout: `in\n${cwd}\na=b/\n` })
    expect(seven).toBe("seven\n")
  },
)

testOn(
  BOTH,
  "a descriptor of an outside folder is never forwarded, and one of a file only on request",
  function* (world) {
    const { wrap } = yield* openSession(world)
    const [folder, file] = [openSync(dirname(world.canary), "r"), openSync(world.canary, "r")]
    const { finished } = start(
      wrap(["cat", "/proc/self/fd/3/canary.txt", "/proc/self/fd/4"], { descriptors: [3] }),
      {
        cwd: world.workspace,
        stdio: ["pipe", "pipe", "pipe", folder, file],
      },
    )
    closeSync(folder)
    closeSync(file)
    expect(yield* Effect.promise(() => finished)).toMatchObject({ status: 1, stdout: "" })
  },
)

testOn(BOTH, "signals reach the command, and its death by a signal comes back", function* (world) {
  const { wrap } = yield* openSession(world)
  const script = "trap 'echo caught; kill -USR2 $$' TERM; echo ready; while :; do sleep 0.05; done"
  const { child, output, finished } = start(wrap(["bash", "-c", script]), { cwd: world.workspace })
  yield* Effect.promise(() => until(() => output.stdout.includes("ready")))
  child.kill("SIGTERM")
  expect(yield* Effect.promise(() => finished)).toMatchObject({
    signal: "SIGUSR2",
    stdout: "ready\ncaught\n",
  })
})

testOn(BOTH, "killing the wrapper takes the command with it", function* (world) {
  const { wrap } = yield* openSession(world)
  const sleep = uniqueSleep()
  const { child } = start(wrap(sleep), { cwd: world.workspace })
  yield* Effect.promise(() => until(() => processesWith(sleep[1]).length === 2))
  child.kill("SIGKILL")
  yield* Effect.promise(() => until(() => processesWith(sleep[1]).length === 0))
})

testOn(BOTH, "a shell on a terminal has job control, Ctrl-C and resizing", function* (world) {
  const { wrap } = yield* openSession(world)
  const running = "sh -c 'echo run$((1+1))ning; exec sleep 600'\r"
  const steps = [
    { expect: "ready> " },
    { send: "stty size; tty\r" },
    { expect: "24 80" },
    { expect: "/dev/pts/" },
    { send: running },
    { expect: "run2ning" },
    { send: "\x1a" },
    { expect: "Stopped" },
    { send: "kill -9 %1\r" },
    { send: running },
    { expect: "run2ning" },
    { send: "\x03" },
    { expect: "ready> " },
    { send: "echo status=$?\r" },
    { expect: "status=130" },
    // Before its prompt, readline reads the size and writes it back, which would undo ours.
    { expect: "ready> " },
    { resize: [50, 132] },
    { send: 'until [ "$(stty size)" = "50 132" ]; do :; done; exit 4\r' },
  ]
  const argv = wrap(["bash", "--norc", "-i"], { env: { PS1: "ready> " } })
  const played = yield* Effect.promise(() => atTerminal(argv, steps, { cwd: world.workspace }))
  expect(played).toMatchObject({ status: 4, modesRestored: true })
  expect(played.screen).not.toContain("no job control")
})

testOn(BOTH, "in a pipeline the terminal keeps editing, and Ctrl-D ends the input", function* (world) {
  const { wrap } = yield* openSession(world)
  const argv = ["sh", "-c", '"$@" | tr a-z A-Z', "sh", ...wrap(["sh", "-c", "echo waiting >&2; cat"])]
  const steps = [{ expect: "waiting" }, { send: "hellp\x7fo\r\x04" }, { expect: "HELLO" }]
  expect(yield* Effect.promise(() => atTerminal(argv, steps, { cwd: world.workspace }))).toMatchObject({
    status: 0,
  })
})
