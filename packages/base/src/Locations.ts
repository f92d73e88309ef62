/** The folders that belong to eval-guard. No sandbox may reach them. */
import * as Context from "effect/Context"
import * as Schema from "effect/Schema"
import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import * as Paths from "./Paths.ts"

export interface Folders {
  readonly state: string
  readonly cache: string
}

export const fromEnvironment = (env: NodeJS.ProcessEnv): Folders => {
  const folder = (name: string): string | undefined => {
    const value = env[name]?.trim()
    return value ? Paths.absolute(value) : undefined
  }
  const userDsh = join(homedir(), ".dsh")
  return {
    state: folder("EVAL_GUARD_HOME") ?? join(folder("DSH_HOME") ?? userDsh, "eval-guard"),
    cache: folder("EVAL_GUARD_CACHE") ?? join(userDsh, "eval-guard", "cache"),
  }
}

/** The state and cache folders. They come from the environment unless a caller provides them. */
export class Locations extends Context.Reference<Locations>()("eval-guard/Locations", {
  defaultValue: (): Folders => fromEnvironment(process.env),
}) {}

const isOurManifest = Schema.is(Schema.Struct({ name: Schema.Literal("eval-guard"), version: Schema.String }))

// Sources, the built library and the bundled command lie at different depths below the same root.
const findPackage = (folder: string): { readonly root: string; readonly version: string } => {
  const file = join(folder, "package.json")
  const manifest: unknown = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined
  if (isOurManifest(manifest)) return { root: folder, version: manifest.version }
  if (folder === "/") throw new Error("eval-guard cannot find its own files. Keep it external when bundling.")
  return findPackage(dirname(folder))
}

export const ownPackage = findPackage(dirname(fileURLToPath(import.meta.url)))
