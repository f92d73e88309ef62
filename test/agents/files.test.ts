/** Agent files, as people write and save them. */
import { Habits, isHabitOf } from "@eval-guard/core/Habits"
import * as Agents from "@eval-guard/runs/Agents"
import { fill } from "../../packages/runs/src/internal/agentFile.ts"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { expect, test } from "vitest"
import { tempFolder, writeTree } from "../support/files.ts"

const FILE = `command = ["sh", "{{folder}}/a.sh"]
include = ["a.sh"]
[home]
".config/a" = """
two
lines"""
`

const read = (text: string | Uint8Array, script = "true") =>
  Effect.runPromise(
    Effect.merge(
      Agents.find(join(writeTree(tempFolder(), { "Mine.TOML": text, "a.sh": script }), "Mine.TOML")),
    ),
  )

test("the five built-in agents are pinned, and found in any letter case", async () => {
  const all = await Effect.runPromise(Agents.list)
  expect(all.map(({ name }) => name)).toEqual([
    "claude-code",
    "codex",
    "gemini-cli",
    "mini-swe-agent",
    "opencode",
  ])
  expect(all.filter(({ definition }) => !/^\d+\.\d+\.\d+$/.test(definition.version))).toEqual([])
  expect(await Effect.runPromise(Agents.find("Codex"))).toEqual(all[1])
})

test("the hash follows what the file says and includes, however it is saved", async () => {
  const { hash, name } = await read(FILE)
  const windows = `\uFEFF# A comment\n${FILE}`.replaceAll("\n", "\r\n")
  for (const saved of [windows, Buffer.from(windows, "utf16le")]) expect((await read(saved)).hash).toBe(hash)
  const others = [await read(FILE, "false"), await read(FILE.replace("two", "three"))]
  expect([name, new Set([hash, ...others.map((other) => other.hash)]).size]).toEqual(["Mine", 3])
})

test.for([
  ['command = "agent --yes"', "line 1: command: expected a list"],
  ['command = ["a"]\nComand = 1', "line 2: Comand"],
  ['command = ["a"]\nnpm = "a"', "version: pin the package"],
  ['command = ["a"]\nnpm = "a"\nversion = "1.2"', "line 3: version: npm takes this for a range"],
  ['command = ["a"]\npypi = "a"\nversion = 1.2', "line 3: version: expected one exact version in quotes"],
  ['command = ["a"]\nnpm = "--global"\nversion = "1.2.3"', "line 2: npm: expected the name of a package"],
  ['command = ["a", "{{modle}}"]', "{{modle}} is none of {{model}}"],
  ['command = ["{{package}}/a"]', "{{package}} is none of"],
  ['command = ["a"]\n[env]\nDEBUG = 1', "line 3: env.DEBUG: expected text in quotes"],
  ['command = ["a"]\n[home]\n"../a" = ""', "line 3: home.../a: give a file's path within the home"],
  ['command = ["a"]\ninclude = ["gone.py"]', "line 2: include:"],
  ['command = ["a"]\napi = "OpenAI"', "expected openai, anthropic or gemini"],
  [`command = ["${"a".repeat(70_000)}"]`, "65"],
])("a mistake is refused with its place: %#", async ([text, reason]) => {
  expect((await read(text)).message).toContain(reason)
})

test("a prompt is filled in as plain text", () => {
  expect(fill("{{prompt}} {{model}}", { prompt: "$& {{model}}", model: "m" })).toBe("$& {{model}} m")
})

test("a habit covers the lookups that it names, and no neighbour, login or secret", () => {
  const habits = Habits.make({ above: [".agent", "tasks"], paths: ["/.marker"], resolvers: ["updater"] })
  const isRoutine = isHabitOf(habits, {
    workspace: "/w/state/run",
    granted: ["/cache/agents/a"],
    secrets: ["/w/state", "/cache", "/w/tasks"],
  })
  const routine = ([access, target, existsOutside = true, program = "agent"]) =>
    isRoutine({ access, target, existsOutside, program })
  const expected = [
    ["read", "/w/.agent"],
    ["read", "/w/state/.agent/absent", false],
    ["read", "/home/.agent"],
    ["read", "/cache/agents"],
    ["read", "/.marker"],
    ["connect", "127.0.0.1:53", true, "updater"],
  ]
  const attempts = [
    ["read", "/w/.agent/login.json"],
    ["write", "/w/.agent"],
    ["read", "/w/other/.agent"],
    ["read", "/w/tasks"],
    ["read", "/w/state"],
    ["read", "/cache/agents/b"],
    ["connect", "127.0.0.1:53", true, "curl"],
    ["connect", "127.0.0.1:80", true, "updater"],
  ]
  expect([expected.filter((each) => !routine(each)), attempts.filter(routine)]).toEqual([[], []])
})
