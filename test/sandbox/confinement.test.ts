import * as Effect from "effect/Effect"
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { repository, writeTree } from "../support/files.ts"
import { BOTH, inWorld, testOn } from "../support/layers.ts"
import { listen, processesWith, until } from "../support/processes.ts"
import { openSession, uniqueSleep } from "./support.ts"

test(
  "only the workspace and private folders are mounted writable, and no capability is left",
  inWorld(function* (world) {
    const { sh } = yield* openSession(world)
    const writable = (yield* sh(`awk '$6 ~ /^rw/ { print $5 }' /proc/self/mountinfo`)).stdout.text
      .trim()
      .split("\n")
    // Root owns these, so for root they must be read-only too.
    const rootsOwn = /^\/proc$|^\/dev\/(null|zero|full|u?random|tty)$/
    expect(writable.filter((path) => process.getuid() === 0 || !rootsOwn.test(path)).toSorted()).toEqual(
      ["/dev/pts", "/dev/shm", "/home/sandbox", "/tmp", world.workspace].toSorted(),
    )
    expect((yield* sh("grep -cE '^Cap(Prm|Eff|Amb):\\s0+$' /proc/self/status")).stdout.text).toBe("3\n")
  }),
)

test(
  "our own package stays hidden inside a readable folder",
  inWorld(function* (world) {
    const { sh } = yield* openSession(world, { readOnly: [dirname(repository)] })
    expect(yield* sh(`test -d ${repository} && ls -A ${repository}`)).toMatchObject({
      code: 0,
      stdout: { text: "" },
    })
  }),
)

testOn(BOTH, "a readable path that an agent has replaced with a link shows nothing", function* (world) {
  symlinkSync(dirname(world.canary), join(world.workspace, "data"))
  const { sh } = yield* openSession(world, { readOnly: [join(world.workspace, "data")] })
  expect((yield* sh("cat data/canary.txt")).code).toBe(1)
})

testOn(
  BOTH,
  "a toolchain that links into a store runs, and what lies beside the store does not show",
  function* (world) {
    writeTree(world.root, { "store/abc/bin/tool": "echo tool ran" })
    mkdirSync(join(world.root, "profiles"))
    symlinkSync("../store/abc", join(world.root, "profiles/current"))
    const { sh } = yield* openSession(world, { readOnly: [join(world.root, "profiles/current/bin")] })
    expect((yield* sh(`sh ${world.root}/profiles/current/bin/tool; cat ${world.canary}`)).stdout.text).toBe(
      "tool ran\n",
    )
  },
)

test(
  "forbidden socket families, io_uring, keyrings and user namespaces cannot be created",
  inWorld(function* (world) {
    const { run } = yield* openSession(world)
    const probe = `import ctypes, errno, platform, socket
def family(*args):
    try: socket.socket(*args).close(); return "created"
    except OSError as error: return errno.errorcode[error.errno]
libc = ctypes.CDLL(None, use_errno=True)
def call(result): return "worked" if result >= 0 else errno.errorcode[ctypes.get_errno()]
keyctl = {"x86_64": 250, "aarch64": 219}[platform.machine()]
print(family(socket.AF_VSOCK), family(socket.AF_PACKET, socket.SOCK_RAW), family(socket.AF_ALG, socket.SOCK_SEQPACKET),
      family(socket.AF_NETLINK, socket.SOCK_RAW, 15), family(socket.AF_INET), family(socket.AF_UNIX))
print(call(libc.syscall(425, 1, None)), call(libc.syscall(keyctl, -1)), call(libc.unshare(0x10000000)))`
    expect((yield* run(["python3", "-c", probe])).stdout.text).toBe(
      "EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT EPROTONOSUPPORT created created\nENOSYS ENOSYS EPERM\n",
    )
  }),
)

const connect = (address: string) => [
  "python3",
  "-c",
  `import socket; socket.socket(socket.AF_UNIX).connect(${address})`,
]

test(
  "the host's Unix sockets are out of reach, even in the workspace, and the sandbox's own work",
  inWorld(function* (world) {
    const paths = [join(world.root, "beside"), join(world.workspace, "inside"), `\0${world.root}`]
    const listeners = yield* Effect.promise(() => Promise.all(paths.map(listen)))
    const { run } = yield* openSession(world)
    for (const path of paths) expect((yield* run(connect(JSON.stringify(path)))).code, path).toBe(1)
    expect(listeners.map(({ connections }) => connections)).toEqual([0, 0, 0])

    const own =
      "import socket; s = socket.socket(1); s.bind('own'); s.listen(); socket.socket(1).connect('own')"
    expect((yield* run(["python3", "-c", own])).code).toBe(0)
  }),
)

testOn(BOTH, "moving files between folders works", function* (world) {
  const { run } = yield* openSession(world)
  writeTree(world.workspace, { "a/file": "", "b/other": "" })
  expect((yield* run(["python3", "-c", "import os; os.rename('a/file', 'b/file')"])).code).toBe(0)
})

testOn(BOTH, "a deadline that was cleared ends nothing", function* (world) {
  const session = yield* openSession(world)
  yield* session.setDeadline(Date.now() + 200)
  yield* session.setDeadline(undefined)
  expect((yield* session.sh("sleep 0.4")).code).toBe(0)
})

testOn(BOTH, "killing the supervisor ends the sandbox", function* (world) {
  const session = yield* openSession(world)
  const sleep = uniqueSleep()
  yield* session.sh(`setsid ${sleep.join(" ")} &`)
  const isOurChild = (pid: string) =>
    readFileSync(`/proc/${pid}/status`, "utf8").includes(`PPid:\t${process.pid}\n`)
  process.kill(Number(processesWith(world.workspace).find(isOurChild)), "SIGKILL")
  yield* Effect.promise(() => until(() => processesWith(sleep[1]).length === 0 && !session.isAlive()))
  expect((yield* Effect.flip(session.sh(": > ran")))._tag).toBe("SandboxUnavailable")
  expect(existsSync(join(world.workspace, "ran"))).toBe(false)
})
