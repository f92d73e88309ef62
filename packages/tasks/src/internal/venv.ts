/** Makes a workspace's `.venv` from the environment in the cache. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as fs from "node:fs/promises"
import { join } from "node:path"

export const VENV = ".venv"

// pip's two forms of a script's start: a plain `#!`, and a detour through sh for long paths or spaces.
const SCRIPT_START = /^#!(.*\/bin\/python[\d.]*\n|\/bin\/sh\n'''exec' .*\n' '''\n)/

// To sh the second line is a command, and to Python it is a string. It works wherever the workspace lies.
const PORTABLE_START = `#!/bin/sh\n""":"; exec "$(dirname "$(readlink -f "$0")")/python" "$0" "$@" #"""\n`

const activation = (venv: string): string =>
  `export VIRTUAL_ENV='${venv.replaceAll("'", `'\\''`)}'\nexport PATH="$VIRTUAL_ENV/bin:$PATH"\nhash -r 2>/dev/null\n`

const relocate = async (venv: string, finalPlace: string): Promise<void> => {
  const bin = join(venv, "bin")
  for (const entry of await fs.readdir(bin, { withFileTypes: true })) {
    const path = join(bin, entry.name)
    if (/^activate/i.test(entry.name)) await fs.rm(path)
    else if (entry.isFile())
      await fs.writeFile(
        path,
        (await fs.readFile(path, "latin1")).replace(SCRIPT_START, () => PORTABLE_START),
        "latin1",
      )
  }
  await fs.writeFile(join(bin, "activate"), activation(finalPlace))
  const config = join(venv, "pyvenv.cfg")
  await fs.writeFile(config, (await fs.readFile(config, "utf8")).replace(/^command\b.*\n/m, ""))
}

/** Copies the environment to `.venv`. A `.pth` file exposes the project, which installing would copy. */
export const stageVenv = (
  environment: string,
  {
    staged,
    workspace,
    importPath,
  }: { readonly staged: string; readonly workspace: string; readonly importPath: string },
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const venv = join(staged, VENV)
    yield* Tree.copy(environment, venv, { skip: Tree.isBytecode })
    yield* Storage.attempt("prepare", venv, async () => {
      await relocate(venv, join(workspace, VENV))
      await fs.writeFile(join(venv, ".gitignore"), "*\n")
      for (const version of await fs.readdir(join(venv, "lib"))) {
        await fs.writeFile(
          join(venv, "lib", version, "site-packages", "workspace.pth"),
          `${join("../../../..", importPath)}\n`,
        )
      }
    })
  })
