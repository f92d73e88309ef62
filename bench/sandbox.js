// What the guard costs. Each measurement gives rows of [what, ours, compared with, figure, target].
import * as Effect from "effect/Effect"
import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { Settings } from "../dist/src/index.js"
import { root } from "../scripts/shell.js"
import { interleave, median, timed } from "./rounds.js"
import { plainBubblewrap, spawned, startSandboxRuntime } from "./subjects.js"

/**
 * @typedef {{ what: string, ours: string, reference: string, figure: number, unit: string, target: number }} Row
 * @typedef {Awaited<ReturnType<typeof import("./subjects.js").startHost>>} Host
 * @typedef {{ host: Host, backend: string, workspace: string, state: string, cache: string }} Bench
 * @typedef {(bench: Bench) => Promise<Array<Row>>} Measurement
 */

/** @type {(what: string, times: Awaited<ReturnType<typeof interleave>>, name: string, reference: string, target: number) => Row} */
export const ratioRow = (what, times, name, reference, target) => ({
  what,
  ours: `${times.millis(name).toFixed(1)} ms`,
  reference: `${reference}, ${times.millis(reference).toFixed(1)} ms`,
  figure: times.ratio(name, reference),
  unit: "x",
  target,
})

/** @type {Measurement} */
const commands = async ({ host, workspace: cwd }) => {
  const { session, run, close } = await host.open()
  const cases = {
    "bare spawn": timed(() => spawned(["true"], { cwd })),
    library: timed(() => run(["true"])),
    wrapped: timed(() => spawned(session.wrap(["true"]), { cwd })),
  }
  const small = await interleave(cases, 300)
  const ballast = Buffer.alloc(500 * 2 ** 20, 1)
  const large = await interleave(cases, 60)
  structuredClone(undefined, { transfer: [ballast.buffer] })
  await close()
  return [
    ratioRow("A command, through the library", small, "library", "bare spawn", 1),
    ratioRow("The same, with 500 MB in the host", large, "library", "bare spawn", 1),
    ratioRow("A command, through a wrapped argv", small, "wrapped", "bare spawn", 1.5),
  ]
}

/** @type {Measurement} */
const fresh = async ({ host, workspace: cwd }) => {
  const { run, close } = await host.open()
  const cases = { "bare spawn": timed(() => spawned(["true"], { cwd })), library: timed(() => run(["true"])) }
  const times = await interleave(cases, 300).finally(close)
  return [ratioRow("A command, in a host that has just started", times, "library", "bare spawn", 1)]
}

/** @type {Measurement} */
const opening = async ({ host, workspace }) => {
  const peer = await startSandboxRuntime(workspace)
  const ours = async () => {
    const startedAt = performance.now()
    const { run, close } = await host.open()
    await run(["true"])
    const millis = performance.now() - startedAt
    return close().then(() => millis)
  }
  const cases = {
    ours,
    "plain bubblewrap": timed(() => spawned([...plainBubblewrap(workspace), "true"], { cwd: workspace })),
    "sandbox-runtime": timed(() => peer.run("true")),
  }
  const times = await interleave(cases, 60).finally(peer.stop)
  return [
    ratioRow("Opening a session and running `true`", times, "ours", "plain bubblewrap", 2),
    ratioRow("The same", times, "ours", "sandbox-runtime", 0.5),
  ]
}

/** @type {Measurement} */
const exec = async ({ backend, workspace, state, cache }) => {
  const options = { env: { ...process.env, EVAL_GUARD_HOME: state, EVAL_GUARD_CACHE: cache } }
  const command = [join(root, "bin/eval-guard.js"), "exec", workspace, "--backend", backend, "--", "true"]
  const cases = {
    ours: timed(() => spawned([process.execPath, ...command], options)),
    "`node -e 0`": timed(() => spawned([process.execPath, "-e", "0"], options)),
  }
  return [ratioRow("`eval-guard exec DIR -- true`", await interleave(cases, 21), "ours", "`node -e 0`", 4)]
}

const FILES = 20_000
const TOUCH_FILES = `#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(void) {
  for (int i = 0; i < ${FILES}; i++) {
    char name[32];
    struct stat status;
    sprintf(name, "files/%d/%d", i / 200, i);
    int fd = open(name, O_RDONLY);
    if (fd < 0 || stat(name, &status) < 0 || close(fd) < 0) return 1;
  }
}`
const IMPORTS =
  "import argparse, collections, dataclasses, json, logging, pathlib, random, re, subprocess, typing"

/** @type {Measurement} */
const work = async ({ host, backend, workspace: cwd }) => {
  for (let file = 0; file < FILES; file++) {
    const folder = join(cwd, "files", `${Math.floor(file / 200)}`)
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, `${file}`), "")
  }
  execFileSync("cc", ["-O2", "-xc", "-", "-o", "touch-files"], { cwd, input: TOUCH_FILES })
  writeFileSync(join(cwd, "a.cpp"), '#include <iostream>\n#include <map>\nint main() { std::cout << "a"; }\n')

  const { run, close } = await host.open()
  const python = (await run(["python3", "-c", "import sys; print(sys.executable)"])).trim()
  const jobs = [
    ["Open, stat and close of 20,000 files", "./touch-files", 61, backend === "landlock" ? 1.5 : 1.1],
    ["Python's start, with 10 imports", `${python} -c '${IMPORTS}'`, 101, 1.05],
    ["A g++ compile", "g++ -O2 a.cpp -o a.out", 31, 1.05],
  ]
  const rows = []
  for (const [what, script, rounds, target] of jobs) {
    // Timed by the shell, so that the start of the command is left out.
    const argv = ["bash", "-ec", `s=\${EPOCHREALTIME/[.,]}; ${script}; echo $((\${EPOCHREALTIME/[.,]} - s))`]
    const cases = {
      ours: async () => Number(await run(argv)) / 1000,
      bare: async () => Number(await spawned(argv, { cwd })) / 1000,
    }
    rows.push(ratioRow(what, await interleave(cases, rounds), "ours", "bare", target))
  }
  await close()
  return rows
}

/** @type {(parent: number) => Array<number>} */
export const descendantsOf = (parent) =>
  readdirSync(`/proc/${parent}/task`)
    .flatMap((thread) => readFileSync(`/proc/${parent}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [])
    .flatMap((child) => [Number(child), ...descendantsOf(Number(child))])

/** @param {number} pid */
const isAlive = (pid) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

/** @type {Measurement} */
const expiry = async ({ host }) => {
  const setMinutes = (timeLimitMinutes) =>
    host.runtime.runPromise(Effect.flatMap(Settings.Settings, ({ update }) => update({ timeLimitMinutes })))
  await setMinutes(0.005)
  const delays = []
  for (let round = 0; round < 11; round++) {
    const { session, run, close } = await host.open()
    await run(["bash", "-c", "trap '' TERM; for n in {1..100}; do setsid sleep 600 & done; sleep 0.2"])
    let sleepers = descendantsOf(process.pid).filter(
      (pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "sleep\n",
    )
    if (sleepers.length !== 100) throw new Error(`${sleepers.length} processes are running, not 100`)
    const { endsAt } = await host.runtime.runPromise(
      Effect.zipRight(session.message("user"), session.deadline),
    )
    while ((sleepers = sleepers.filter(isAlive)).length > 0) await sleep(1)
    delays.push(Date.now() - endsAt)
    await close()
  }
  await setMinutes(90)
  const what = "From the deadline to 100 processes gone"
  return [
    {
      what,
      ours: `at worst ${Math.max(...delays)} ms`,
      reference: "",
      figure: median(delays),
      unit: " ms",
      target: 50,
    },
  ]
}

const SESSIONS = 200

/** Of this process and all beneath it. A page that several share is divided among them. */
export const megabytesInUse = () => {
  globalThis.gc()
  const sizes = [process.pid, ...descendantsOf(process.pid)].map((pid) =>
    Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]),
  )
  return sizes.reduce((sum, size) => sum + size) / 1024
}

/** @type {Measurement} */
const crowd = async ({ host, workspace }) => {
  const { run, close } = await host.open()
  // A yardstick that neither our sessions nor the host's size can change.
  const yardstick = timed(
    async () => void JSON.parse(JSON.stringify(Array.from({ length: 20_000 }, Math.random))),
  )
  const pace = async () => {
    const times = await interleave({ ours: timed(() => run(["true"])), yardstick }, 300)
    return { millis: times.millis("ours"), ratio: times.ratio("ours", "yardstick") }
  }
  await pace()
  const [alone, before, others] = [await pace(), megabytesInUse(), []]
  while (others.length < SESSIONS) {
    others.push(await host.open())
    await others.at(-1).run(["ls", workspace])
  }
  const each = (megabytesInUse() - before) / SESSIONS
  const crowded = await pace()
  for (const session of [...others, { close }]) await session.close()
  return [
    {
      what: "Memory for each of 200 open sessions",
      ours: "",
      reference: "",
      figure: each,
      unit: " MB",
      target: 3,
    },
    {
      what: "A command among them",
      ours: `${crowded.millis.toFixed(1)} ms`,
      reference: `alone, ${alone.millis.toFixed(1)} ms`,
      figure: crowded.ratio / alone.ratio,
      unit: "x",
      target: 1.1,
    },
  ]
}

// Those that make the host larger come last, since that slows a bare spawn and would flatter us.
export const measurements = { fresh, exec, opening, work, expiry, commands, crowd }
