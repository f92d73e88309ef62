import * as Suite from "@eval-guard/tasks/Suite"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { cpSync, readFileSync, symlinkSync } from "node:fs"
import { basename, join } from "node:path"
import { expect, test } from "vitest"
import { listTree, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { commitTree } from "../../../test/support/upstream.ts"
import * as Materials from "../src/Materials.ts"
import * as Task from "../src/Task.ts"

const idsIn = (reference, options = {}) =>
  Effect.map(Suite.find(reference, options), (found) =>
    Option.getOrUndefined(found)?.map((path) => basename(path)),
  )
const refusalOf = (effect) => Effect.map(Effect.flip(effect), ({ message }) => message)

test(
  "a folder's tasks are filtered, and sampled by the seed and their ids alone",
  inWorld(function* (world) {
    const suite = join(world.root, "tasks")
    for (const id of ["a10", "a2", "deeper/B1", "b2", "c", ".hidden"]) toyTask(world, {}, id)
    writeTree(suite, { "README.md": "", "c/workspace/inner/task.toml": "" })
    expect(yield* idsIn(suite)).toEqual(["a2", "a10", "B1", "b2", "c"])
    expect(yield* idsIn(suite, { include: ["b*", " C "], exclude: ["?2"] })).toEqual(["B1", "c"])
    expect(
      yield* Effect.forEach([join(suite, "c"), world.workspace, "neural-cpp"], (each) => idsIn(each)),
    ).toEqual([undefined, undefined, undefined])

    const samples = yield* Effect.forEach([1, 2, 3, 4, 5, 6], (seed) => idsIn(suite, { sample: 2, seed }))
    expect(new Set(samples.map(String)).size).toBeGreaterThan(2)
    cpSync(suite, join(world.root, "moved"), { recursive: true })
    expect(yield* idsIn(join(world.root, "moved"), { sample: 2 })).toEqual(samples[0])
    expect(yield* idsIn(suite, { sample: 3 })).toEqual(expect.arrayContaining(samples[0]))
    expect(yield* refusalOf(idsIn(suite, { exclude: ["z*"] }))).toContain("z* matches none of its ids")
    expect(yield* refusalOf(idsIn(suite, { exclude: ["*"] }))).toContain("leave no task")
  }),
)

test(
  "a suite at a commit is that commit's, and takes in nothing of this machine",
  inWorld(function* (world) {
    const remote = join(world.root, "tasks")
    symlinkSync("/usr/bin/env", join(toyTask(world, {}, "set/old"), "workspace", "tool"))
    const pinned = commitTree(remote, {})
    symlinkSync(
      world.canary,
      join(toyTask(world, { "instruction.md": undefined }, "set/new"), "instruction.md"),
    )
    const later = commitTree(remote, {})
    for (const reference of [`${remote}#${pinned}`, `file://${remote}@${pinned.toUpperCase()}:set/`])
      expect(yield* idsIn(reference)).toEqual(["old"])
    for (const [reference, problem] of [
      [`${remote}#${later}`, "its link set/new/instruction.md leads out"],
      [`${remote}#${pinned}:..`, "no folder .."],
      [`${remote}#${pinned.slice(0, 12)}`, "all 40 digits"],
      [`file://${remote}`, "all 40 digits"],
    ])
      expect(yield* refusalOf(idsIn(reference))).toContain(problem)

    cpSync(remote, join(world.cache, "planted"), { recursive: true })
    const planted = `repository = { commit = "${"1".repeat(40)}", remotes.a = "../../cache/planted" }`
    const task = yield* Task.load(toyTask(world, { "task.toml": planted }))
    expect(yield* refusalOf(Materials.obtain(task))).toContain("cannot be trusted")
  }),
)

test(
  "a suite's file makes a task of each record, however an editor saved it",
  inWorld(function* (world) {
    const records =
      '{"id":"set/1","ask":"Say {{id}} $&"}\r\n{"id":"set/2","ask":"Say \\"2\\""}\r\n{"id":"set/3"}\r\n'
    const commit = commitTree(join(world.root, "remote"), { "all.jsonl": records })
    const text = `prefix = "q"\ntemplates = ["form"]\nskip = ["3"]\n[repository]\ncommit = "${commit}"\nremotes.here = "remote"\n[records]\npath = "all.jsonl"\nname = "id"\n`
    const form = {
      "form/task.toml.in": "title = {{ask|json}}",
      "form/instruction.md.in": "{{ask}}",
      "form/tests/test.sh": "{{ask}}",
    }
    const open = (content) =>
      Suite.find(join(writeTree(world.root, { ...form, "mine.toml": content }), "mine.toml"))

    const folders = Option.getOrThrow(yield* open(text))
    expect(yield* Effect.forEach(folders, Task.load)).toMatchObject([
      { id: "q1", prompt: "Say {{id}} $&" },
      { id: "q2", title: 'Say "2"' },
    ])
    expect(listTree(folders[0])).toEqual(["instruction.md", "task.toml", "tests", "tests/test.sh"])
    expect(readFileSync(join(folders[0], "tests/test.sh"), "utf8")).toBe("{{ask}}")
    for (const saved of [`\uFEFF${text.replaceAll("\n", "\r\n")}`, Buffer.from(`\uFEFF${text}`, "utf16le")])
      expect(yield* open(saved)).toEqual(Option.some(folders))
    for (const [from, to, problem] of [
      ['skip = ["3"]', "", "{{ask}} names no field"],
      ["skip", "skips", "line 3: skips is not a known key"],
      ['"q"', '"../q"', '"../q1" is no name for a task'],
    ])
      expect(yield* refusalOf(open(text.replace(from, to)))).toContain(problem)
  }),
)
