/** Packs the plugin from this installation. It declares no dependency, so adding it needs no registry. */
import * as Effect from "effect/Effect"
import { ownPackage } from "eval-guard/Locations"
import * as Scratch from "eval-guard/Scratch"
import * as Storage from "eval-guard/Storage"
import { existsSync, realpathSync } from "node:fs"
import * as fs from "node:fs/promises"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import { create } from "tar"
import type { PluginConfig } from "./config.ts"

/** Our code finds its own files by this name. */
export const PACKAGE_NAME = "eval-guard"

const PARTS = [
  "LICENSE",
  "bin/import.cjs",
  "dist/dsh-plugin.js",
  "dist/dsh-page.js",
  "dist/layers.js",
  "dist/worker.js",
  "native",
  "packages/evaluators/python",
  "packages/evaluators/shell",
  "packages/images/assets",
  "packages/reports/assets",
  "packages/tasks/catalog",
]

const manifest = {
  name: PACKAGE_NAME,
  version: ownPackage.version,
  type: "module",
  license: "MIT",
  exports: {
    ".": "./dist/dsh-plugin.js",
    "./client": "./dist/dsh-page.js",
    "./package.json": "./package.json",
  },
  dsh: { bundle: { patch: "./cordis.patch.yml" }, client: { platform: "web", inject: [] } },
}

/** The libraries that the bundles leave out and the plugin needs, each with those that it needs in turn. */
const LIBRARIES = {
  koffi: [`@koromix/koffi-linux-${process.arch}`],
  "dockerfile-ast": ["vscode-languageserver-textdocument", "vscode-languageserver-types"],
}

const folderOf = (name: string, from: string): string => {
  const places = createRequire(join(from, "package.json")).resolve.paths(name) ?? []
  return realpathSync(places.map((place) => join(place, name)).find((folder) => existsSync(folder)) ?? name)
}

const libraryFolders = (): ReadonlyArray<readonly [name: string, folder: string]> =>
  Object.entries(LIBRARIES).flatMap(([name, needs]) => {
    const folder = folderOf(name, ownPackage.root)
    return [[name, folder] as const, ...needs.map((other) => [other, folderOf(other, folder)] as const)]
  })

export const pack = (config: PluginConfig, tarball: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const scratch = yield* Scratch.folder
    const root = join(scratch, "package")
    yield* Storage.attempt("pack", tarball, async () => {
      await fs.mkdir(dirname(tarball), { recursive: true, mode: 0o700 })
      const copy = (from: string, to: string): Promise<void> =>
        fs.cp(from, join(root, to), { recursive: true })
      for (const part of PARTS) await copy(join(ownPackage.root, part), part)
      for (const [name, folder] of libraryFolders()) await copy(folder, join("dist", "node_modules", name))
      await fs.writeFile(join(root, "package.json"), JSON.stringify(manifest, null, 2))
      // JSON is YAML too.
      const patch = [{ insert: [{ id: PACKAGE_NAME, name: PACKAGE_NAME, config }] }]
      await fs.writeFile(join(root, "cordis.patch.yml"), JSON.stringify(patch, null, 2))
      await create({ file: tarball, cwd: scratch, gzip: { level: 1 }, portable: true }, ["package"])
    })
  }).pipe(Effect.scoped)
