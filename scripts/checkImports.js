// Imports point one way. A package may use only those of an earlier tier that it declares, and a host only what is published.
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import { fail, root } from "./shell.js"

const SANDBOXES = ["sandbox-launcher", "sandbox-bwrap", "sandbox-landlock"]
const HOSTS = ["dsh-binding", "mcp-binding", "promises", "cli"]
const TIERS = [
  ["base"],
  ["core"],
  ["sandbox-launcher", "gateway"],
  ["images"],
  ["tasks"],
  ["sandbox-bwrap", "sandbox-landlock", "evaluators"],
  ["runs"],
  ["batches"],
  ["queue-bullmq", "reports"],
  ["runtime"],
]

/** @param {string} name */
const tierOf = (name) => TIERS.findIndex((tier) => tier.includes(name))

/** @type {(importer: string, imported: string) => boolean} Sandboxes meet the rest only in `runtime`. */
const mayUse = (importer, imported) =>
  tierOf(imported) >= 0 &&
  tierOf(imported) < tierOf(importer) &&
  (["base", "core"].includes(imported) ||
    importer === "runtime" ||
    SANDBOXES.includes(imported) === SANDBOXES.includes(importer))

/** @param {string} folder */
const problemsIn = (folder) => {
  const name = basename(folder)
  const { dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))

  /** @type {(file: string, specifier: string) => boolean} */
  const isAllowed = (file, specifier) => {
    const [scope, imported] = specifier.split("/")
    if (specifier.startsWith(".")) return resolve(dirname(file), specifier).startsWith(`${folder}/`)
    if (scope === "eval-guard") return HOSTS.includes(name) && existsSync(join(root, "src", `${imported}.ts`))
    return scope !== "@eval-guard" || (mayUse(name, imported) && `${scope}/${imported}` in dependencies)
  }

  return readdirSync(folder, { recursive: true })
    .filter((source) => /^(src|page)\/.*\.tsx?$/.test(source))
    .map((source) => join(folder, source))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/(?:from |import\(?\s*)"([^"]+)"/g)]
        .filter(([, specifier]) => !isAllowed(file, specifier))
        .map(([, specifier]) => `${relative(root, file)} may not import ${specifier}`),
    )
}

const packages = readdirSync(join(root, "packages")).map((name) => join(root, "packages", name))
const problems = [...packages, join(root, "examples", "cli")].flatMap(problemsIn)
if (problems.length > 0) fail(problems.join("\n"))
