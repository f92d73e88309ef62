// Builds the native files, the library, the command, the worker for detached jobs, and the DSH plugin.
import { build } from "esbuild"
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import { fail, root, run } from "./shell.js"

const dist = join(root, "dist")

/** The workspaces are published as one package, so their names for each other become relative paths. */
const linkWorkspaces = () => {
  for (const name of readdirSync(dist, { recursive: true }).filter((file) => /\.(js|d\.ts)$/.test(file))) {
    const file = join(dist, name)
    const linked = readFileSync(file, "utf8").replaceAll(
      /"@eval-guard\/([\w-]+)\/(\w+)"/g,
      (_, workspace, module) =>
        `"./${relative(dirname(file), join(dist, "packages", workspace, "src", module))}.js"`,
    )
    if (linked.includes('"@eval-guard/'))
      fail(`${name} names a private module. Give its exports explicit types.`)
    writeFileSync(file, linked.replaceAll('"./../', '"../'))
  }
}

const SOURCES =
  /^(src|scripts|native\/(?!build\/)|packages\/[^/]+\/(src|page)|examples\/cli\/src|(.*\/)?(package|tsconfig)[\w.-]*\.json$)/

/** A folder's time shows that a file in it was removed. The page is the last thing that a build writes. */
const isStale = () => {
  const timeOf = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0
  const nested = ["src", "scripts", "native", "packages", "examples"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
  )
  const builtAt = timeOf("dist/dsh-page.js")
  return [...readdirSync(root), ...nested].some((path) => SOURCES.test(path) && timeOf(path) >= builtAt)
}

if (process.argv.includes("--if-stale") && !isStale()) process.exit(0)

await run("sh", ["native/build.sh", join("native", "build", process.arch)])

rmSync(dist, { recursive: true, force: true })
await run(join(root, "node_modules", ".bin", "tsc"), ["-p", "tsconfig.build.json"])
linkWorkspaces()

// One file starts several times as fast as Effect's many modules. The library leaves `effect` external.
const bundled = {
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: [
    "koffi",
    "bullmq",
    "ioredis",
    "iconv-lite",
    "@pydantic/genai-prices",
    "@peculiar/x509",
    "reflect-metadata",
    "dockerfile-ast",
  ],
  logLevel: "warning",
}

await build({
  ...bundled,
  entryPoints: {
    worker: join(root, "packages", "runtime", "src", "internal", "jobProcess.ts"),
    layers: join(root, "packages", "images", "src", "internal", "layers", "main.ts"),
    "dsh-plugin": join(root, "packages", "dsh-binding", "src", "internal", "plugin.ts"),
  },
  outdir: dist,
  keepNames: true,
  format: "esm",
  banner: {
    js: 'import { createRequire as require_ } from "node:module"; const require = require_(import.meta.url);',
  },
})

// One function, which `bin/eval-guard.js` calls. Node 20 can cache the compiled code of a script, but not of a module.
await build({
  ...bundled,
  entryPoints: {
    cli: join(root, "examples", "cli", "src", "main.ts"),
    exec: join(root, "examples", "cli", "src", "execMain.ts"),
  },
  outdir: dist,
  outExtension: { ".js": ".cjs" },
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "bundleUrl" },
  banner: { js: '(function (require, bundleUrl) { "use strict";' },
  footer: { js: "})" },
})

// DSH runs a page as a classic script that registers a CommonJS factory, and lends it React.
await build({
  entryPoints: { "dsh-page": join(root, "packages", "dsh-binding", "page", "index.tsx") },
  outdir: dist,
  bundle: true,
  minify: true,
  format: "cjs",
  target: "es2022",
  loader: { ".css": "text" },
  external: ["react", "react/jsx-runtime"],
  banner: {
    js: 'window.__ModuleLoader__.load({ id: "eval-guard", factory: (require) => { const module = { exports: {} };',
  },
  footer: { js: "return module.exports } })" },
  logLevel: "warning",
})
