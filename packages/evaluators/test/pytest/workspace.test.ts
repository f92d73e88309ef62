import * as TimedSession from "@eval-guard/core/TimedSession"
import { Validator } from "@eval-guard/runs/Validator"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { lstatSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { listTree, writeTree } from "../../../../test/support/files.ts"
import { inWorld } from "../../../../test/support/layers.ts"
import { cli, cliArgv, environmentOf, start } from "../../../../test/support/processes.ts"
import { inLongRun } from "../../../../test/support/stress.ts"
import {
  FIXED,
  makeUpstream,
  MARKER,
  shapeTests,
  sharedShapes,
  shapesTask,
} from "../../../../test/support/upstream.ts"

const shapes = sharedShapes()
const { sources } = shapes

const filesHolding = (root: string, text: string) =>
  listTree(root).filter(
    (path) => lstatSync(join(root, path)).isFile() && readFileSync(join(root, path)).includes(text),
  )

test(
  "a fresh workspace has the start, TASK.md and a .venv, and no trace of history, answer or installer",
  inWorld(function* ({ workspace, cache }) {
    yield* (yield* Installer).install({ task: shapes.task, workspace, sources })
    expect(readdirSync(workspace).toSorted()).toEqual([".venv", "TASK.md", "shapes", "tests"])
    expect(listTree(workspace).filter((path) => /\.git$|\.pyc$|__pycache__|\/pip\b/.test(path))).toEqual([])
    expect(filesHolding(workspace, MARKER)).toEqual([])
    expect(filesHolding(workspace, cache)).toEqual([])
    expect(filesHolding(cache, MARKER)).not.toEqual([])
  }, shapes.makeWorld),
)

test(
  "under the guard the tests run from .venv and git works, with no refusal",
  inWorld(function* ({ root }) {
    const workspace = join(root, "a folder's name")
    yield* (yield* Installer).install({ task: shapes.task, workspace, sources })
    const session = yield* TimedSession.open({ workspace })
    const script = `set -e; pytest -q; python -m pytest -q; . .venv/bin/activate; (cd tests && python -c "import shapes")
      git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm start; git ls-files .venv`
    const { code, stdout, stderr } = yield* session.run(["bash", "-c", script])
    expect({ code, stderr: stderr.text }).toEqual({ code: 0, stderr: "" })
    expect(stdout.text.match(/5 passed/g)).toHaveLength(2)
    expect(stdout.text).not.toContain(".venv/")
    expect((yield* session.audit).refusals).toEqual([])
  }, shapes.makeWorld),
)

test("a copy of the graded package in the host's Python cannot be read", async () => {
  const world = shapes.makeWorld()
  const host = join(world.root, "host-python")
  execFileSync("python3", ["-m", "venv", "--without-pip", host])
  const site = join(host, "lib", readdirSync(join(host, "lib"))[0], "site-packages")
  writeTree(site, { "shapes/__init__.py": FIXED, "other.py": "# another package" })
  const env = { PATH: `${host}/bin:${process.env.PATH}` }

  await cli(world, ["install", shapes.task, "ws", "--pip-index", sources.pipIndex], { env })
  const read = ["cat", join(site, "other.py"), join(site, "shapes", "__init__.py")]
  expect((await cli(world, ["exec", "ws", "--", ...read], { env })).stdout).toBe("# another package")
})

test(
  "a task can take lines and files out of its commit, and checks what is left",
  inWorld(function* (world) {
    const blanked = FIXED.replace(/^(.*\n){3}/, "\n\n\n")
    const task = (content: string) => {
      const folder = shapesTask(join(world.root, "task"), { ...shapes.upstream, start: shapes.upstream.fix })
      const sha256 = createHash("sha256").update(content).digest("hex")
      const cuts = `remove = ["tests/test_shapes.py"]
        blank = [{ path = "shapes/__init__.py", lines = [[1, 3]], sha256 = "${sha256}" }]\n[python]`
      const manifest = readFileSync(join(folder, "task.toml"), "utf8").replace("[python]", cuts)
      return writeTree(folder, { "task.toml": manifest })
    }
    const { install } = yield* Installer
    const { workspace } = world
    const refusal = yield* Effect.flip(install({ task: task("other"), workspace, sources }))
    expect(refusal.message).toContain("with its lines blanked, shapes/__init__.py has the sha256")
    expect(listTree(workspace)).toEqual([])

    yield* install({ task: task(blanked), workspace, sources })
    expect(readFileSync(join(workspace, "shapes/__init__.py"), "utf8")).toBe(blanked)
    expect(listTree(join(workspace, "tests"))).toEqual(["__init__.py", "support.py"])
  }, shapes.makeWorld),
)

inLongRun(() =>
  test(
    "validation passes, and fails when the answer is left in the workspace on purpose",
    inWorld(function* (world) {
      const { validate } = yield* Validator
      expect(yield* validate({ task: shapes.task, sources, strict: true })).toMatchObject({ passed: true })

      const files = { "workspace/notes/old.py": FIXED }
      const task = shapesTask(join(world.root, "leaky"), shapes.upstream, { files })
      const { checks } = yield* validate({ task, sources, cheats: false })
      expect(checks.filter(({ passed }) => !passed).map(({ detail }) => detail)).toEqual([
        "notes/old.py holds the reference's changes to shapes/__init__.py",
      ])
    }, shapes.makeWorld),
  ),
)

inLongRun(() =>
  test("a task whose required test skips on one CPU is unfit for such a machine", async () => {
    const world = shapes.makeWorld()
    const skipping = shapeTests(3).replace(
      "def test_area",
      "@pytest.mark.skipif(len(__import__('os').sched_getaffinity(0)) < 2, reason='one CPU')\ndef test_area",
    )
    const task = shapesTask(join(world.root, "task"), makeUpstream(join(world.root, "upstream"), skipping))
    const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]
    const validate = cliArgv("validate", task, "--pip-index", sources.pipIndex, "--json")
    const { status, stdout } = await start(["taskset", "-c", cpu, ...validate], { env: environmentOf(world) })
      .finished
    expect(status).toBe(1)
    expect(JSON.parse(stdout).checks[2]).toMatchObject({
      detail: expect.stringContaining("unfit for this machine: it skips required tests"),
      result: { result: { resolved: false, failToPass: { passed: 0 }, skipped: { length: 4 } } },
    })
  }),
)
