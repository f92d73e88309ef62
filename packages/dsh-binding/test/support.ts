/** The real DSH, in a home of its own, with the packed plugin and a scripted model. */
import { execFile, spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { afterAll, beforeAll } from "vitest"
import { repository, shareCache, SHARED, writeTree } from "../../../test/support/files.ts"
import { type Call, type Model, type Script, startModel } from "../../../test/support/model.ts"
import { cliArgv, until } from "../../../test/support/processes.ts"
import { sharedFolder } from "../../../test/support/shared.ts"

export const DSH_TOOLS = process.env.DSH_UNDER_TEST ?? join(repository, ".tools", "dsh")

export const bash = (command: string, more = {}): Call => [
  "bash",
  { command, description: "A step", ...more },
]

export class Dsh {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "eval-guard-test-")))
  readonly home = writeTree(join(this.root, "home"), {})
  model: Model
  url = ""
  #process: ReturnType<typeof spawn> | undefined

  get env() {
    return {
      PATH: `${DSH_TOOLS}/bin:${process.env.PATH}`,
      HOME: this.home,
      TMPDIR: writeTree(join(this.root, "tmp"), {}),
      LANG: "C.UTF-8",
      NODE_COMPILE_CACHE: join(SHARED, "node-code"),
      DSH_TELEMETRY_DISABLED: "1",
      DEEPSEEK_API_KEY: "scripted",
      DEEPSEEK_BASE_URL: this.model.url,
      DEEPSEEK_SEARCH_BASE_URL: this.model.url,
      // The plugin must install with no registry, and pnpm must not look for a newer self.
      pnpm_config_offline: "true",
      pnpm_config_update_notifier: "false",
    }
  }

  async run([program, ...args]: Array<string>, { env = {}, cwd = this.root } = {}) {
    return (await promisify(execFile)(program, args, { env: { ...this.env, ...env }, cwd })).stdout
  }

  evalGuard = (...args: Array<string>) => this.run(cliArgv(...args))

  /** Gives this home the profiles as `dsh install` leaves them. The command itself runs once for all homes. */
  async addPlugin() {
    const installed = await sharedFolder("dsh-home", (home) =>
      this.run(cliArgv("dsh", "install"), { env: { HOME: home } }),
    )
    await this.run(["cp", "-a", join(installed, ".dsh", "profiles"), join(this.home, ".dsh")])
  }

  async boot(flags: Array<string> = [], env = {}, port = "0") {
    const child = spawn("dsh", ["--profile", "web", ...flags, "--port", port, "--no-open"], {
      env: { ...this.env, ...env },
      cwd: this.root,
    })
    this.#process = child
    let output = ""
    this.url = await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (chunk) => {
          const address = /http:\/\/127\.0\.0\.1:\d+/.exec((output += chunk))
          if (address) resolve(address[0])
        })
      }
      child.on("error", reject).on("exit", () => reject(new Error(`DSH ended: ${output}`)))
    })
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    if (this.#process?.kill(signal)) await once(this.#process, "exit")
  }

  async post(path: string, body: unknown) {
    const headers = { "content-type": "application/json" }
    return (
      await fetch(`${this.url}/api/${path}`, { method: "POST", headers, body: JSON.stringify(body) })
    ).json()
  }

  /** One of DSH's own methods. */
  async rpc(method: string, payload: object) {
    const { result } = await this.post(method, {
      type: "client-request",
      rpcId: randomUUID(),
      method,
      payload,
    })
    if (!result.ok) throw new Error(JSON.stringify(result))
    return result.value
  }

  /** One of the plugin's routes. */
  async ask(route: string, input: object = {}) {
    const { value, error } = await this.post(`eval-guard/${route}`, input)
    if (error) throw new Error(error.message)
    return value
  }

  async addWorkspace(files: Record<string, string> = {}, name: string = randomUUID()) {
    const path = writeTree(join(this.root, "work", name), files)
    return { path, id: (await this.rpc("workspace.create", { path })).workspace.workspaceId }
  }

  /** Flags that add these rows to the profile. */
  patch(rows: Array<object>) {
    return ["--patch", join(writeTree(this.root, { "patch.yml": JSON.stringify(rows) }), "patch.yml")]
  }

  /** A workspace with the task installed in it. */
  async install(task: string, name?: string) {
    const workspace = await this.addWorkspace({}, name)
    await this.ask("start", { kind: "install", task, workspace: workspace.path })
    await until(async () => (await this.ask("workspace", { workspace: workspace.path })).installed)
    return workspace
  }

  async converse(agentPreset = "standard", files: Record<string, string> = {}) {
    return this.converseIn(await this.addWorkspace(files), agentPreset)
  }

  async converseIn(workspace: { id: string; path: string }, agentPreset = "standard") {
    const { sessionId: id } = await this.rpc("session.create", { workspaceId: workspace.id, agentPreset })
    const say = (text: string) =>
      this.rpc("session.prompt", { sessionId: id, mode: "queue", content: [{ type: "text", text }] })
    const begin = async (script: Script) => {
      const play = this.model.learn(script)
      await say(play.cue)
      return play
    }
    return {
      id,
      workspace: workspace.path,
      say,
      begin,
      play: async (script: Script) => (await begin(script)).finished,
      deadline: async () => (await this.ask("state")).sessions.find((session) => session.id === id)?.deadline,
    }
  }
}

/** One DSH for all the tests of a file. */
export const useDsh = (prepare: (dsh: Dsh) => Promise<unknown>) => {
  const dsh = new Dsh()
  beforeAll(async () => {
    shareCache(join(dsh.home, ".dsh", "eval-guard", "cache"), "code", "tensor")
    dsh.model = await startModel()
    await prepare(dsh)
  })
  afterAll(async () => {
    await dsh.stop()
    dsh.model.stop()
    rmSync(dsh.root, { recursive: true })
  })
  return dsh
}

/** Variables that give a DSH the shapes of later releases. `later-dsh.js` has them by name. */
export const shapedLike = (...shapes: Array<string>) => ({
  NODE_OPTIONS: `--import=${join(import.meta.dirname, "later-dsh.js")}`,
  LATER_DSH: shapes.join(),
})

export const withGuardOn = async (dsh: Dsh) => {
  await dsh.addPlugin()
  await dsh.boot()
  await dsh.ask("change", { enabled: true })
}
