// Runs the tests. Root then runs the sandbox's tests again as an ordinary user, whom the kernel treats differently.
import { spawnSync } from "node:child_process"
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { root, run } from "./shell.js"

const ORDINARY_USER = 61234
const SENSITIVE_TO_USER = [
  ...["confinement", "conformance", "isolated", "wrap"].map((name) => `test/sandbox/${name}`),
  "test/guard",
  "test/faults/submissions",
  "examples/cli/test/exec",
  "packages/evaluators/test/script",
]

/**
 * @param {string} node
 * @param {ReadonlyArray<string>} filters
 * @param {import("node:child_process").SpawnSyncOptions} options
 */
const vitest = (node, filters, options) =>
  spawnSync(node, ["node_modules/vitest/vitest.mjs", "run", ...filters], { stdio: "inherit", ...options })
    .status === 0

/** The repository and Node may lie in root's home, so the user gets copies of both. */
const asOrdinaryUser = async () => {
  const home = mkdtempSync(join(tmpdir(), "eval-guard-user-"))
  try {
    const [copy, prefix] = [join(home, "repository"), join(home, "node")]
    for (const folder of ["bin", "include/node"]) mkdirSync(join(prefix, folder), { recursive: true })
    copyFileSync(process.execPath, join(prefix, "bin", "node"))
    mkdirSync(copy)
    await run("cp", ["-a", ...readdirSync(root).filter((name) => ![".tools", ".git"].includes(name)), copy])
    await run("chown", ["-R", `${ORDINARY_USER}:${ORDINARY_USER}`, home])
    chmodSync(home, 0o700)
    console.log(`\nAgain, as user ${ORDINARY_USER}:`)
    const env = {
      HOME: home,
      LANG: "C.UTF-8",
      PATH: `${prefix}/bin:/usr/local/bin:/usr/bin:/bin`,
      CI: process.env.CI,
    }
    return vitest(join(prefix, "bin", "node"), SENSITIVE_TO_USER, {
      cwd: copy,
      env,
      uid: ORDINARY_USER,
      gid: ORDINARY_USER,
    })
  } finally {
    rmSync(home, { recursive: true, force: true })
  }
}

const onlyAsUser = process.argv.includes("--as-user")
const passed =
  (onlyAsUser || vitest(process.execPath, [], { cwd: root })) &&
  (process.getuid() !== 0 || (await asOrdinaryUser()))
process.exitCode = passed ? 0 : 1
