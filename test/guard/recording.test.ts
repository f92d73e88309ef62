import { Guard } from "@eval-guard/core/Guard"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { statSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CANARY, listTree, tempFolder, writeTree } from "../support/files.ts"
import { BOTH, inWorld, testOn } from "../support/layers.ts"
import { scaled } from "../support/stress.ts"

const python = (script: string) => ["python3", "-c", script]

test(
  "the FUSE root records stats, listings and links, each with its whole path",
  inWorld(function* (world) {
    expect((yield* (yield* Sandbox).capabilities).recorder).toBe("fuse")
    const outside = dirname(world.canary)
    const inHostsTmp = join(writeTree(tempFolder("/tmp"), { file: CANARY }), "file")
    writeTree(world.workspace, { "deep/key": CANARY })
    symlinkSync(outside, join(world.workspace, "link"))
    const session = yield* (yield* Guard).open({
      workspace: world.workspace,
      hidden: [join(world.workspace, "deep/key")],
    })
    yield* session.run(
      python(`import os
for attempt in [lambda: os.stat("${outside}/stat"), lambda: os.access("${outside}/access", 0), lambda: os.readlink("link/readlink"),
                lambda: os.mkdir("link/mkdir"), lambda: os.stat("sibling/relative", dir_fd=os.open("..", os.O_PATH)),
                lambda: os.listdir(".."), lambda: open("${inHostsTmp}"), lambda: open("deep/key"), lambda: open("/tmp/own", "w")]:
    try: attempt()
    except OSError: pass`),
    )
    expect((yield* session.audit).refusals.map(({ access, target }) => `${access} ${target}`)).toEqual([
      ...[join(world.workspace, "deep/key"), inHostsTmp].map((path) => `read ${path}`),
      ...["stat", "access", "readlink"].map((name) => `read ${outside}/${name}`),
      `write ${outside}/mkdir`,
      ...[`${outside}/relative`, world.root].map((path) => `read ${path}`),
    ])
  }),
)

test(
  "under the FUSE root no storm of signals makes an open fail",
  inWorld(function* (world) {
    const session = yield* (yield* Guard).open({ workspace: world.workspace })
    const storm = python(`import ctypes, os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
libc = ctypes.CDLL(None)
print(sum(libc.close(libc.open(b".", 0)) != 0 for _ in range(50000)))
signal.setitimer(signal.ITIMER_REAL, 0)`)
    expect((yield* session.run(storm)).stdout.text).toBe("0\n")
  }),
)

testOn(BOTH, "a datagram is recorded whichever call sends it", function* (world) {
  const listener = createSocket("udp4").bind(0, "127.0.0.1")
  onTestFinished(() => void listener.close())
  yield* Effect.promise(() => once(listener, "listening"))
  const { port } = listener.address()
  const session = yield* (yield* Guard).open({ workspace: world.workspace })
  yield* session.run(
    python(`import socket
out, to = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), ("127.0.0.1", ${port})
for send in [lambda: out.sendto(b"a", to), lambda: out.sendmsg([b"a"], [], 0, to)]:
    try: send()
    except OSError: pass`),
  )
  expect((yield* session.audit).refusals).toMatchObject([{ target: `127.0.0.1:${port}`, count: 2 }])
})

test(
  "a flood of refusals is counted in full, and costs neither the disk nor the host's memory",
  inWorld(function* (world) {
    const attempts = scaled(10_000, 1_000_000)
    const session = yield* (yield* Guard).open({ id: "flood", workspace: world.workspace })
    const before = process.memoryUsage().heapUsed
    yield* session.run(python(`import os\nfor n in range(${attempts}): os.access(f"../sibling/{n}", 0)`))
    const { refusals, unlisted } = yield* session.audit
    expect([refusals.length, refusals.length + unlisted]).toEqual([1000, attempts])
    expect(process.memoryUsage().heapUsed - before).toBeLessThan(64 * 2 ** 20)
    const stored = listTree(world.state).map(
      (path) => statSync(join(world.state, path), { throwIfNoEntry: false })?.size ?? 0,
    )
    expect(Math.max(...stored)).toBeLessThan(2 ** 20)
  }),
)
