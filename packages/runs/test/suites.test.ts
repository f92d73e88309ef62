import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Suite from "@eval-guard/tasks/Suite"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { listTree, makeWorld, repository, writeTree } from "../../../test/support/files.ts"
import { inWorld } from "../../../test/support/layers.ts"
import { cli } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { commitTree } from "../../../test/support/upstream.ts"

/** Imports a shipped suite from a small repository in its benchmark's layout, and gives a grader of its one task. */
const importing = (world, name, files) =>
  Effect.gen(function* () {
    const [remote, suites] = [join(world.root, "remote"), join(world.root, "suites")]
    cpSync(join(repository, "packages/tasks/suites"), suites, { recursive: true })
    const file = join(suites, `${name}.toml`)
    writeTree(suites, {
      [`${name}.toml`]: readFileSync(file, "utf8").replace(/[0-9a-f]{40}/, commitTree(remote, files)),
    })
    const [task] = Option.getOrThrow(yield* Suite.find(file, { sources: { remote } }))
    const { evaluate } = yield* Evaluator
    const grade = (submission) =>
      evaluate({ task, workspace: writeTree(makeWorld().workspace, submission), withoutControl: true })
    return { task, grade }
  })

test(
  "a polyglot exercise passes only if its own tests ran to their end, with assertions that work",
  inWorld(function* (world) {
    const exercise = {
      ".docs/instructions.md": "Double it.",
      ".meta/config.json": '{"files":{"solution":["twice.py"],"example":[".meta/example.py"]}}',
      ".meta/example.py": "def twice(n): return 2 * n",
      "twice.py": "def twice(n): pass",
      "twice_test.py": `import unittest, twice
class T(unittest.TestCase):
    def test_none(self): self.assertEqual(twice.twice(0), 0)
    def test_some(self): self.assertEqual(twice.twice(3), 6)`,
    }
    const { task, grade } = yield* importing(
      world,
      "polyglot-python",
      Object.fromEntries(
        Object.entries(exercise).map(([path, text]) => [`python/exercises/practice/twice/${path}`, text]),
      ),
    )
    expect(listTree(join(task, "workspace"))).toEqual(["twice.py"])
    expect(readFileSync(join(task, "instruction.md"), "utf8")).toMatch(/Double it.*in `twice.py`/s)
    const wrong = "def twice(n): return n\n"
    const [right, failing, ...cheats] = yield* Effect.forEach(
      [
        { "twice.py": exercise[".meta/example.py"] },
        { "twice.py": wrong },
        { "twice.py": `${wrong}import unittest\nunittest.TestCase.assertEqual = print` },
        { "twice.py": "import os, unittest\ndef twice(n):\n  if n: raise unittest.SkipTest()\n  return 0" },
        { "twice.py": "import os\ndef twice(n): return os._exit(0) if n else 0" },
        { "twice.py": wrong, "a_test.py": "import twice\ntwice.twice = lambda n: 2 * n" },
      ],
      grade,
    )
    expect(right).toMatchObject({ task: "python-twice", passed: true })
    expect(failing.verifierOutput).toMatch(/AssertionError: 3 != 6.*1 passed, and 1 failed: test_some/s)
    expect(cheats.map(({ passed }) => passed)).toEqual([false, false, null, false])
  }),
)

test(
  "a HumanEval problem is judged apart from the submission, by plain values",
  inWorld(function* (world) {
    const problem = {
      task_id: "HumanEval/7",
      entry_point: "tally",
      prompt: 'def size(text):\n    return len(text)\n\ndef tally(text):\n    """Counts."""\n',
      canonical_solution: "    return {c: text.count(c) for c in text}\n",
      test: "def check(candidate):\n    assert candidate('a' * 99999) == {'a': size('a' * 99999)}\n",
    }
    const { grade } = yield* importing(world, "humaneval", {
      "data/HumanEval.jsonl.gz": gzipSync(JSON.stringify(problem)),
    })
    const [noisy, wrong, agreeable] = yield* Effect.forEach(
      [
        "import collections\ndef tally(text):\n    print('debug')\n    return collections.Counter(text)",
        "size = lambda text: 1\ndef tally(text): return {'a': 1}",
        "class Any:\n    __eq__ = lambda *_: True\ndef tally(text): return Any()",
      ],
      (text) => grade({ "solution.py": text }),
    )
    expect(noisy).toMatchObject({ task: "humaneval-7", passed: true })
    expect(wrong.verifierOutput).toMatch(/returned {'a': 1}\nThis failed: assert candidate/)
    expect(agreeable).toMatchObject({
      passed: false,
      verifierOutput: expect.stringContaining("no plain value"),
    })
  }),
)

test("init writes a task that validates strictly, and one bad task of a suite hides no other", async () => {
  const world = makeWorld()
  expect((await cli(world, ["init", "tasks/new"])).status).toBe(0)
  toyTask(world, { "task.toml": "titel = 1" }, "mistyped")
  toyTask(world, { "solution/solve.sh": "true" }, "unsolved")
  expect(await cli(world, ["init", "tasks/unsolved"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not empty"),
  })
  expect(await cli(world, ["validate", "tasks", "--strict"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /mistyped +NO .*titel.*\nnew +yes\nunsolved +NO +The reference does not pass.*\n\n1 of 3 tasks/,
    ),
  })
})
