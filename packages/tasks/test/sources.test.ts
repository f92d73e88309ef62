import { execFileSync } from "node:child_process"
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { listTree, makeWorld, type World, writeTree } from "../../../test/support/files.ts"
import { cli } from "../../../test/support/processes.ts"
import {
  gitRemote,
  openServer,
  packageIndex,
  proxyTo,
  serve,
  silence,
} from "../../../test/support/servers.ts"
import { BUGGY, makeUpstream, PYTEST, shapesTask } from "../../../test/support/upstream.ts"

const NO_OTHER_INDEX = { PIP_CONFIG_FILE: "/dev/null", PIP_EXTRA_INDEX_URL: "", PIP_FIND_LINKS: "" }
const PASSWORD = "s3cret/word"
const withPassword = ({ host }: { host: string }) => `http://ada:${encodeURIComponent(PASSWORD)}@${host}`

const setUp = async () => {
  const world = makeWorld()
  const upstream = makeUpstream(join(world.root, "upstream"))
  const [git, index] = [await serve(gitRemote(world.root)), await serve(packageIndex)]
  const remotes = { first: `${git.url}/upstream`, second: `${git.url}/upstream/.git` }
  // Nothing here runs the task's tests, so one small package will do.
  const requirements = PYTEST.filter((line) => line.startsWith("iniconfig"))
  const task = shapesTask(join(world.root, "task"), upstream, { remotes, requirements })
  const install = (flags: Array<string>, env = {}, workspace = "ws") =>
    cli(world, ["install", task, workspace, ...flags], { env: { ...NO_OTHER_INDEX, ...env } })
  return { world, upstream, git, index, task, install, fromIndex: ["--pip-index", `${index.url}/simple`] }
}

const hostsOf = ({ requests }: { requests: Array<{ url: string }> }) => [
  ...new Set(requests.map(({ url }) => new URL(url).host)),
]

const expectNoPassword = (world: World, ...outputs: Array<string>) => {
  const stored = listTree(world.state)
    .filter((path) => /\.(json|txt)$/.test(path))
    .map((path) => readFileSync(join(world.state, path), "utf8"))
  expect([...stored, ...outputs].join("\n")).toContain("127.0.0.1")
  expect([...stored, ...outputs].join("\n")).not.toContain("s3cret")
}

test("each proxy serves its own tool alone, and a second install needs no remote and no index", async () => {
  const { world, git, index, install, fromIndex } = await setUp()
  const [forGit, forPip] = [await serve(proxyTo(git, index)), await serve(proxyTo(git, index))]
  const proxies = ["--git-proxy", forGit.host, "--pip-proxy", withPassword(forPip)]
  const first = await install([...fromIndex, ...proxies], { no_proxy: "127.0.0.1", NO_PROXY: "*" })
  expect(first).toMatchObject({ status: 0, stdout: "Fix `shapes.area`.\n" })
  expect([hostsOf(forGit), hostsOf(forPip)]).toEqual([[git.host], [index.host]])
  expect([forGit.requests.length, forPip.requests.length]).toEqual([
    git.requests.length,
    index.requests.length,
  ])
  expect(forPip.requests[0].credentials).toBe(`ada:${PASSWORD}`)
  expectNoPassword(world, first.stderr)

  git.stop()
  index.stop()
  expect((await install(fromIndex, {}, "again")).status).toBe(0)
  expect(listTree(join(world.root, "again"))).toEqual(listTree(world.workspace))
})

test("an empty proxy clears the inherited ones in either case, and those of git's and pip's own files", async () => {
  const { world, git, index, install, fromIndex } = await setUp()
  const inherited = await serve(proxyTo(git, index))
  const names = ["http_proxy", "https_proxy", "all_proxy", "pip_proxy"]
  writeTree(world.root, {
    gitconfig: `[http]\nproxy = ${inherited.url}\n[core]\nautocrlf = true\n`,
    "pip.conf": `[global]\nproxy = ${inherited.url}\n`,
  })
  const env = {
    ...Object.fromEntries(
      names.flatMap((name) => [name, name.toUpperCase()]).map((name) => [name, inherited.url]),
    ),
    no_proxy: "",
    NO_PROXY: "",
    GIT_CONFIG_GLOBAL: join(world.root, "gitconfig"),
    PIP_CONFIG_FILE: join(world.root, "pip.conf"),
  }
  await cli(world, ["config", "set", "gitProxy", inherited.host])
  expect((await install([...fromIndex, "--git-proxy", "", "--remote", "SECOND"], env)).status).toBe(0)
  expect(inherited.requests).toEqual([])
  expect(git.requests[0].url).toContain("/upstream/.git/")
  expect(readFileSync(join(world.workspace, "shapes/__init__.py"), "utf8")).toBe(BUGGY)
})

describe("a remote that fails is explained, another is suggested, and nothing is left", () => {
  const failure = async (remote: (world: World) => Promise<string>, flags: Array<string> = []) => {
    const { world, install, fromIndex } = await setUp()
    await cli(world, ["config", "set", "stallSeconds", "2"])
    const { status, stderr } = await install([...fromIndex, "--remote", await remote(world), ...flags])
    expect(status).toBe(1)
    expect(stderr).toContain("Try another: --remote first, or --remote second")
    expect([listTree(world.workspace), listTree(join(world.cache, "git"))]).toEqual([[], []])
    return { world, stderr }
  }

  test("when it stalls", async () => {
    const { stderr } = await failure(async () => (await serve(silence)).url)
    expect(stderr).toContain("sent nothing for 2 s")
  })

  test("when it asks for a password", async () => {
    const remote = await serve((_, response) =>
      response.writeHead(401, { "www-authenticate": "Basic" }).end(),
    )
    expect((await failure(async () => remote.url)).stderr).toContain("asks for a password")
  })

  test("when it lacks the commit", async () => {
    const { stderr } = await failure(async ({ root }) => {
      execFileSync("git", ["init", "--quiet", join(root, "empty")])
      return "empty"
    })
    expect(stderr).toMatch(/empty does not have the commit [0-9a-f]{12}/)
  })

  test("when its proxy refuses, without showing the password", async () => {
    const [remote, proxy] = [await serve(silence), await serve(proxyTo())]
    const { world, stderr } = await failure(
      async () => withPassword(remote),
      ["--git-proxy", withPassword(proxy)],
    )
    expect(stderr).toContain(`The proxy was http://***@${proxy.host}`)
    expectNoPassword(world, stderr)
  })
})

test.for([
  ["git", false, "cannot be reached (connection refused). Correct --git-proxy"],
  ["pip", false, "cannot be reached (connection refused). Correct --pip-proxy"],
  ["git", true, "asks for a user and password that it accepts. Correct --git-proxy"],
])(
  "a %s proxy that fails (listening: %s) is blamed, and not the server behind it",
  async ([tool, listens, words]) => {
    const { world, install, fromIndex } = await setUp()
    const proxy = await (listens ? serve : openServer)((_, response) => response.writeHead(407).end())
    if (!listens) proxy.stop()
    const { stderr } = await install([...fromIndex, `--${tool}-proxy`, withPassword(proxy)])
    expect(stderr).toContain(`eval-guard: The proxy http://***@${proxy.host} ${words}`)
    expectNoPassword(world, stderr)
  },
)

test("a git that is too old is named as the cause, before anything is fetched", async () => {
  const { world, git, install, fromIndex } = await setUp()
  const bin = writeTree(join(world.root, "bin"), { git: "#!/bin/sh\necho git version 2.30.2\n" })
  chmodSync(join(bin, "git"), 0o755)
  const { stderr } = await install(fromIndex, { PATH: `${bin}:${process.env.PATH}` })
  expect([stderr, git.requests]).toEqual([
    expect.stringContaining("2.30.2, which is too old. Install git 2.31"),
    [],
  ])
})

test("an index that lacks a package is explained, and the others are named", async () => {
  const { world, install } = await setUp()
  const empty = await serve((_, response) => response.writeHead(404).end())
  const { status, stderr } = await install(["--pip-index", empty.url])
  expect(status).toBe(1)
  expect(stderr).toMatch(
    /No matching distribution found for iniconfig==.*pypi, tuna, aliyun, tencent, bfsu, sjtu/,
  )
  expect([listTree(world.workspace), listTree(join(world.cache, "python"))]).toEqual([[], []])
})

test.each([
  [["--remote", "gitee"], "Its verified remotes are: first, second."],
  [["--pip-index", "tunna"], '"tunna" is neither a known pip index'],
  [["--git-proxy", "ftp://ada:s3cret@somewhere"], "--git-proxy: expected host:port"],
  [["--python", "/bin/true"], "needs Python 3.10 or later, and /bin/true does not run as Python"],
])("%s is refused before anything is fetched", async (flags, message) => {
  const { world, git, install } = await setUp()
  rmSync(world.workspace, { recursive: true })
  const { stderr } = await install(flags)
  expect(stderr).toContain(message)
  expect(stderr).not.toContain("s3cret")
  expect([git.requests, existsSync(world.workspace)]).toEqual([[], false])
})
