/** A small repository with one bug, and a task of the `pytest` kind that is made from it. */
import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll } from "vitest"
import { fixture, makeWorld, shareCache, writeTree } from "./files.ts"
import { openServer, packageIndex } from "./servers.ts"

export const MARKER = "the area of a rectangle is a product and never a sum"

const perimeter = "def perimeter(width, height):\n    return 2 * (width + height)\n"
export const BUGGY = `def area(width, height):\n    return width + height\n\n${perimeter}`
export const FIXED = `def area(width, height):\n    # ${MARKER}\n    return width * height\n\n${perimeter}`

/** The visible tests have the hidden ones' ids, and pass with the bug in. */
export const shapeTests = (width: number) => `import pytest
from shapes import area, perimeter
from tests.support import same

@pytest.mark.parametrize("name", ["a b", 'it"s', "a::b", "[100%]"])
def test_area(name):
    assert same(area(${width}, 2), ${2 * width})

def test_perimeter():
    assert same(perimeter(3, 2), 10)
`

export const IDS = {
  failToPass: ["a b", 'it"s', "a::b", "[100%]"].map((name) => `tests/test_shapes.py::test_area[${name}]`),
  passToPass: ["tests/test_shapes.py::test_perimeter"],
}

const git = (cwd: string, ...args: Array<string>) =>
  execFileSync("git", ["-c", "user.name=Ada", "-c", "user.email=ada@example.org", ...args], {
    cwd,
    env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null" },
    encoding: "utf8",
  }).trim()

export const commitTree = (path: string, files: Record<string, string>) => {
  writeTree(path, files)
  git(path, "init", "--quiet")
  git(path, "add", "--all")
  git(path, "commit", "--quiet", "--message=Change")
  return git(path, "rev-parse", "HEAD")
}

/** The fix is in an earlier commit, in a later one and in a tag. */
export const makeUpstream = (path: string, hiddenTests = shapeTests(3)) => {
  const commit = (files: Record<string, string>) => commitTree(path, files)
  commit({
    "shapes/__init__.py": FIXED,
    "tests/__init__.py": "",
    "tests/support.py": "def same(a, b):\n    return a == b\n",
    "tests/test_shapes.py": shapeTests(2),
  })
  const start = commit({ "shapes/__init__.py": BUGGY })
  const fix = commit({ "shapes/__init__.py": FIXED, "tests/test_shapes.py": hiddenTests })
  git(path, "tag", "v1")
  return { path, start, fix }
}
export type Upstream = ReturnType<typeof makeUpstream>

/** The pins of pytest and of what it needs. */
export const PYTEST = readFileSync(fixture("wheels.txt"), "utf8").trim().split("\n")

export const shapesTask = (
  folder: string,
  upstream: Upstream,
  { remotes = { origin: upstream.path }, files = {}, more = "", requirements = PYTEST }: TaskChanges = {},
) =>
  writeTree(folder, {
    "task.toml": `kind = "pytest"
[repository]
commit = "${upstream.start}"
reference_commit = "${upstream.fix}"
remotes = { ${Object.entries(remotes).map(([name, url]) => `${name} = "${url}"`)} }
[python]
min_version = "3.10"
package = "shapes"
requirements = ${JSON.stringify(requirements)}
[pytest]
graded_folder = "shapes"
hidden_files = ["tests/test_shapes.py"]
${more}`,
    "instruction.md": "Fix `shapes.area`.\n",
    "workspace/TASK.md": "Fix `shapes.area`.\n",
    "tests/ids.json": JSON.stringify(IDS),
    "solution/solve.sh": 'cp "$EVAL_REFERENCE_DIR/shapes/__init__.py" shapes/\n',
    ...files,
  })

interface TaskChanges {
  remotes?: Record<string, string>
  files?: Record<string, string>
  /** More of task.toml. */
  more?: string
  requirements?: Array<string>
}

/** One upstream, index and cache for all the tests of a file, so that pip runs once. */
export const sharedShapes = () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "eval-guard-test-")))
  const upstream = makeUpstream(join(root, "upstream"))
  shareCache(join(root, "cache"), "pip", "python")
  const shared = {
    upstream,
    task: shapesTask(join(root, "shapes"), upstream),
    sources: { pipIndex: "" },
    makeWorld: () => ({ ...makeWorld(), cache: join(root, "cache") }),
  }
  beforeAll(async () => {
    const index = await openServer(packageIndex)
    shared.sources.pipIndex = `${index.url}/simple`
    return index.stop
  })
  afterAll(() => rmSync(root, { recursive: true }))
  return shared
}
