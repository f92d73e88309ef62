import { catalog, templates } from "@eval-guard/base/Phrase"
import { defaults } from "@eval-guard/core/Settings"
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { repository } from "../../../test/support/files.ts"
import { folderOptions } from "../page/folders.ts"
import { en } from "../page/words/en.ts"
import { say } from "../page/words/index.ts"
import { zh } from "../page/words/zh/index.ts"

const sources = `${execFileSync("find", ["packages", "-path", "packages/*/src/*.ts"], { cwd: repository })}`
  .trim()
  .split("\n")
await Promise.all(
  sources.filter((file) => file.endsWith("/phrases.ts")).map((file) => import(join(repository, file))),
)
const english = new Map(templates)

const own = (words) =>
  new Map(
    Object.entries(words.phrases).flatMap(([prefix, phrases]) =>
      Object.entries(phrases).map(([key, template]) => [`${prefix}.${key}`, template]),
    ),
  )
const fieldsOf = (template: string) => template.match(/{\w+}/g) ?? []

test("every phrase has a Chinese translation, and the page has none for a phrase that is gone", () => {
  expect([...own(zh).keys()].toSorted()).toEqual([...english.keys(), "page.noAnswer"].toSorted())
  expect([...own(en).keys()].filter((code) => !english.has(code))).toEqual([])
  const isEnglish = (code, template) =>
    /[a-z]{2} [a-z]{2}/.test(english.get(code)) && template === english.get(code)
  expect([...own(zh)].filter(([code, template]) => isEnglish(code, template))).toEqual([])
})

test.for([en, zh])(
  "$language uses only a phrase's own fields, and names no flag and no key of a setting",
  (words) => {
    const keys = Object.keys(defaults).filter((key) => /[A-Z]/.test(key))
    const foreign = new RegExp(`--(remote|task|python|\\w+-(proxy|index|mirror))|\\b(${keys.join("|")})\\b`)
    const shown = [...english].map(([code, template]) => [code, own(words).get(code) ?? template])
    expect(shown.filter(([, template]) => foreign.test(template))).toEqual([])
    expect(
      shown.filter(([code, template]) =>
        fieldsOf(template).some((field) => !english.get(code).includes(field)),
      ),
    ).toEqual([])
  },
)

test("no step, failure or label of an install or an evaluation is written past the catalogs", () => {
  const behindThePage =
    /^packages\/(tasks|evaluators|runs|sandbox-\w+)\/src\/(?!Suite|Validator|internal\/(suite|agent|attack|cheats|files|image|work|harness))/
  const literal = /(Progress\.step\(|\b(reason|cure|label|title|what): )\s*["`][^\s"]+ /
  expect(
    sources.filter(
      (file) =>
        behindThePage.test(file) &&
        !file.endsWith("/phrases.ts") &&
        literal.test(readFileSync(join(repository, file), "utf8")),
    ),
  ).toEqual([])
})

test("a phrase that the page does not know keeps its English, around the parts that it does know", () => {
  const { wrapped } = catalog("plugin", { wrapped: "The judge said {verdict} to {names}" })
  const verdict = { code: "grading.yes", fields: {}, text: "yes" }
  expect(say(zh, wrapped({ verdict, names: ["$&", "b"] }))).toBe("The judge said 是 to $&, b")
})

test("folders with one name are told apart by as few parents as it takes", () => {
  const folders = ["/a/x/try", "/b/x/try", "/a/y/try", "/a/other"].map((path) => ({ path }))
  expect(folderOptions(folders).map(([, text]) => text)).toEqual(["a/x/try", "b/x/try", "y/try", "other"])
})
