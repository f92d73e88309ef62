/** Machines on which bubblewrap has trouble. A stand-in tests our diagnosis only, not the platform that it imitates. */
import { execFileSync } from "node:child_process"
import { chmodSync, cpSync, existsSync, mkdirSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import {
  CANARY,
  listTree,
  makeWorld,
  repository,
  type World,
  writeTree,
} from "../../../test/support/files.ts"
import { harborTask } from "../../../test/support/images.ts"
import { cli, cliArgv, environmentOf, start } from "../../../test/support/processes.ts"
import { toyTask } from "../../../test/support/tasks.ts"

const BWRAP = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim()

/** It complains when it is given `flag`, and otherwise is the real one. */
const withStandIn = (world: World, flag: string, complaint: string) => {
  const script = `#!/bin/sh\ncase " $* " in *" ${flag} "*) echo '${complaint}' >&2; exit 1;; esac\nexec ${BWRAP} "$@"\n`
  chmodSync(join(writeTree(join(world.root, "stubs"), { bwrap: script }), "bwrap"), 0o755)
  return { env: { PATH: `${world.root}/stubs:${process.env.PATH}` } }
}

/** In a user namespace of the test's own, in which `prepare` runs first. */
const inNamespace = (world: World, prepare: string, args: Array<string>) =>
  start(["unshare", "-Urm", "sh", "-ec", `${prepare}; exec "$@"`, "sh", ...cliArgv(...args)], {
    cwd: world.root,
    env: environmentOf(world),
  }).finished

test.for([
  ["--unshare-all", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor profile"],
  ["--proc", "bwrap: Can not mount proc on /newroot/proc: Operation not permitted", "probably a container"],
  ["--unshare-user", "bwrap: Creating new namespace failed: Invalid argument", "WSL1"],
  ["--as-pid-1", "bwrap: Unknown option --as-pid-1", "too old"],
])(
  "with bwrap chosen, a failure at %s is explained, and nothing runs or is scored",
  async ([flag, complaint, cure]) => {
    const world = makeWorld()
    const args = [
      "run",
      toyTask(world),
      "--backend",
      "bwrap",
      "--workspace",
      "ws",
      "--json",
      "--",
      "touch",
      "ran",
    ]
    const { status, stdout } = await cli(world, args, withStandIn(world, flag, complaint))
    expect([status, JSON.parse(stdout).error]).toEqual([
      1,
      { type: "SandboxUnavailable", message: expect.stringContaining(cure) },
    ])
    expect([listTree(world.workspace), existsSync(join(world.state, "runs"))]).toEqual([[], false])
  },
)

test("with none chosen, the weaker backend is announced once and recorded, and doctor warns", async () => {
  const world = makeWorld()
  const options = withStandIn(
    world,
    "--proc",
    "bwrap: Can not mount proc on /newroot/proc: Operation not permitted",
  )
  const { stdout, stderr } = await cli(
    world,
    ["run", toyTask(world), "--agent", "reference", "--json"],
    options,
  )
  expect(stderr.match(/Using the weaker landlock sandbox.*probably a container/g)).toHaveLength(1)
  expect(JSON.parse(stdout)).toMatchObject({
    result: { reward: 1 },
    provenance: { backend: "landlock", recorder: "seccomp" },
  })
  expect(await cli(world, ["doctor"], options)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/warning +bwrap sandbox.*\nok +landlock sandbox.*recorder: seccomp/),
  })
})

test("without user namespaces, a task still validates and a detached job still runs", async () => {
  const world = makeWorld()
  const without = (...args: Array<string>) =>
    inNamespace(world, "echo 0 > /proc/sys/user/max_user_namespaces", args)
  expect(await without("validate", toyTask(world))).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("may not create user namespaces"),
  })
  const { id } = JSON.parse(
    (await without("evaluate", "ws", "--task", toyTask(world), "--detach", "--json")).stdout,
  )
  await cli(world, ["jobs", "logs", id, "--follow"])
  expect((await cli(world, ["jobs", "show", id, "--json"])).stdout).toMatch(/"backend": ?"landlock"/)
})

test.for([
  [
    "user namespaces",
    "echo 0 > /proc/sys/user/max_user_namespaces",
    /may not create user namespaces.*check the sysctls user.max_user_namespaces/s,
  ],
  [
    "a file system that takes an overlay",
    "mkdir -p a b c cache; mount -t overlay -o userxattr,lowerdir=a,upperdir=b,workdir=c none cache",
    /lets no user mount an overlay, or not on this file system.*local file system such as ext4/s,
  ],
])("without %s, a task with an image is refused with the cause and the cure", async ([, prepare, words]) => {
  const world = makeWorld()
  const task = harborTask(world, { "environment/Dockerfile": "FROM scratch\nWORKDIR /app" })
  expect(await inNamespace(world, prepare, ["validate", task])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(words),
  })
})

test("without /dev/fuse the recorder is seccomp, and a mount of somebody else's changes nothing", async () => {
  const world = makeWorld()
  const prepare = "mount --bind /dev/null /dev/fuse; mkdir extra; mount --bind sibling extra"
  const agent = ["cat", world.canary, join(world.root, "extra/canary.txt")]
  const { stdout, stderr } = await inNamespace(world, prepare, [
    "run",
    toyTask(world),
    "--workspace",
    "ws",
    "--json",
    "--",
    ...agent,
  ])
  expect(stderr).not.toContain(CANARY)
  expect(JSON.parse(stdout).provenance).toMatchObject({
    backend: "bwrap",
    recorder: "seccomp",
    audit: { refusals: agent.slice(1).map((target) => ({ target })) },
  })
})

test("as on NixOS, bwrap and a toolchain that links into a store are found by PATH alone, with our package under a home", async () => {
  const world = makeWorld()
  const home = writeTree(join(world.root, "home"), {
    "store/abc/bin/tool": "#!/bin/sh\necho tool ran\n",
    beside: CANARY,
  })
  chmodSync(join(home, "store/abc/bin/tool"), 0o755)
  mkdirSync(join(home, "profile/bin"), { recursive: true })
  symlinkSync("../../store/abc/bin/tool", join(home, "profile/bin/tool"))
  symlinkSync(BWRAP, join(home, "profile/bin/bwrap"))
  execFileSync("python3", ["-m", "venv", "--without-pip", join(home, "venv")])
  const ours = join(home, "venv/lib/node_modules/eval-guard")
  for (const part of ["package.json", "bin", "dist/exec.cjs", "native"])
    cpSync(join(repository, part), join(ours, part), { recursive: true })
  symlinkSync(join(repository, "node_modules"), join(ours, "node_modules"))

  for (const folder of ["profile", "store"])
    await cli(world, ["config", "add", "readablePaths", join(home, folder)])
  const script = `tool; python3 -c 'print("venv ran")'; : > ~/x; : > ${home}/store/new && echo wrote; cat ${home}/beside ${ours}/package.json`
  const env = environmentOf(world, { HOME: home, PATH: `${home}/profile/bin:${home}/venv/bin` })
  const argv = [
    process.execPath,
    join(ours, "bin/eval-guard.js"),
    "exec",
    "ws",
    "--backend",
    "bwrap",
    "--",
    "bash",
    "-c",
    script,
  ]
  expect((await start(argv, { cwd: world.root, env }).finished).stdout).toBe("tool ran\nvenv ran\n")
})

test("doctor says how to install bubblewrap", async () => {
  expect(
    await cli(makeWorld(), ["doctor", "--backend", "bwrap"], { env: { PATH: "/nowhere" } }),
  ).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/FAILED +bwrap sandbox.*apt-get install bubblewrap/),
  })
})

test("exec skips a self-test that has just passed, until bubblewrap or a setting changes", async () => {
  const world = makeWorld()
  const [bin, log] = [join(world.root, "bin"), join(world.root, "starts")]
  const installBubblewrap = () => {
    writeTree(bin, { bwrap: `#!/bin/sh\n[ "$1" = --help ] || echo >> ${log}\nexec ${BWRAP} "$@"\n` })
    chmodSync(join(bin, "bwrap"), 0o755)
  }
  const sandboxesStarted = async () => {
    writeTree(world.root, { starts: "" })
    const env = { PATH: `${bin}:${process.env.PATH}` }
    expect((await cli(world, ["exec", "ws", "--backend", "bwrap", "--", "true"], { env })).status).toBe(0)
    return statSync(log).size
  }
  installBubblewrap()
  // The hour may turn between two of these.
  const counts = [await sandboxesStarted(), Math.min(await sandboxesStarted(), await sandboxesStarted())]
  installBubblewrap()
  counts.push(await sandboxesStarted())
  await cli(world, ["config", "add", "readablePaths", bin])
  expect([...counts, await sandboxesStarted()]).toEqual([2, 1, 2, 2])
})

test("the recorder `writes` leaves reads off the record, refuses them all the same, and is named", async () => {
  const world = makeWorld()
  await cli(world, ["config", "set", "recorder", "writes"])
  const script = `cat ${world.canary} > answer; echo > ${world.canary}`
  const run = ["run", toyTask(world), "--backend", "landlock", "--workspace", "ws", "--json"]
  const { provenance } = JSON.parse((await cli(world, [...run, "--", "sh", "-c", script])).stdout)
  expect(provenance).toMatchObject({
    recorder: "writes",
    audit: { refusals: [{ access: "write", target: world.canary }] },
  })
  expect(statSync(join(world.workspace, "answer")).size).toBe(0)
})
