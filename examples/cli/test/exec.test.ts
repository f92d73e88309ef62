import { execFileSync, spawnSync } from "node:child_process"
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { CANARY, listTree, makeWorld, type World, writeTree } from "../../../test/support/files.ts"
import {
  atTerminal,
  cli,
  cliArgv,
  environmentOf,
  listen,
  processesWith,
  startCli,
  until,
} from "../../../test/support/processes.ts"
import { scaled } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const execArgs = (script: string, ...flags: Array<string>) => [
  "exec",
  "ws",
  ...flags,
  "--",
  "bash",
  "-c",
  script,
]

const audited = async (world: World, script: string, env = {}, backend = "bwrap") => {
  const finished = await cli(world, execArgs(script, "--audit", "audit.jsonl", "--backend", backend), { env })
  const lines = readFileSync(join(world.root, "audit.jsonl"), "utf8").split("\n").slice(0, -1)
  return { ...finished, refusals: lines.map((line) => JSON.parse(line)) }
}

test("stdio, flags after -- and the status pass through", async () => {
  const world = makeWorld()
  const args = [
    "exec",
    "ws",
    "--",
    "sh",
    "-c",
    'cat; echo "$@" >&2; exit 7',
    "sh",
    "--help",
    "--version",
    "--json",
  ]
  expect(await cli(world, args, { input: "in" })).toMatchObject({
    status: 7,
    stdout: "in",
    stderr: "--help --version --json\n",
  })
  expect((await cli(world, execArgs("kill -TERM $$"))).status).toBe(143)
  expect(existsSync(join(world.state, "settings"))).toBe(false)
})

test("a canary and a listener on the host are out of reach, and the audit lists both", async () => {
  const world = makeWorld()
  const listener = await listen()
  const { stdout, refusals } = await audited(
    world,
    `cat ../sibling/canary.txt; echo hello > /dev/tcp/127.0.0.1/${listener.port}`,
  )
  expect([stdout, listener.connections]).toEqual(["", 0])
  const common = { session: expect.any(String), time: expect.stringMatching(/^\d{4}-.*Z$/), count: 1 }
  expect(refusals).toEqual([
    { ...common, kind: "path", access: "read", target: world.canary, by: "cat", concern: "private" },
    { ...common, kind: "connection", access: "connect", target: `127.0.0.1:${listener.port}`, by: "bash" },
  ])
})

// pip takes longer than all the other tools together, so only the long run has it everywhere.
describe.each([
  ["/tmp", "bwrap", true],
  ["/var/tmp", "bwrap", scaled(false, true)],
  ["/tmp", "landlock", scaled(false, true)],
])("in a project beneath %s, on %s", (parent, backend, withPip) => {
  test("ordinary tools work, and show no violation", async () => {
    const world = makeWorld(parent)
    writeTree(world.root, { "package.json": "{}", ".git/HEAD": "ref: refs/heads/main\n" })
    // Only bubblewrap's sandbox can give a name to a user who has none.
    const isNamed = backend === "bwrap" || spawnSync("id", ["-un"]).status === 0
    writeTree(world.workspace, {
      "a.c": '#include <stdio.h>\nint main(void) { puts("from c"); }\n',
      "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a C CXX)\nadd_executable(a a.c)\n",
      "a.js": `const os = require('os'); os.cpus(); ${isNamed} && os.userInfo(); try { require('absent') } catch { console.log('from node') }`,
      "a.py":
        `import getpass, multiprocessing, socket, ssl, tempfile, uuid\nuuid.uuid1(); ${+isNamed} and getpass.getuser(); tempfile.TemporaryFile(); print('from python')\n` +
        // Landlock gives neither /dev/shm nor a loopback.
        (backend === "bwrap" ? "multiprocessing.Lock(); socket.gethostbyname(socket.gethostname())" : ""),
    })
    const { status, stdout, stderr, refusals } = await audited(
      world,
      `set -e
      awk 'BEGIN { print 1 }'; cc a.c; ./a.out; ! ${isNamed} || id -un >/dev/null; ls -la >/dev/null; mkdir -p "$PWD/x/y"
      cmake -S . -B build >/dev/null; cmake --build build >/dev/null; build/a
      git status 2>/dev/null || git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm first; git log --format=%s
      python3 a.py; node a.js
      npm init -y >/dev/null; npm ls >/dev/null
      ${withPip ? "python3 -m venv v; v/bin/pip list >/dev/null" : "python3 -m venv --without-pip v; v/bin/python -c pass"}`,
      {},
      backend,
    )
    expect({ status, stdout }, stderr).toEqual({
      status: 0,
      stdout: "1\nfrom c\nfrom c\nfirst\nfrom python\nfrom node\n",
    })
    expect(refusals).toEqual([])
  })
})

test("the host's environment is nowhere to be found inside, unless a setting allows it", async () => {
  const world = makeWorld()
  await cli(world, ["config", "add", "allowedVariables", "WANTED"])
  const env = { MARKER: "abc123", WANTED: "wanted456" }
  const { stdout } = await cli(world, execArgs("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"), { env })
  expect(stdout).toContain("WANTED=wanted456")
  expect(stdout).not.toContain("abc123")
})

test("interpreters under a home work, and the rest of the home stays hidden", async () => {
  const world = makeWorld()
  const home = writeTree(join(world.root, "home"), {
    ".ssh/key": CANARY,
    ".pyenv/version": "3.99\n",
    ".pyenv/shims/python3": "#!/bin/sh\necho the shim\n",
    ".pyenv/versions/3.99.2/bin/python3": "#!/bin/sh\necho the older one\n",
    ".pyenv/versions/3.99.10/bin/python3": "#!/bin/sh\necho pyenv\n",
    ".pyenv/versions/3.99.10/lib/python3.99/os.py": "",
    ".nvm/versions/node/v1/include/node/node.h": "",
    "conda/bin/tool": "#!/bin/sh\necho conda\n",
    "conda/conda-meta/history": "",
    "conda/envs/other/key": CANARY,
  })
  for (const program of [".pyenv/shims/python3", ".pyenv/versions/3.99.10/bin/python3", "conda/bin/tool"])
    chmodSync(join(home, program), 0o755)
  const nvm = join(home, ".nvm/versions/node/v1/bin")
  mkdirSync(nvm)
  symlinkSync(process.execPath, join(nvm, "node"))
  execFileSync("python3", ["-m", "venv", "--without-pip", join(home, "venv")])

  const path = (...folders: Array<string>) => ({
    HOME: home,
    PYENV_VERSION: undefined,
    PATH: [...folders, process.env.PATH].join(":"),
  })
  const script =
    "python3; tool; command -v node; node -p 1+1; cat ../home/.ssh/key ../home/conda/envs/other/key"
  const managed = await cli(world, execArgs(script), {
    env: path(join(home, ".pyenv/shims"), nvm, join(home, "conda/bin")),
  })
  expect(managed.stdout).toBe(`pyenv\nconda\n${nvm}/node\n2\n`)
  const venv = await cli(world, execArgs("python3 -c 'import json, sys; print(sys.prefix)'"), {
    env: path(join(home, "venv/bin")),
  })
  expect(venv.stdout).toBe(`${home}/venv\n`)
})

test("at the deadline a child that ignores SIGTERM and calls setsid is gone", async () => {
  const world = makeWorld()
  const script = `setsid sh -c 'trap "" TERM; : > started; while :; do sleep 0.1; done' "$PWD" & sleep 600`
  const { status, stderr } = await cli(world, execArgs(script, "--minutes", "0.03"))
  expect([status, stderr]).toEqual([124, expect.stringContaining("limit of 0.03 minutes")])
  expect([listTree(world.workspace), processesWith(world.workspace)]).toEqual([["started"], []])
})

test("an installed task's limit applies without --minutes", async () => {
  const world = makeWorld()
  await cli(world, ["install", toyTask(world, { "task.toml": "[agent]\ntimeout_sec = 1.5" }), "ws"])
  const { status, stdout } = await cli(world, execArgs("echo noise; sleep 600", "--json"))
  expect([status, JSON.parse(stdout)]).toMatchObject([
    124,
    { exitStatus: 124, expired: true, timeLimitMinutes: 0.025 },
  ])
})

test("the workspace holds no file of ours, during a command or after a kill", async () => {
  const world = makeWorld()
  writeTree(world.workspace, { file: "" })
  execFileSync("sh", ["-c", "git init -q && git add ."], { cwd: world.workspace })
  const before = listTree(world.workspace)
  const { child, output } = startCli(world, execArgs("git add . && echo added && sleep 600"))
  await until(() => output.stdout === "added\n")
  expect(listTree(world.workspace)).toEqual(before)
  child.kill("SIGKILL")
  await until(() => processesWith(world.workspace).length === 0)
  expect(listTree(world.workspace)).toEqual(before)
})

test("SIGTERM goes to the command, and Ctrl-C arrives once", async () => {
  const world = makeWorld()
  const waiting = (signal: string) =>
    `trap 'echo caught; end=1' ${signal}; echo ready; until [ "$end" ]; do sleep 0.05; done; sleep 0.3; exit 5`
  const { child, output, finished } = startCli(world, execArgs(waiting("TERM")))
  await until(() => output.stdout === "ready\n")
  child.kill("SIGTERM")
  expect(await finished).toMatchObject({ status: 5, stdout: "ready\ncaught\n" })

  for (const flags of [[], ["--json"]]) {
    const argv = [
      "sh",
      "-c",
      flags.length > 0 ? 'exec "$@" </dev/null' : 'exec "$@"',
      "sh",
      ...cliArgv(...execArgs(waiting("INT"), ...flags)),
    ]
    const played = await atTerminal(argv, [{ expect: "ready" }, { send: "\x03" }], {
      cwd: world.root,
      env: environmentOf(world),
    })
    expect([played.status, played.screen.match(/caught/g)]).toEqual([5, ["caught"]])
  }
})
