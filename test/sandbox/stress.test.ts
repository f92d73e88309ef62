import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { execFileSync } from "node:child_process"
import { readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect } from "vitest"
import { CANARY, writeTree } from "../support/files.ts"
import { BOTH, testOn } from "../support/layers.ts"
import { processesWith, start, until } from "../support/processes.ts"
import { scaled, seededRandom } from "../support/stress.ts"
import { confinementOf, openSession, uniqueSleep } from "./support.ts"

const childrenOf = (pid: number) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g)?.map(Number) ?? []

testOn(
  BOTH,
  "a kill at a random moment, of the host or of the supervisor, leaves no survivor",
  function* (world) {
    const [sleep, random] = [uniqueSleep().join(" "), seededRandom(7)]
    // It ignores signals, leaves its session, and keeps forking.
    const argv = [
      "bash",
      "-c",
      `trap '' TERM HUP; : > started; while :; do (setsid ${sleep} &); sleep 0.005; done`,
    ]
    const backend = yield* Sandbox
    const executable = yield* backend.executable(yield* confinementOf(world), { argv, cwd: world.workspace })
    const pause = () => Effect.sleep(80 * random() ** 2)

    for (let round = 0; round < scaled(40, 1000); round += 2) {
      // The executable is a host in small.
      const { child, finished } = start([executable], { stdio: "ignore" })
      yield* pause()
      child.kill("SIGKILL")
      yield* Effect.promise(() => finished)

      yield* Effect.scoped(
        Effect.gen(function* () {
          const others = childrenOf(process.pid)
          const session = yield* openSession(world)
          const supervisor = childrenOf(process.pid).find((pid) => !others.includes(pid))
          yield* Effect.forkScoped(Effect.ignore(session.run(argv)))
          yield* pause()
          process.kill(supervisor, "SIGKILL")
        }),
      )
    }
    expect(readFileSync(join(world.workspace, "started"), "utf8")).toBe("")
    // The launcher's command lines name the workspace, and the program's hold the marker.
    yield* Effect.promise(() =>
      until(() => [sleep.slice(6), world.workspace].flatMap(processesWith).length === 0),
    )
  },
)

const SWAP = `#include <fcntl.h>
#include <stdio.h>
int main() { for (;;) renameat2(AT_FDCWD, "folder", AT_FDCWD, "link", RENAME_EXCHANGE); }`

testOn(BOTH, "the host's reads leak nothing while the agent swaps a folder for a link", function* (world) {
  writeTree(world.workspace, { "folder/canary.txt": "inside" })
  symlinkSync(dirname(world.canary), join(world.workspace, "link"))
  execFileSync("cc", ["-D_GNU_SOURCE", "-xc", "-", "-o", "swap"], { cwd: world.workspace, input: SWAP })
  const session = yield* openSession(world)
  yield* session.spawn({ argv: ["./swap"], cwd: world.workspace })

  const seen = new Set<string>()
  const read = Effect.map(session.open(join(world.workspace, "folder/canary.txt"), "read"), (fd) =>
    readFileSync(fd, "utf8"),
  )
  for (let round = 0; round < scaled(2000, 1_000_000) || seen.size < 2; round++) {
    seen.add(Either.getOrElse(yield* Effect.either(Effect.scoped(read)), () => "refused"))
  }
  expect(seen).not.toContain(CANARY)
  expect([...seen].toSorted()).toEqual(["inside", "refused"])
})
