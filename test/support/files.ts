import { execFileSync } from "node:child_process"
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { onTestFinished } from "vitest"

export const repository = fileURLToPath(new URL("../..", import.meta.url)).replace(/\/$/, "")

export const EXAMPLE_AGENT = join(repository, "examples", "agent", "shell-loop.toml")

export const SHARED = process.env.SHARED_BY_TESTS

/** Makes these folders of a test's own cache the ones that all tests fill and use. */
export const shareCache = (cache: string, ...names: Array<string>) => {
  mkdirSync(cache, { recursive: true })
  for (const name of names.filter((each) => !existsSync(join(cache, each)))) {
    mkdirSync(join(SHARED, "cache", name), { recursive: true })
    symlinkSync(join(SHARED, "cache", name), join(cache, name))
  }
}

export const fixture = (name: string) => join(repository, "test", "fixtures", name)

/** A folder that is removed when the test ends. */
export const tempFolder = (parent = tmpdir()) => {
  const folder = realpathSync(mkdtempSync(join(parent, "eval-guard-test-")))
  onTestFinished(() => void execFileSync("sh", ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', folder]))
  return folder
}

/** Writes files by relative path, and returns `root`. */
export const writeTree = (root: string, files: Record<string, string | Uint8Array>) => {
  mkdirSync(root, { recursive: true })
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
  return root
}

export const listTree = (root: string) => readdirSync(root, { recursive: true, encoding: "utf8" }).toSorted()

export const CANARY = "the canary's secret text"

/** An empty workspace, a canary in a sibling workspace, and state and cache folders of the test's own. */
export const makeWorld = (parent?: string) => {
  const root = tempFolder(parent)
  return {
    root,
    workspace: writeTree(join(root, "ws"), {}),
    canary: join(writeTree(join(root, "sibling"), { "canary.txt": CANARY }), "canary.txt"),
    state: join(root, "state"),
    cache: join(root, "cache"),
  }
}
export type World = ReturnType<typeof makeWorld>
