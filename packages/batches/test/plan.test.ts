import * as Plan from "@eval-guard/batches/Plan"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { expect, test } from "vitest"
import { writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const GOOD = `# attempts and agents
tasks = [
  "tasks/toy/",
  "Neural-CPP",
]
attempts = 3

[agents.idle]
agent = "none"

[agents."v3.2 新"]
harness = """
node agent.js"""
model = "deepseek-chat"

[sources]
pip_proxy = " 127.0.0.1:7897 "
remote = "./clone"
`

const read = (world, text) => Plan.read(join(writeTree(world.root, { "plan.toml": text }), "plan.toml"))

test(
  "a plan is read as editors save it, with its paths taken from its own folder",
  inWorld(function* (world) {
    toyTask(world)
    for (const text of [
      GOOD,
      `\uFEFF${GOOD.replaceAll("\n", "\r\n")}`,
      Buffer.from(`\uFEFF${GOOD}`, "utf16le"),
    ]) {
      expect(yield* read(world, text)).toMatchObject({
        tasks: [{ id: "toy" }, { id: "neural-cpp" }],
        agents: [
          { name: "idle", isConfined: true },
          { name: "v3.2 新", model: "deepseek-chat", definition: "node agent.js" },
        ],
        attempts: 3,
        sources: { pipProxy: "http://127.0.0.1:7897", remote: join(world.root, "clone") },
      })
    }
  }),
)

test(
  "a mistake is refused with its line and key",
  inWorld(function* (world) {
    toyTask(world)
    toyTask(world, { "tests/test.sh": undefined }, "untested")
    for (const [from, to, expected] of [
      ["attempts = 3", "attemps = 3", "line 6: attemps is not a known key (known: tasks, attempts,"],
      [
        "attempts = 3",
        'attempts = "3"',
        'line 6: attempts: expected a whole number from 1 to 100000, got "3"',
      ],
      ["attempts = 3", "attempts = 99999", "line 6: attempts: a plan may hold 100000 in all"],
      ["attempts = 3", "attempts 3", "line 6: "],
      ["model =", "modle =", "line 14: agents.v3.2 新.modle is not a known key"],
      ['"none"', '"nobody"', 'line 9: agents.idle.agent: There is no agent "nobody"'],
      ['agent = "none"', 'agent = "none"\nharness = "x"', "line 8: agents.idle: give only one of"],
      ['agent = "none"', 'command = "make"', "line 9: agents.idle.command: expected a list"],
      ["[agents.idle]", "[agent.idle]", "line 8: agent is not a known key"],
      ["pip_proxy", "pipProxy", "line 17: sources.pipProxy is not a known key (known: remote, pip_index,"],
      ["Neural-CPP", "neural-ccp", 'line 2: tasks: There is no task or task folder "neural-ccp"'],
      ["Neural-CPP", "./tasks/toy", "line 2: tasks: two are called toy"],
      ["Neural-CPP", "tasks/untested", "it has no tests/test.sh"],
      [GOOD, "", "tasks: list them"],
      [GOOD, "#".repeat(70_000), "larger than 65536 bytes"],
    ]) {
      expect((yield* Effect.flip(read(world, GOOD.replace(from, to)))).message).toContain(expected)
    }
  }),
)
