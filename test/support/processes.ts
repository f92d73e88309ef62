import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { fixture, repository, shareCache, type World } from "./files.ts"

export interface Finished {
  status: number | null
  signal: string | null
  stdout: string
  stderr: string
}

/** Starts a program, and kills it if it outlives the test. */
export const start = (
  [program, ...args]: ReadonlyArray<string>,
  options: SpawnOptions & { input?: string } = {},
) => {
  const child: ChildProcess = spawn(program, args, options)
  onTestFinished(() => void child.kill("SIGKILL"))
  const output = { stdout: "", stderr: "" }
  child.stdout?.setEncoding("utf8").on("data", (text) => (output.stdout += text))
  child.stderr?.setEncoding("utf8").on("data", (text) => (output.stderr += text))
  child.stdin?.on("error", () => {}).end(options.input ?? "")
  const finished = new Promise<Finished>((resolve, reject) => {
    child.on("error", reject).on("close", (status, signal) => resolve({ status, signal, ...output }))
  })
  return { child, output, finished }
}

export const environmentOf = (world: World, extra: NodeJS.ProcessEnv = {}) => {
  // With their compiled code in the cache, the command and pip start in a fraction of the time.
  shareCache(world.cache, "code", "pip")
  return { ...process.env, EVAL_GUARD_HOME: world.state, EVAL_GUARD_CACHE: world.cache, ...extra }
}

export const cliArgv = (...args: Array<string>) => [
  process.execPath,
  join(repository, "bin", "eval-guard.js"),
  ...args,
]

/** Starts the built command. */
export const startCli = (world: World, args: Array<string>, options: Parameters<typeof start>[1] = {}) =>
  start(cliArgv(...args), { cwd: world.root, ...options, env: environmentOf(world, options.env) })

export const cli = (...args: Parameters<typeof startCli>) => startCli(...args).finished

/** Waits for a condition. The test's own timeout bounds the wait. */
export const until = async (condition: () => unknown) => {
  let running = true
  onTestFinished(() => void (running = false))
  for (let asked = performance.now(); !(await condition()); asked = performance.now()) {
    if (!running) return
    // A costly condition is asked less often, so that it leaves the CPU to what it waits for.
    await sleep(Math.min(10 + 10 * (performance.now() - asked), 250))
  }
}

/** The ids of the machine's processes whose command line holds `marker`. */
export const processesWith = (marker: string) =>
  readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(marker)
    } catch {
      return false
    }
  })

/** A listener of the test's own, on a loopback port or a Unix socket, that counts its connections. */
export const listen = async (path?: string) => {
  const listener = { port: 0, connections: 0 }
  const server = createServer((socket) => {
    listener.connections++
    socket.destroy()
  })
  onTestFinished(() => void server.close())
  await new Promise<void>((resolve) =>
    server.listen(path ? { path } : { host: "127.0.0.1", port: 0 }, resolve),
  )
  const address = server.address()
  listener.port = typeof address === "object" && address !== null ? address.port : 0
  return listener
}

type TerminalStep = { expect: string } | { send: string } | { resize: [rows: number, columns: number] }

/** Plays a person at a terminal. Resolves with all that the screen showed, and the program's exit status. */
export const atTerminal = async (
  argv: ReadonlyArray<string>,
  steps: Array<TerminalStep>,
  options: SpawnOptions,
) => {
  const { stdout, stderr } = await start(
    ["python3", fixture("terminal.py"), JSON.stringify(steps), ...argv],
    options,
  ).finished
  if (stderr !== "") throw new Error(stderr)
  const played: { screen: string; status: number; modesRestored: boolean } = JSON.parse(stdout)
  return played
}
