// Imports point one way: a package may use only those of an earlier tier, by name, and only those that it declares.
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { fail, root } from "./shell.js"

const SANDBOXES = ["sandbox-launcher", "sandbox-bwrap", "sandbox-landlock"]
const TIERS = [
  ["core"],
  ["sandbox-launcher", "tasks"],
  ["sandbox-bwrap", "sandbox-landlock", "evaluators"],
  ["backends", "batches"],
  ["reports"],
  ["dsh-binding", "mcp-binding", "promises", "queue-bullmq"],
  ["cli"],
]

/** @param {string} name */
const tierOf = (name) => TIERS.findIndex((tier) => tier.includes(name))

/** @type {(importer: string, imported: string) => boolean} Sandboxes meet the rest only in `backends`. */
const mayUse = (importer, imported) =>
  tierOf(imported) >= 0 &&
  tierOf(imported) < tierOf(importer) &&
  (imported === "core" || SANDBOXES.includes(imported) === [...SANDBOXES, "backends"].includes(importer))

/** @param {string} folder */
const problemsIn = (folder) => {
  const { name, dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))
  const sources = readdirSync(folder, { recursive: true }).filter((file) =>
    /^(src|page)\/.*\.tsx?$/.test(file),
  )
  return sources.flatMap((source) => {
    const file = join(folder, source)
    const specifiers = [...readFileSync(file, "utf8").matchAll(/(?:from |import\(?\s*)"([^"]+)"/g)].map(
      ([, each]) => each,
    )
    const isWrong = (/** @type {string} */ specifier) => {
      if (specifier.startsWith(".")) return !resolve(dirname(file), specifier).startsWith(`${folder}/`)
      const [scope, imported] = specifier.split("/")
      return (
        scope === "@eval-guard" &&
        !(mayUse(name.split("/")[1], imported) && `${scope}/${imported}` in dependencies)
      )
    }
    return specifiers
      .filter(isWrong)
      .map((specifier) => `${relative(root, file)} may not import ${specifier}`)
  })
}

const packages = readdirSync(join(root, "packages")).map((name) => join(root, "packages", name))
const problems = [...packages, join(root, "examples", "cli")].flatMap(problemsIn)
if (problems.length > 0) fail(problems.join("\n"))
