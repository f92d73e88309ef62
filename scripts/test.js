// Lints, and runs the tests on this Node. Then it runs the command's and the guard's tests on Node 24, and if it is
// root, as an ordinary user, whom the kernel treats differently. `--quick` and `--second` run only those selections.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fail, root, run, succeeds } from "./shell.js"

// Each entry of these lists is a part of the paths of some test files.
const QUICK = [
  "packages/base/",
  "packages/batches/test/plan",
  "packages/batches/test/summary",
  "packages/core/",
  "packages/dsh-binding/test/words",
  "packages/evaluators/test/contest/score",
  "packages/evaluators/test/script",
  "packages/evaluators/test/tensor/judging",
  "packages/mcp-binding/",
  "packages/promises/",
  "packages/queue-bullmq/test/archive",
  "packages/reports/test/evidence",
  "packages/tasks/test/catalog",
  "examples/cli/test/state",
  "test/formats",
  "test/guard/",
  "test/sandbox/confinement",
  "test/sandbox/wrap",
]

const SECOND_RUN = [
  "examples/cli/test/",
  ...["script", "siblings", "contest/confinedReferee"].map((name) => `packages/evaluators/test/${name}`),
  "packages/images/test/",
  "packages/runs/test/harbor",
  "test/faults/submissions",
  "test/guard/",
  ...["confinement", "conformance", "isolated", "wrap"].map((name) => `test/sandbox/${name}`),
]

/** The first run leaves these to the second, except in the long run. Most other tests start the command too. */
const ONLY_IN_SECOND_RUN = process.env.EVAL_GUARD_STRESS
  ? []
  : [
      "examples/cli/test/*.test.ts",
      ...["script", "siblings", "contest/confinedReferee"].map(
        (name) => `packages/evaluators/test/${name}.test.ts`,
      ),
    ]

const ORDINARY_USER = 61234
const SECOND_NODE = join(root, ".tools", "node", "node_modules", `node-linux-${process.arch}`)

/**
 * @param {string} node
 * @param {ReadonlyArray<string>} args
 * @param {import("node:child_process").SpawnOptions} [options]
 */
const vitest = async (node, args, options) => {
  const argv = ["node_modules/vitest/vitest.mjs", "run", ...args]
  const [status] = await once(spawn(node, argv, { cwd: root, stdio: "inherit", ...options }), "exit")
  return status === 0
}

/**
 * The repository may lie in root's home, so the user gets a copy of it.
 * @param {string} home
 * @returns {Promise<import("node:child_process").SpawnOptions>}
 */
const asOrdinaryUser = async (home) => {
  const copy = join(home, "repository")
  mkdirSync(copy)
  const names = readdirSync(root).filter((name) => ![".tools", ".git"].includes(name))
  await run("cp", ["-a", "--parents", ...names, ".tools/wheels", copy])
  await run("chown", ["-R", `${ORDINARY_USER}:${ORDINARY_USER}`, home])
  chmodSync(home, 0o700)
  const kept = Object.entries(process.env).filter(([name]) => /^(CI|EVAL_GUARD_(SEED|STRESS))$/.test(name))
  const env = {
    ...Object.fromEntries(kept),
    HOME: home,
    LANG: "C.UTF-8",
    PATH: "/usr/local/bin:/usr/bin:/bin",
  }
  return { cwd: copy, env, uid: ORDINARY_USER, gid: ORDINARY_USER }
}

const secondRun = async () => {
  const home = mkdtempSync(join(tmpdir(), "eval-guard-user-"))
  try {
    // Sandboxes hide our package, and so could not start a Node in `.tools`.
    await run("cp", ["-a", SECOND_NODE, join(home, "node")])
    const isRoot = process.getuid() === 0
    const { env, ...options } = isRoot ? await asOrdinaryUser(home) : { env: process.env }
    console.log(`\nOn Node 24${isRoot ? `, as user ${ORDINARY_USER}` : ""}:`)
    const bin = join(home, "node", "bin")
    return await vitest(join(bin, "node"), SECOND_RUN, {
      ...options,
      env: { ...env, PATH: `${bin}:${env.PATH}` },
    })
  } finally {
    rmSync(home, { recursive: true, force: true })
  }
}

const everything = async () => {
  const excluded = ONLY_IN_SECOND_RUN.map((file) => `--exclude=${file}`)
  const [linted, first] = await Promise.all([
    succeeds(process.execPath, ["scripts/lint.js"]),
    vitest(process.execPath, excluded),
  ])
  // Stopping here leaves the failures at the end of the output.
  if (!first) return { "the linters": linted, "the first run": first }
  return { "the linters": linted, "the second run": await secondRun() }
}

const outcomes = process.argv.includes("--quick")
  ? { "the quick tests": await vitest(process.execPath, [...QUICK, "--exclude=**/*.property.test.ts"]) }
  : process.argv.includes("--second")
    ? { "the second run": await secondRun() }
    : await everything()
const failed = Object.keys(outcomes).filter((name) => !outcomes[name])
if (failed.length > 0) fail(`See above for the failures of ${failed.join(" and ")}.`)
