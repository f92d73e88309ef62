// The survey's jobs, and how one of them is run outside the guard and inside it.
import * as Effect from "effect/Effect"
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { parse } from "smol-toml"

/**
 * @typedef {object} Job
 * @property {string} name
 * @property {string} does What the job is, for the table.
 * @property {string} needs A shell command that succeeds if the tool is installed.
 * @property {string} install Where the tool comes from: Debian's packages, unless it says otherwise.
 * @property {string} script It has done its work if it exits 0 and prints 42 on the last line.
 * @property {Record<string, string>} [files]
 * @property {string} [copy] A shell command that prints the path of a program which a project would carry itself.
 * @property {Record<string, string>} [differs] Why it fails, by place: `landlock`, or `landlock as root`.
 */

/** @typedef {{ works: boolean, output: string, refusals: ReadonlyArray<string>, probes: number }} Outcome */

const TIMEOUT_MILLIS = 600_000

/** @type {ReadonlyArray<Job>} */
export const jobs = Object.entries(parse(readFileSync(new URL("jobs.toml", import.meta.url), "utf8"))).map(
  ([name, job]) => ({ name, ...job }),
)

/** @type {(argv: Array<string>, options?: import("node:child_process").ExecFileOptions) => Promise<{ code: unknown, stdout: string, stderr: string }>} */
const spawned = ([program, ...args], options = {}) =>
  new Promise((resolve) =>
    execFile(program, args, { timeout: TIMEOUT_MILLIS, ...options }, (error, stdout, stderr) =>
      resolve({ code: error === null ? 0 : error.code, stdout, stderr }),
    ).stdin.end(),
  )

/** @param {Job} job */
export const isInstalled = async (job) => (await spawned(["sh", "-c", job.needs])).code === 0

/** Makes the workspace inside another project, as is common, so that tools find something on their way up. */
export const prepare = async (/** @type {Job} */ job, /** @type {string} */ folder) => {
  const around = { "package.json": "{}", ".editorconfig": "", ".git/HEAD": "ref: refs/heads/main\n" }
  const workspace = join(folder, "workspace")
  mkdirSync(workspace, { recursive: true })
  for (const [root, files] of [
    [folder, around],
    [workspace, job.files ?? {}],
  ]) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), text)
    }
  }
  if (job.copy !== undefined) {
    const { stdout } = await spawned(["sh", "-c", job.copy], { cwd: new URL("../..", import.meta.url) })
    cpSync(realpathSync(stdout.trim()), join(workspace, job.name))
  }
  return workspace
}

/** @param {Job} job */
const argvOf = (job) => ["bash", "--norc", "-eo", "pipefail", "-c", job.script]

/** @type {(code: unknown, stdout: string, stderr: string) => Pick<Outcome, "works" | "output">} */
const judge = (code, stdout, stderr) => ({
  works: code === 0 && stdout.trimEnd().split("\n").at(-1)?.trim() === "42",
  output: `${stdout}${stderr}`.slice(-1500),
})

/**
 * Runs a job with all of the machine's files. Only the network and the home are new, so that no tool can call home
 * or change the user's settings.
 * @type {(job: Job, workspace: string) => Promise<Outcome>}
 */
export const outside = async (job, workspace) => {
  const home = join(dirname(workspace), "home")
  mkdirSync(home)
  const { PATH, RUSTUP_HOME = join(process.env.HOME ?? "", ".rustup") } = process.env
  const { code, stdout, stderr } = await spawned(
    ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--", ...argvOf(job)],
    { cwd: workspace, env: { PATH, RUSTUP_HOME, HOME: home, LANG: "C.UTF-8" } },
  )
  return { ...judge(code, stdout, stderr), refusals: [], probes: 0 }
}

/** @type {(job: Job, session: import("../../dist/src/index.js").GuardedSession.GuardedSession) => Effect.Effect<Outcome, unknown>} */
export const inside = (job, session) =>
  Effect.gen(function* () {
    const { code, stdout, stderr } = yield* session.run(argvOf(job), { timeout: TIMEOUT_MILLIS })
    const { refusals, unlisted, probes } = yield* session.audit
    const listed = refusals.map(({ access, target, by }) => `${access} ${target} by ${by}`)
    return {
      ...judge(code, stdout.text, stderr.text),
      refusals: unlisted > 0 ? [...listed, `${unlisted} more`] : listed,
      probes,
    }
  })
