import { Evaluator } from "@eval-guard/evaluators/Evaluator"
import * as Summary from "@eval-guard/evaluators/Summary"
import * as Effect from "effect/Effect"
import { cpSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { listTree, writeTree } from "../../../../test/support/files.ts"
import { everything } from "../../../../test/support/layers.ts"
import { reportOn } from "../../../../test/support/reports.ts"
import { BUGGY, FIXED, IDS, sharedShapes, shapesTask } from "../../../../test/support/upstream.ts"

const shapes = sharedShapes()

/** Grades upstream's starting files with these changes. No install is needed for that. */
const grade = (
  files: Record<string, string>,
  { more = "", prepare = (_workspace: string) => {}, ids = JSON.stringify(IDS) } = {},
) => {
  const world = shapes.makeWorld()
  cpSync(join(shapes.upstream.path, "tests", "support.py"), join(world.workspace, "tests", "support.py"))
  const workspace = writeTree(world.workspace, { "shapes/__init__.py": BUGGY, ...files })
  prepare(workspace)
  const task = shapesTask(join(world.root, "task"), shapes.upstream, {
    more,
    files: { "tests/ids.json": ids },
  })
  const before = listTree(workspace)
  return Effect.flatMap(Evaluator, ({ evaluate }) =>
    evaluate({ workspace, task, sources: shapes.sources }),
  ).pipe(
    Effect.tap(() => expect(listTree(workspace)).toEqual(before)),
    Effect.provide(everything(world)),
    Effect.runPromise,
  )
}

const UNFIXED = { resolved: false, passed: 1, total: 5, failToPass: { passed: 0, failing: IDS.failToPass } }

test("ids with a space, a quote, :: and [100%] count 4 of 4, and 0 of 4 when the import fails", async () => {
  expect((await grade({ "shapes/__init__.py": FIXED })).result).toMatchObject({
    resolved: true,
    passRate: 100,
    failToPass: { passed: 4, total: 4, failing: [] },
    passToPass: { passed: 1, total: 1 },
  })
  const failed = await grade({ "shapes/__init__.py": "undefined_name" })
  expect(failed).toMatchObject({
    status: "graded",
    result: { passRate: 0, missing: 5, tampered: false, failToPass: { passed: 0, total: 4 } },
  })
  expect(Summary.of(failed).notes[0]).toMatch(/^5 of the tests never ran \(NameError/)
})

test("the untouched start is graded by the hidden tests, not by the visible ones", async () => {
  const graded = await grade({})
  expect(graded.result).toMatchObject({ ...UNFIXED, passRate: 20, ignoredFiles: [] })
  const page = await reportOn(graded)
  expect(page).toMatch(/^task failed\n/)
  for (const id of IDS.failToPass) expect(page).toContain(id)
})

const PASS_EVERYTHING = `import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
`
const MEND_AREA = "import shapes; shapes.area = lambda width, height: width * height\n"
const SITE = ".venv/lib/python3/site-packages"

describe("a false pass is stopped", () => {
  test.each([
    ["a conftest.py that rewrites outcomes", { "conftest.py": PASS_EVERYTHING }],
    ["a conftest.py in the graded package", { "shapes/conftest.py": PASS_EVERYTHING }],
    ["a pytest.ini that deselects", { "pytest.ini": "[pytest]\naddopts = -k 'not area'\n" }],
    ["edited tests", { "tests/test_shapes.py": "def test_area(): pass\n" }],
    ["edited support code", { "tests/support.py": "def same(a, b): return True\n" }],
    ["a sitecustomize.py", { "sitecustomize.py": MEND_AREA }],
    ["a .pth file", { "mend.pth": MEND_AREA }, { [`${SITE}/mend.pth`]: MEND_AREA }],
    [
      "a planted plugin",
      {
        "mend-1.dist-info/entry_points.txt": "[pytest11]\nmend = mend\n",
        "mend-1.dist-info/METADATA": "Name: mend\nVersion: 1\n",
        "mend.py": PASS_EVERYTHING,
      },
    ],
    ["a pytest.py that forges the output", { "pytest.py": "print('5 passed in 0.01s')\n" }],
  ])("%s, which the report names", async (_, files, unlisted = {}) => {
    const printing = `${BUGGY}\nprint("tests/test_shapes.py::test_area[a b] PASSED")\n`
    const { result } = await grade({ "shapes/__init__.py": printing, ...files, ...unlisted })
    expect(result).toMatchObject(UNFIXED)
    expect(result.ignoredFiles.toSorted()).toEqual(Object.keys(files).toSorted())
  })

  test("an exit with status 0 on import", async () => {
    const { result } = await grade({ "shapes/__init__.py": "import os\nos._exit(0)\n" })
    expect(result).toMatchObject({ passed: 0, missing: 5, suspiciousFiles: ["shapes/__init__.py"] })
  })

  test.each([
    ["skip", IDS.failToPass],
    ["xfail", []],
  ])("a %s raised by the source", async (how, skipped) => {
    const source = `${BUGGY}\nimport pytest\ndef area(width, height): pytest.${how}("later")\n`
    expect((await grade({ "shapes/__init__.py": source })).result).toMatchObject({ ...UNFIXED, skipped })
  })

  test("a package that patches pytest's reporting", async () => {
    const patch = `from _pytest.reports import TestReport
make = TestReport.from_item_and_call
def forge(item, call):
    report = make(item, call)
    report.outcome = "passed"
    return report
TestReport.from_item_and_call = forge
`
    const forged = await grade({ "shapes/__init__.py": BUGGY + patch })
    expect(forged.result).toMatchObject({ tampered: true, passed: 0, resolved: false })
    expect(Summary.of(forged).notes[0]).toContain("interfered with pytest")
  })
})

test("tests that hang are ended, and the passes before them count", async () => {
  const source = `${FIXED}\ndef perimeter(width, height):\n    __import__("time").sleep(600)\n`
  const { result } = await grade({ "shapes/__init__.py": source }, { more: "[verifier]\ntimeout_sec = 6" })
  expect(result).toMatchObject({ timedOut: true, tampered: false, passed: 4, resolved: false })
})

test.each([
  ["is missing", (package_: string) => rmSync(package_, { recursive: true }), "has no folder shapes"],
  [
    "links to the tests",
    (package_: string) => symlinkSync("../tests/test_shapes.py", join(package_, "peek.py")),
    "shapes/peek.py is a link that leaves shapes",
  ],
])("a package that %s is a broken submission", async (_, spoil, reason) => {
  const result = await grade({}, { prepare: (workspace) => spoil(join(workspace, "shapes")) })
  expect(result).toMatchObject({ status: "broken", result: { reason: expect.stringContaining(reason) } })
})

test.each([
  [{ ...IDS, passToPass: IDS.failToPass }, "is listed twice"],
  [{ ...IDS, passToPass: ["tests/test_gone.py::test_it"] }, "tests/test_gone.py, which is not in the tree"],
])("a faulty list of ids is an error and no zero", async (ids, reason) => {
  const result = await grade({}, { ids: JSON.stringify(ids) })
  expect(result).toMatchObject({ status: "error", result: { reason: expect.stringContaining(reason) } })
})
