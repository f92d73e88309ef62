import { Catalog } from "@eval-guard/tasks/Catalog"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import type { World } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cliArgv, environmentOf, processesWith, start, until } from "../../../test/support/processes.ts"
import { killSandbox } from "../../../test/support/sandboxes.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { shell } from "../src/Harness.ts"
import { drive } from "../src/internal/harness.ts"
import { harnessFault } from "../src/internal/harnessFault.ts"
import { work } from "../src/internal/work.ts"

const begun = (world: World) => until(() => existsSync(join(world.workspace, "begun")))

/** `meanwhile` gets the wrapper. Without it the command is not attached. */
const command = (world: World, script: string, meanwhile?: (started: ReturnType<typeof start>) => unknown) =>
  Effect.gen(function* () {
    const attach = (argv: ReadonlyArray<string>, cwd: string) =>
      Effect.promise(async () => {
        const started = start(argv, { cwd })
        await meanwhile(started)
        return (await started.finished).status ?? 137
      })
    return yield* work({
      task: yield* (yield* Catalog).find(toyTask(world)),
      agent: { kind: "command", argv: ["sh", "-c", script] },
      workspace: world.workspace,
      attach: meanwhile && attach,
    })
  })

const harness = (world: World, script: string, minutes?: number) =>
  Effect.gen(function* () {
    const workspace = join(world.root, `${Math.random()}`)
    yield* (yield* Installer).install({ task: toyTask(world), workspace })
    const logFile = join(world.root, "harness.log")
    return yield* drive({
      harness: shell(script, world.root),
      workspace,
      prompt: "",
      model: null,
      minutes,
      skip: () => false,
      logFile,
    })
  })

test.for(["exit 75", "exit 125", "kill -9 $$"])(
  "a command that ends with `%s` is graded, with its output",
  (ending) =>
    inWorld(function* (world) {
      for (const meanwhile of [undefined, () => {}]) {
        const { fault, timeline } = yield* command(world, `echo out; echo err >&2; ${ending}`, meanwhile)
        expect(fault).toBe(undefined)
        expect(timeline).toMatchObject([
          {},
          {},
          { type: "exit", stdout: "out\n", stderr: "err\n" },
          { type: "idle" },
        ])
      }
    })(),
)

test(
  "a flood of output reaches its reader whole, and the record keeps its start and its end",
  inWorld(function* (world) {
    let shown = ""
    const { timeline } = yield* command(
      world,
      "seq 300000",
      async ({ finished }) => (shown = (await finished).stdout),
    )
    const half = 256 * 1024
    expect(shown.length).toBe(1_988_895)
    expect(
      timeline[2].stdout === `${shown.slice(0, half)}\n[1464607 bytes dropped]\n${shown.slice(-half)}`,
    ).toBe(true)
  }),
)

test.for<[string, (world: World, started: ReturnType<typeof start>) => unknown]>([
  ["sandbox was ended", (world) => killSandbox(world, "first process")],
  ["output was killed", (_, { child }) => child.kill("SIGKILL")],
])("a command is not graded if its %s", ([reason, kill]) =>
  inWorld(function* (world) {
    const { fault } = yield* command(world, "touch begun; sleep 600", (started) =>
      begun(world).then(() => kill(world, started)),
    )
    expect(fault.reason.text).toContain(reason)
  })(),
)

test(
  "no process of a harness outlives the work, though it left the group and the environment",
  inWorld(function* (world) {
    const marker = `900.${process.pid}7`
    yield* harness(
      world,
      `env -i setsid sh -c ': > up; exec sleep ${marker}' >/dev/null 2>&1 & until [ -e up ]; do sleep 0.01; done`,
    )
    expect(processesWith(marker)).toEqual([])
  }),
)

test(
  "a fault that a harness has reported stands at the deadline, and one that it has withdrawn does not",
  inWorld(function* (world) {
    const report = 'echo "no credit." > "$EVAL_FAULT_FILE"'
    const [stuck, recovered] = yield* Effect.all(
      [harness(world, `${report}; sleep 600`, 0.03), harness(world, `${report}; rm "$EVAL_FAULT_FILE"`)],
      { concurrency: 2 },
    )
    expect([stuck.work.expired, stuck.fault.reason, recovered.fault]).toEqual([
      true,
      expect.stringContaining("no credit."),
      undefined,
    ])
  }),
)

test(
  "what a harness does through `exec` is guarded, and the status that it passes on is the agent's",
  inWorld(function* (world) {
    const exec = `EVAL_GUARD_HOME=${world.state} EVAL_GUARD_CACHE=${environmentOf(world).EVAL_GUARD_CACHE} ${cliArgv("exec").join(" ")}`
    const worked = yield* harness(world, `${exec} "$EVAL_WORKSPACE" -- sh -c 'echo 42 > answer; exit 75'`)
    expect(worked).toMatchObject({ exitStatus: 75, fault: undefined, work: { guarded: true } })
  }),
)

const acted = [{ type: "exit", code: 0, signal: null }]
test.for<[string, object, boolean]>([
  ["fails before anything", { exitStatus: 1 }, true],
  ["fails after an answer without a tool", { exitStatus: 1, transcript: [{ role: "assistant" }] }, false],
  ["fails after a refused tool", { exitStatus: 1, audit: { refusals: [{}], unlisted: 0 } }, false],
  ["fails after some work", { exitStatus: 1, timeline: acted }, false],
  ["gives 75 after some work", { exitStatus: 75, timeline: acted }, true],
  ["is killed from outside", { exitStatus: 137, timeline: acted }, true],
  ["is killed at the deadline", { exitStatus: 137, timeline: acted, expired: true }, false],
  ["answers the deadline with 75", { exitStatus: 75, timeline: acted, expired: true }, false],
])("whether it is an error when a harness %s", ([, ending, isError]) => {
  const quiet = {
    expired: false,
    guarded: true,
    reported: "",
    audit: { refusals: [], unlisted: 0 },
    timeline: [],
    transcript: [],
  }
  expect(harnessFault({ ...quiet, ...ending }) !== undefined).toBe(isError)
})
