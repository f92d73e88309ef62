/** Faults of the machine, for tests to bring about. */
import * as Effect from "effect/Effect"
import fs from "node:fs"
import { syncBuiltinESMExports } from "node:module"
import { constants } from "node:os"
import type { World } from "./files.ts"
import { cliArgv, environmentOf, start } from "./processes.ts"

const CALLS = ["readdir", "copyFile", "writeFile", "rename", "lstat", "open", "readFile", "chmod"]

/** Until the scope closes, each asynchronous file call that `when` picks fails with this errno. */
export const failFileCalls = (code: string, when: (name: string, path: string) => boolean) =>
  Effect.acquireRelease(
    Effect.sync(() => {
      const originals = Object.fromEntries(CALLS.map((name) => [name, fs.promises[name]]))
      for (const [name, original] of Object.entries(originals))
        fs.promises[name] = (...args) =>
          when(name, `${args[name === "copyFile" ? 1 : 0]}`)
            ? Promise.reject(Object.assign(new Error(code), { code, errno: -constants.errno[code] }))
            : original(...args)
      syncBuiltinESMExports()
      return originals
    }),
    (originals) => Effect.sync(() => (Object.assign(fs.promises, originals), syncBuiltinESMExports())),
  )

/** Runs a script with mounts of its own, which end with it. `eg` is the command. */
export const withMounts = (world: World, script: string) => {
  const prelude = `eg() { ${cliArgv()
    .map((word) => JSON.stringify(word))
    .join(" ")} "$@"; }`
  return start(["unshare", "--map-root-user", "--mount", "bash", "-c", `${prelude}\n${script}`], {
    cwd: world.root,
    env: environmentOf(world),
  }).finished
}
