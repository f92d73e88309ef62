// What a run costs beside the guard: storing a large workspace, and taking in what a harness prints.
import * as Effect from "effect/Effect"
import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Snapshot from "../dist/packages/evaluators/src/Snapshot.js"
import { root } from "../scripts/shell.js"
import { interleave, timed } from "./rounds.js"
import { ratioRow } from "./sandbox.js"
import { spawned } from "./subjects.js"

const FILES = 99_000

/** @type {import("./sandbox.js").Measurement} */
export const snapshot = async ({ workspace }) => {
  const [tree, copy] = ["tree", "copy"].map((name) => join(dirname(workspace), name))
  for (let file = 0; file < FILES; file++) {
    const folder = join(tree, `${Math.floor(file / 200)}`)
    if (file % 200 === 0) mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, `${file}`), `${file}\n`.repeat(40))
  }
  // Each copy has a place of its own, since a file system is slower where much was just removed.
  let copies = 0
  mkdirSync(copy)
  const cases = {
    ours: timed(() => Effect.runPromise(Snapshot.take(tree, join(copy, `${copies++}`), undefined))),
    "`cp -a`": timed(() => spawned(["cp", "-a", tree, join(copy, `${copies++}`)])),
  }
  const times = await interleave(cases, 3)
  await spawned(["rm", "-r", tree, copy])
  return [ratioRow("Snapshot and hash of 99,000 small files", times, "ours", "`cp -a`", 3)]
}

/** @type {import("./sandbox.js").Measurement} */
export const flood = async ({ workspace, state, cache }) => {
  const [task, text] = ["quiet", "text"].map((name) => join(dirname(workspace), name))
  const options = { env: { ...process.env, EVAL_GUARD_HOME: state, EVAL_GUARD_CACHE: cache } }
  const command = [process.execPath, join(root, "bin/eval-guard.js")]
  await spawned([...command, "init", task], options)
  await spawned(["sh", "-c", 'yes "a line that a harness prints" | head --bytes=1GB > "$0"', text])
  /** @type {(script: string, ...args: Array<string>) => Promise<number>} */
  const processorMillis = async (script, ...args) => {
    const timing = `TIMEFORMAT='%U %S'; time { ${script}; } > /dev/null 2>&1`
    const [user, system] = (await spawned(["bash", "-c", timing, text, ...args], options)).split(" ")
    return 1000 * (Number(user) + Number(system))
  }
  /** @param {string} harness */
  const run = (harness) => processorMillis('"$@"', ...command, "run", task, "--harness", harness)
  const cases = {
    ours: async () => (await run(`cat '${text}'`)) - (await run("true")),
    "`cat` into a pipe": () => processorMillis('cat "$0" | cat'),
  }
  const times = await interleave(cases, 7)
  rmSync(text)
  return [ratioRow("Processor time for a harness that prints 1 GB", times, "ours", "`cat` into a pipe", 3)]
}
