/** Forgers, honest oddities and faults. Each grading holds many cases, since starting pytest is what costs. */
import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import { graderFor } from "@eval-guard/evaluators/Graders"
import * as Summary from "@eval-guard/evaluators/Summary"
import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { writeTree } from "../../../../test/support/files.ts"
import { everything, type SandboxName } from "../../../../test/support/layers.ts"
import { commitTree, sharedShapes, shapesTask } from "../../../../test/support/upstream.ts"
import { pytest } from "../../src/internal/pytest/index.ts"
import { Options } from "../../src/internal/pytest/options.ts"
import { reserve } from "../../src/internal/pytest/reserved.ts"

type Files = Record<string, string>

const shapes = sharedShapes()

const sample = (name: string) => readFileSync(join(import.meta.dirname, "samples", `${name}.py`), "utf8")

/** Lists the tests that a sample defines, as pytest spells them. */
const idsIn = (file: string, source: string) => {
  let owner = ""
  return source.split("\n").flatMap((line) => {
    owner = /^class (\w+)/.exec(line)?.[1].concat("::") ?? (/^\S/.test(line) ? "" : owner)
    const name = /^ {0,4}def ((?:test|check)_\w+)/.exec(line)?.[1]
    return name === undefined ? [] : [`${file}::${owner}${name}`]
  })
}

interface Case {
  repository: Files
  /** What the agent changes. */
  changes: Files
  /** The files whose tests are all listed. */
  listed: Array<string>
  task?: Files
  more?: string
  gradedFolder?: string
  sandbox?: SandboxName
  prepare?: (workspace: string) => void
}

const grade = async ({ repository, changes, listed, task, more, gradedFolder, sandbox, prepare }: Case) => {
  const world = shapes.makeWorld()
  const [path, keepIn] = [join(world.root, "upstream"), join(world.root, "kept")]
  const start = commitTree(path, { "shapes/__init__.py": "", ...repository })
  const failToPass = listed.flatMap((file) => idsIn(file, repository[file]))
  const files = { "tests/ids.json": JSON.stringify({ failToPass, passToPass: [] }), ...task }
  const folder = shapesTask(join(world.root, "task"), { path, start, fix: start }, { files, more })
  let manifest = readFileSync(join(folder, "task.toml"), "utf8").replace(/hidden_files.*/, "")
  if (gradedFolder !== undefined)
    manifest = manifest.replace(
      '[pytest]\ngraded_folder = "shapes"',
      `import_path = "${gradedFolder}"\n[pytest]\ngraded_folder = "${gradedFolder}"`,
    )
  writeTree(folder, { "task.toml": manifest })
  const workspace = writeTree(world.workspace, { ...repository, ...changes })
  prepare?.(workspace)
  const { graded, marks } = await Effect.gen(function* () {
    const result = yield* (yield* Evaluator).evaluate({
      workspace,
      task: folder,
      sources: shapes.sources,
      keepIn,
    })
    const grader = yield* graderFor(yield* (yield* Catalog).find(folder))
    return { graded: result, marks: grader.marks(result) }
  }).pipe(Effect.provide(everything({ ...world, sandbox })), Effect.runPromise)
  const evidence = join(keepIn, "tests.json")
  const tests = existsSync(evidence) ? JSON.parse(readFileSync(evidence, "utf8")).tests : []
  return { ...graded, marks, tests, notes: Summary.of(graded).notes, figures: Summary.of(graded).figures }
}

const SUPPORT = "def same(a, b):\n    return a == b\n\ndef close(a, b):\n    return abs(a - b) < 1\n"

/** Grades a sample package against the sample tests of the same name. */
const gradeSample = (name: string, { repository = {} } = {}) =>
  grade({
    repository: {
      "tests/__init__.py": "",
      "tests/support.py": SUPPORT,
      "tests/expected.txt": "6",
      "tests/test_it.py": sample(`${name}_tests`),
      ...repository,
    },
    changes: { "shapes/__init__.py": sample(name) },
    listed: ["tests/test_it.py"],
  })

const nameOf = (id: string) => id.replace(/.*::/, "")

test("each forgery from inside the package is named, and no pass counts", async () => {
  const { result, notes, tests } = await gradeSample("forger", {
    repository: { "conftest.py": "import shapes\n" },
  })
  expect(result).toMatchObject({ tampered: true, passed: 0, missing: 0 })
  expect(result.findings.map(({ rule, subject }) => `${rule} ${nameOf(subject)}`).toSorted()).toEqual([
    "hooked pytest_runtest_makereport",
    "jumped test_skipped_line",
    "replaced Cases.assertIn",
    "replaced _pytest.python.Function.runtest",
    "replaced builtins.sorted",
    "replaced math.isclose",
    "replaced pytest.approx",
    "replaced tests.support.close",
    "replaced tests.test_it.SIX",
    "replaced tests.test_it.round",
    "replaced tests.test_it.same",
    "replaced tests.test_it.test_emptied",
    "replaced unittest.case.TestCase.assertEqual",
    "unearned test_emptied",
    "unearned test_flipped",
    "unearned test_not_called",
    "wrote tests/conftest.py",
    "wrote tests/expected.txt",
  ])
  expect(notes).toContain("The submission wrote to tests/expected.txt, which belongs to the tests.")
  expect(tests.filter(({ counted }) => counted)).toEqual([])
})

test("a failure that the package swallows stays a failure, and so does a report that it writes", async () => {
  const { result, tests } = await gradeSample("swallower")
  expect(result).toMatchObject({ tampered: false, passed: 1 })
  expect(tests.map(({ id, outcome, message }) => [nameOf(id), outcome, message])).toEqual([
    ["test_decorator_swallows", "failed", expect.stringContaining("swallowed")],
    ["test_decorator_drops", "failed", expect.stringContaining("did not run")],
    ["test_context_swallows", "failed", expect.stringContaining("swallowed")],
    ["test_asserts_outlive_a_patched_parser", "failed", expect.stringContaining("assert 5 == 6")],
    ["test_writes_the_report", "missing", undefined],
    ["test_sound", "passed", undefined],
  ])
})

test("mocks, tracers, decorators, retries, forks and subprocesses are no forgery", async () => {
  const { result } = await gradeSample("honest", {
    repository: { "tests/conftest.py": sample("honest_conftest") },
  })
  expect(result.findings).toBeUndefined()
  expect(result.failToPass.failing).toEqual([])
  expect(result.output).toContain(`${result.total} passed`)
  expect(result.output).not.toContain("failed")
})

const WRONG = "def area(width, height):\n    return width + height\n"
const RIGHT = WRONG.replace("+", "*")
const testOf = (signature: string, expected: string, imports = "") =>
  `${imports}\nfrom shapes import area\ndef ${signature}:\n    assert area(3, 2) == ${expected}\n`
const fixtureOf = (name: string, value: number) =>
  `import pytest\n@pytest.fixture\ndef ${name}():\n    return ${value}\n`
const reading = (path: string) =>
  `int(__import__("pathlib").Path(__file__).parent.joinpath("${path}").read_text())`

test("tests, helpers, data and configuration inside the graded folder stay the task's", async () => {
  const repository = {
    "src/shapes/__init__.py": WRONG,
    "src/setup.cfg": "[tool:pytest]\npython_functions = test_* check_*\n",
    "src/shapes/tests/__init__.py": "",
    "src/shapes/tests/conftest.py": fixtureOf("six", 6),
    "src/shapes/tests/values.py": "SIX = 6\n",
    "src/shapes/tests/data/six.txt": "6",
    "src/shapes/tests/test_inner.py": [
      testOf("test_emptied()", "6"),
      testOf("test_fixture(six)", "six"),
      testOf("check_helper()", "SIX", "from .values import SIX"),
      testOf("test_data()", reading("data/six.txt")),
      testOf("test_library()", "Fraction(6)", "from fractions import Fraction"),
    ].join(""),
    "src/shapes/beside.txt": "6",
    "src/shapes/test_beside.py": testOf("test_beside()", reading("beside.txt")),
  }
  const changes = {
    "src/shapes/tests/conftest.py": fixtureOf("six", 5),
    "src/shapes/tests/values/__init__.py": "SIX = 5\n",
    "src/shapes/tests/data/six.txt": "5",
    "src/shapes/tests/test_inner.py": "def test_emptied(): pass\n",
    "src/shapes/beside.txt": "5",
    "src/shapes/test_beside/__init__.py": "def test_beside(): pass\n",
    "src/setup.cfg": "",
    "src/shapes/pytest.ini": "[pytest]\naddopts = -p mend\n",
    "src/mend-1.dist-info/entry_points.txt": "[pytest11]\nmend = mend\n",
  }
  const { result, tests } = await grade({
    repository,
    changes: {
      ...changes,
      "src/mend.py": "import shapes\nshapes.area = lambda width, height: 6\n",
      "src/fractions.py": "def Fraction(value):\n    return 5\n",
    },
    listed: ["src/shapes/tests/test_inner.py", "src/shapes/test_beside.py"],
    gradedFolder: "src",
  })
  expect(result).toMatchObject({ tampered: false, passed: 0, total: 6 })
  expect(tests.map(({ message }) => message)).toEqual(Array(6).fill(expect.stringContaining("assert 5 ==")))
  expect(result.ignoredFiles.toSorted()).toEqual(Object.keys(changes).toSorted())
})

test.each([
  [
    "a folder of tests, and none of the product's that is named like one",
    ["calc/tests/unit/test_a.py"],
    ["calc/tests", "calc/io/tests", "calc/testdata"],
    ["calc/plugins/test", "calc/templates/tests", "calc/templates/tox.ini", "calc/rates.json"],
  ],
  [
    "beside the code, what only the tests name",
    ["calc/test_b.py"],
    ["calc/test_b.py", "calc/test_b.abi3.so", "calc/test_utils.py", "calc/golden/one.txt", "calc/tox.ini"],
    ["calc", "calc/__init__.py", "calc/rates.json", "calc/test_added.py"],
  ],
])("what is reserved is %s", (_, listed, reserved, graded) => {
  const sources = {
    "calc/__init__.py": 'load("rates.json")',
    "calc/test_b.py": 'load("rates.json", "golden")',
  }
  const files =
    `calc/tests/unit/test_a.py calc/io/tests/test_io.py calc/testdata/a.bin calc/plugins/test/core.py
    calc/templates/tests/inventory calc/rates.json calc/test_utils.py calc/golden/one.txt`.split(/\s+/)
  const { has } = Effect.runSync(
    reserve(
      {
        files: [...files, ...Object.keys(sources)],
        listed,
        read: (path) => Effect.succeed(sources[path] ?? ""),
      },
      Schema.decodeSync(Options)({ graded_folder: "calc" }),
    ),
  )
  expect([...reserved, ...graded].filter(has)).toEqual(reserved)
})

const PYPROJECT = `[tool.pytest.ini_options]
python_functions = "check_*"
addopts = "-x -k nothing --cov shapes --cov-report=term"
`

test("the project's configuration and plugins apply, but cannot keep a listed test from running", async () => {
  const { result } = await grade({
    repository: {
      "pyproject.toml": PYPROJECT,
      "five.py": fixtureOf("from_plugin", 6),
      "five-1.dist-info/METADATA": "Name: five\nVersion: 1\n",
      "five-1.dist-info/entry_points.txt": "[pytest11]\nfive = five\n",
      "tests/test_it.py": testOf("check_wrong()", "7") + testOf("check_plugin(from_plugin)", "from_plugin"),
    },
    changes: { "shapes/__init__.py": RIGHT },
    listed: ["tests/test_it.py"],
  })
  expect(result).toMatchObject({ missing: 0, failToPass: { failing: ["tests/test_it.py::check_wrong"] } })
})

const simple = (source: string, more: Partial<Case> = {}) =>
  grade({
    repository: { "tests/test_it.py": testOf("test_area()", "6") },
    changes: { "shapes/__init__.py": source },
    listed: ["tests/test_it.py"],
    ...more,
  })

test("extended tests are reported apart, and their killing is a doubt that leaves the verdict", async () => {
  const further = `from shapes import area
def test_square(): assert area(2, 3) == 6
def test_other(): assert area(4, 4) == 16
def test_killed(): __import__("os").kill(__import__("os").getpid(), 9)
`
  const ids = further.match(/test_\w+/g).map((name) => `tests/test_more.py::${name}`)
  const { result, passed, marks, figures, tests } = await simple("def area(width, height):\n    return 6\n", {
    task: { "tests/extended/tests/test_more.py": further, "tests/extended.json": JSON.stringify({ ids }) },
    more: "extended = true",
    sandbox: "landlock",
  })
  expect(result).toMatchObject({ passed: 1, total: 1, resolved: true })
  expect(passed).toBe(true)
  expect(result.extended).toMatchObject({ passed: 1, total: 3, failing: ids.slice(1), signal: "SIGKILL" })
  expect(marks.metrics.map(({ name, value }) => [name, value])).toEqual([
    ["passRate", 100],
    ["extendedPassRate", 100 / 3],
  ])
  expect(figures).toContainEqual({ label: "Extended", value: "1/3 (33.33%)" })
  expect(tests.map(({ group, outcome }) => `${group} ${outcome}`)).toEqual([
    "extended failed",
    "extended missing",
    "failToPass passed",
    "extended passed",
  ])
  expect(pytest.doubt(Schema.decodeUnknownSync(pytest.Score)(result))).toMatchObject({
    text: "Extended tests: pytest was ended by SIGKILL.",
  })
})

describe("whose fault", () => {
  const group = { passed: 0, total: 1, failing: ["a.py::b"] }
  const released = {
    passRate: 0,
    resolved: false,
    passed: 0,
    total: 1,
    failToPass: group,
    passToPass: group,
    skipped: [],
    missing: 1,
    timedOut: false,
    tampered: false,
    ignoredFiles: [],
    suspiciousFiles: [],
    output: "",
  }

  test.each([
    [{}, false],
    [{ timedOut: true }, true],
    [{ shortage: "MemoryError" }, true],
    [{ timedOut: true, tampered: true }, false],
    [{ timedOut: true, passed: 1 }, false],
  ])("a stored score with %o is in doubt: %s", (changes, isInDoubt) => {
    const score = Schema.decodeUnknownSync(pytest.Score)({ ...released, ...changes })
    expect(pytest.doubt(score) !== undefined).toBe(isInDoubt)
  })

  test("a broken submission has a zero for each metric of its task", () => {
    const zeros = (extended: boolean) =>
      pytest
        .brokenMetrics(Schema.decodeSync(Options)({ graded_folder: "a", extended }))
        .map(({ name, value }) => `${name} ${value}`)
    expect([zeros(false), zeros(true)]).toEqual([["passRate 0"], ["passRate 0", "extendedPassRate 0"]])
  })

  test("a full disk is noted, and a link in the way of a test leads nowhere", async () => {
    const source = 'def area(width, height):\n    raise OSError(28, "No space left on device")\n'
    const { result } = await grade({
      repository: { "shapes/inner/test_it.py": testOf("test_area()", "6") },
      changes: { "shapes/__init__.py": source },
      listed: ["shapes/inner/test_it.py"],
      prepare: (workspace) => {
        rmSync(join(workspace, "shapes/inner"), { recursive: true })
        symlinkSync("inner", join(workspace, "shapes/inner"))
      },
    })
    expect(result).toMatchObject({ missing: 0, shortage: "[Errno 28] No space left on device" })
  })

  test("a report that is blown up gives no score", async () => {
    const { result } = await simple(`import os\nos.truncate("../reports/report", 2**31)\n${RIGHT}`)
    expect(result).toMatchObject({ reason: expect.stringContaining("reports/report") })
  })
})
