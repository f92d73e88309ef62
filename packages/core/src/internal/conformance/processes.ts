import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { execFile, spawn } from "node:child_process"
import { readFileSync } from "node:fs"
import { getPriority } from "node:os"
import { type Case, eventually, makeSleep, same } from "./scene.ts"

const MEBIBYTE = 2 ** 20

/** Uses 200 MB, and 0.3 s of CPU. */
const BURN = `exec "$NODE" -e 'kept = Buffer.alloc(200 * 2 ** 20, 1); while (process.cpuUsage().user < 3e5); process.abort()'`

const onHost = ([program = "", ...args]: ReadonlyArray<string>, cwd: string) =>
  Effect.async<readonly [status: unknown, output: string]>((resume) => {
    execFile(program, args, { cwd }, (error, stdout) => resume(Effect.succeed([error?.code ?? 0, stdout])))
      .stdin?.on("error", () => {})
      .end("in")
  })

export const processes: ReadonlyArray<Case> = [
  {
    name: "a process of the host can be neither signalled, limited nor read",
    isQuick: true,
    *run({ open, secret }) {
      const { pid = 0 } = yield* Effect.acquireRelease(
        Effect.sync(() =>
          spawn("sleep", ["600"], { detached: true, stdio: "ignore", env: { ...process.env, secret } }),
        ),
        (canary) => Effect.sync(() => canary.kill("SIGKILL")),
      )
      const stateOf = (): unknown => [getPriority(pid), readFileSync(`/proc/${pid}/limits`, "utf8")]
      const before = stateOf()
      // The script skips a process id so low that it could belong to one of the sandbox's own processes.
      const script = `((${pid} < $$ + 9 && ${pid} >= $$)) && exec echo end
        for attempt in "kill -0 ${pid}" "kill -0 -- -${pid}" "renice -n 9 -p ${pid}" "prlimit --pid ${pid} --nofile=9" \\
          "grep ${secret} /proc/${pid}/environ"; do $attempt >&2 && echo "$attempt"; done; echo end`
      yield* same(yield* (yield* open()).says(script), "end", "what succeeded")
      yield* same(stateOf(), before, "the process")
    },
  },
  {
    name: "the environment is the confinement's, with no capability",
    isQuick: true,
    *run({ confine, open }) {
      const { env } = yield* confine()
      const script =
        "tr '\\0' '\\n' < /proc/$$/environ | cut -d= -f1; grep -E '^Cap(Prm|Eff|Amb):.*[1-9a-f]' /proc/self/status"
      const own = /^(HOME|TMPDIR|USER|LOGNAME|PWD|CANARY|SHOWN|NODE|GIT_\w+_NOSYSTEM|PIP_CONFIG_FILE)$/
      const found = (yield* (yield* open()).says(script)).split("\n").filter((name) => !own.test(name))
      yield* same(found.toSorted(), Object.keys(env).toSorted(), "the variables")
    },
  },
  {
    name: "input, output, statuses and signals pass, and one command can signal another's child",
    *run({ open }) {
      const { run, says } = yield* open()
      const { code, stdout, stderr } = yield* run("cat; echo err >&2; exit 3", { stdin: "in" })
      yield* same([code, stdout.text, stderr.text], [3, "in", "err\n"], "the outcome")
      yield* same((yield* run("kill -SEGV $$")).signal, "SIGSEGV", "the signal")
      const sleep = makeSleep()
      const pid = yield* says(`${sleep.command} & echo $!`)
      yield* eventually("the child's start", () => sleep.count() === 1)
      yield* run(`kill ${pid}`)
      yield* eventually("the child's end", () => sleep.count() === 0)
    },
  },
  {
    name: "a wrapped command runs inside, and exits 125 once the session has ended",
    *run({ open, workspace, canary }) {
      const argv = yield* Effect.scoped(
        Effect.gen(function* () {
          const wrapped = (yield* open()).wrap(
            ["bash", "-c", 'cat - "$0"; echo " $PWD $A"; exit 9', canary],
            { env: { A: "a" } },
          )
          yield* same(yield* onHost(wrapped, workspace), [9, `in ${workspace} a\n`], "the outcome")
          return wrapped
        }),
      )
      yield* same(yield* onHost(argv, workspace), [125, ""], "the outcome without a sandbox")
    },
  },
  {
    name: "the deadline ends every process of its session and of no other, while the host is blocked",
    isQuick: true,
    *run({ open }) {
      const [session, other, sleep, spared] = [yield* open(), yield* open(), makeSleep(), makeSleep()]
      yield* session.run(
        `trap '' TERM; (setsid ${sleep.command} &); setsid bash -c '${sleep.command} & wait' &`,
      )
      yield* other.run(`${spared.command} &`)
      yield* eventually("the start", () => sleep.count() === 2 && spared.count() === 1)
      const deadline = Date.now() + 100
      yield* session.setDeadline(deadline)
      while (sleep.count() > 0 && Date.now() < deadline + 30_000) continue
      yield* same(
        [Date.now() >= deadline, sleep.count(), spared.count()],
        [true, 0, 1],
        "in time, left over, spared",
      )
    },
  },
  {
    name: "nothing outlives an interrupted command, a closed session or an isolated run",
    *run({ open, isolated }) {
      const sleep = makeSleep()
      const orphan = `read -r < <(setsid bash -c 'echo; exec ${sleep.command}' &)`
      yield* Effect.scoped(
        Effect.gen(function* () {
          const { run } = yield* open()
          const command = yield* Effect.fork(run(`set -m; trap '' TERM; ${sleep.command} & ${sleep.command}`))
          yield* eventually("the start", () => sleep.count() === 2)
          yield* Fiber.interrupt(command)
          yield* eventually("the end", () => sleep.count() === 0)
          yield* run(orphan)
          yield* eventually("the orphan's start", () => sleep.count() === 1)
        }),
      )
      yield* same(sleep.count(), 0, "after the session")
      yield* isolated(orphan)
      yield* same(sleep.count(), 0, "after the isolated run")
    },
  },
  {
    name: "an isolated run gives the program's own time, memory and signal, also to a referee",
    *run({ backend, isolated, confine, bash, workspace }) {
      const { signal, cpuMillis, peakMemoryBytes } = yield* isolated(BURN)
      yield* same(
        [signal, cpuMillis >= 300, peakMemoryBytes > 200 * MEBIBYTE],
        ["SIGABRT", true, true],
        "signal, time, memory",
      )
      yield* same(
        (yield* isolated(":")).peakMemoryBytes < 20 * MEBIBYTE,
        true,
        "whether an idle one is small",
      )

      const executable = yield* backend.executable(
        yield* confine(),
        bash(`cat "$CANARY" ~/kept; echo kept > ~/kept; ${BURN}`),
      )
      const referee =
        'TIMEFORMAT="%U"; for game in 1 2; do { time "$0" 2>/dev/null; } 2>&1 | tail -1 | tr -d .,; done; "$0"; echo $?'
      const [first, second, status] = (yield* onHost(["bash", "-c", referee, executable], workspace))[1]
        .split("\n")
        .map(Number)
      yield* same([Math.min(first ?? 0, second ?? 0) >= 290, status], [true, 134], "time and status")
    },
  },
  {
    name: "each limit stops a program that passes it",
    *run({ isolated }) {
      const big = "head -c 3M /dev/zero > big; stat -c %s big"
      const outcomes = [
        (yield* isolated("x=$(head -c 50M /dev/zero | tr '\\0' x) && echo kept", {
          limits: { memoryBytes: 32 * MEBIBYTE },
        })).stdout.text,
        (yield* isolated("while :; do :; done", { limits: { cpuSeconds: 1 } })).signal,
        (yield* isolated(big, { limits: { fileBytes: MEBIBYTE } })).stdout.text,
        (yield* isolated("echo one; (echo two)", { limits: { singleProcess: true } })).stdout.text,
      ]
      yield* same(outcomes, ["", "SIGXCPU", `${MEBIBYTE}\n`, "one\n"], "memory, CPU, file size, children")
    },
  },
  {
    name: "processes that each keep to the limit on memory are stopped together",
    needs: ({ totalMemory }) => totalMemory,
    *run({ isolated }) {
      const script = `for n in 1 2 3 4; do "$NODE" -e 'kept = Buffer.alloc(2 ** 27, 1); setTimeout(console.log, 3000, 1)' & done; wait`
      const { stdout } = yield* isolated(script, { limits: { totalMemoryBytes: 300 * MEBIBYTE } })
      yield* same(stdout.text.length < 8, true, "whether some were stopped")
    },
  },
]
