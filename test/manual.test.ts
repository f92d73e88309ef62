import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, repository } from "./support/files.ts"
import { samplesIn } from "./support/manual.ts"
import { cli, environmentOf, start } from "./support/processes.ts"
import { EXAMPLE_TASK } from "./support/tasks.ts"

const PAGES = [
  "README.md",
  "README.zh.md",
  ...readdirSync(join(repository, "docs")).map((name) => `docs/${name}`),
].filter((page) => page.endsWith(".md"))

const typed = (script: string) => {
  const world = makeWorld()
  cpSync(EXAMPLE_TASK, join(world.root, "examples", "roman-numerals"), { recursive: true })
  const prelude = `set -e; eval-guard() { node "${repository}/bin/eval-guard.js" "$@"; }`
  return start(["bash", "-c", `${prelude}\n${script}`], { cwd: world.root, env: environmentOf(world) })
    .finished
}

test("the README leads to a first score and a first comparison, in both languages", async () => {
  const [english, chinese] = ["README.md", "README.zh.md"].map((page) =>
    samplesIn(page, "sh")
      .slice(0, 4)
      .map((sample) => sample.replaceAll(/ +#.*/g, "")),
  )
  expect(chinese).toEqual(english)
  expect(await typed(english.slice(2).join(""))).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /roman-numerals: graded.*do not tell solver and idle apart.*Verified. 2 of 2/s,
    ),
  })
})

test("the recipe for writing a task gives a valid task", async () => {
  expect(await typed(samplesIn("docs/writing-a-task.md", "sh")[0])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/my-task is valid.*reward +1/s),
  })
})

test("every other command that is shown, most of which need a key or a network, has the flags that it is given", async () => {
  const shown = PAGES.flatMap((page) => samplesIn(page, "sh")).flatMap((sample) => [
    ...sample.replaceAll(/'[^']*'| -- .*| #.*/g, "").matchAll(/(?<!-)eval-guard ([a-z]+)(.*)/g),
  ])
  const helps = new Map()
  for (const [line, name, rest] of shown) {
    if (!helps.has(name)) helps.set(name, await cli(makeWorld(), [name, "--help"]))
    expect([line, helps.get(name).status]).toEqual([line, 0])
    for (const flag of rest.match(/--[\w-]+/g) ?? [])
      expect(helps.get(name).stdout, line).toContain(`  ${flag} `)
  }
  expect(helps.size).toBeGreaterThan(10)
})

test("every link leads to a file, and to a heading in it", () => {
  const anchorsOf = (file: string) =>
    [...readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )
  const dead = PAGES.map((page) => join(repository, page)).flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const file = path === "" ? page : join(dirname(page), path)
        return existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor))
          ? []
          : `${page}: ${link}`
      },
    ),
  )
  expect(dead).toEqual([])
})
