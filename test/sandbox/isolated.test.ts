import * as Process from "@eval-guard/core/Process"
import { type Limits, Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import { statSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { type World } from "../support/files.ts"
import { BOTH, inWorld, testOn } from "../support/layers.ts"
import { start } from "../support/processes.ts"
import { confinementOf } from "./support.ts"

const MEBIBYTE = 1024 * 1024
const BURN = "import time\nkept = b'x' * 200 * 2**20\nwhile time.process_time() < 0.5: pass"

const isolated = (world: World, argv: ReadonlyArray<string>, limits: Limits = {}) =>
  Effect.gen(function* () {
    const process = yield* (yield* Sandbox).isolated(yield* confinementOf(world, { limits }), {
      argv,
      cwd: world.workspace,
    })
    return yield* Process.collect(process)
  })

const executable = (world: World, argv: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    return yield* (yield* Sandbox).executable(yield* confinementOf(world), { argv, cwd: world.workspace })
  })

test(
  "each limit stops a program that passes it",
  inWorld(function* (world) {
    const memory = yield* isolated(world, ["python3", "-c", BURN], { memoryBytes: 100 * MEBIBYTE })
    expect(memory.stderr.text).toContain("MemoryError")
    expect((yield* isolated(world, ["sh", "-c", "while :; do :; done"], { cpuSeconds: 1 })).signal).toBe(
      "SIGXCPU",
    )

    yield* isolated(world, ["sh", "-c", "head -c 3000000 /dev/zero > big"], { fileBytes: MEBIBYTE })
    expect(statSync(join(world.workspace, "big")).size).toBe(MEBIBYTE)
    const full = yield* isolated(world, ["sh", "-c", "head -c 3000000 /dev/zero > /tmp/big"], {
      temporaryBytes: MEBIBYTE,
    })
    expect(full.stderr.text).toContain("No space left")

    const forks = yield* isolated(world, ["sh", "-c", "for n in $(seq 600); do sleep 600 & echo; done"], {
      processes: 20,
    })
    expect(forks.stderr.text).toMatch(/fork/i)
    // As root the limit is on process ids, of which the kernel sets 300 aside.
    expect(forks.stdout.text.length).toBeLessThan(process.getuid() === 0 ? 320 : 20)
  }),
)

testOn(BOTH, "a single process can start threads, and no child", function* (world) {
  // A version manager's shim would fork.
  const python = yield* isolated(world, ["python3", "-c", "import sys; print(sys.executable)"])
  const script = `import os, subprocess, threading
threading.Thread(target=print, args=["thread"]).start()
for start in (os.fork, lambda: subprocess.run("true"), lambda: os.posix_spawn("/bin/true", ["true"], {})):
    try: start()
    except PermissionError: print("refused")`
  const { stdout } = yield* isolated(world, [python.stdout.text.trim(), "-c", script], {
    singleProcess: true,
  })
  expect(stdout.text.match(/thread|refused/g).toSorted()).toEqual(["refused", "refused", "refused", "thread"])
})

testOn(
  BOTH,
  "a referee that waits for the executable gets the program's output, signal, time and memory",
  function* (world) {
    const path = yield* executable(world, [
      "python3",
      "-c",
      `${BURN}\nimport os, sys\nprint(input(), sys.argv[1:], flush=True)\nos.abort()`,
    ])
    const referee = `import json, os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen([sys.argv[1], "it's", "--"]).pid, 0)
print(json.dumps([os.WTERMSIG(status), usage.ru_utime + usage.ru_stime > 0.49, usage.ru_maxrss > 200 * 1024]))`
    const { stdout } = yield* Effect.promise(
      () => start(["python3", "-c", referee, path], { input: "move\n" }).finished,
    )
    expect(stdout).toBe(`move ["it's", '--']\n[6, true, true]\n`)
  },
)
