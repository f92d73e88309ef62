/** The keys of an agent's file, and the placeholders in its values. */
import { expecting } from "@eval-guard/base/Decoding"
import { Habits } from "@eval-guard/core/Habits"
import { Api } from "@eval-guard/gateway/Access"
import * as Schema from "effect/Schema"

const matching = (what: string, pattern: RegExp) => expecting(what, Schema.Trim.pipe(Schema.pattern(pattern)))
const Text = expecting("text in quotes", Schema.String.pipe(Schema.pattern(/^[^\0]*$/)))
const Texts = Schema.optionalWith(
  Schema.Record({ key: Schema.String, value: Text }).annotations({ identifier: "a table" }),
  { default: () => ({}) },
)

export const AgentFile = Schema.Struct({
  title: Schema.optional(Text),
  npm: Schema.optional(matching("the name of a package", /^(@\w[\w.-]*\/)?\w[\w.-]*$/)),
  pypi: Schema.optional(matching("the name of a package", /^\w[\w.-]*(\[[\w,-]+\])?$/)),
  version: Schema.optional(matching('one exact version in quotes, such as "1.2.3"', /^\d[\w.+-]*$/)),
  api: Schema.optionalWith(Api, { default: () => "openai" }),
  command: expecting('a list such as ["agent", "--yes"]', Schema.NonEmptyArray(Text)),
  stdin: Schema.optional(Text),
  /** Files and folders beside the agent's file that its program needs. */
  include: Schema.optionalWith(expecting("a list of paths", Schema.Array(Text)), { default: () => [] }),
  env: Texts,
  /** The text of each file that the program needs in its private home, by its path there. */
  home: Texts,
  /** The folder within that home from which the program takes skills. */
  skills: Schema.optional(
    matching("a path within the home, such as .agent/skills", /^(?![/~]|(.*\/)?\.\.(\/|$)).+$/),
  ),
  routine: Schema.optional(Habits.annotations({ identifier: "a table" })),
})
export type AgentFile = typeof AgentFile.Type

const NAMES = [
  "model",
  "small_model",
  "base_url",
  "prompt",
  "prompt_file",
  "package",
  "folder",
  "arch",
  "machine",
] as const

export type Placeholders = Readonly<Record<(typeof NAMES)[number], string>>

const PLACEHOLDER = /\{\{(\w+)\}\}/g

/** A placeholder within a value that is filled in, such as the prompt, stays as it is. */
export const fill = (text: string, values: Partial<Placeholders>): string =>
  text.replace(
    PLACEHOLDER,
    (whole, name: string) => Object.entries(values).find(([key]) => key === name)?.[1] ?? whole,
  )

type Problem = readonly [key: ReadonlyArray<string>, problem: string]

const under = (table: string, values: Readonly<Record<string, string>>) =>
  Object.entries(values).map(([key, text]) => [[table, key], text] as const)

/** Finds what the schema alone cannot. */
export const problemIn = ({
  npm,
  pypi,
  version,
  command,
  stdin = "",
  env,
  home,
}: AgentFile): Problem | undefined => {
  const hasPackage = (npm ?? pypi) !== undefined
  if (npm !== undefined && pypi !== undefined) return [["pypi"], "give only one of npm and pypi"]
  if (hasPackage && version === undefined) return [["version"], "pin the package to one"]
  if (npm !== undefined && !/^\d+\.\d+\.\d/.test(version ?? ""))
    return [["version"], "npm takes this for a range, so give all three numbers"]
  const variable = Object.keys(env).find((name) => !/^\w+$/.test(name))
  if (variable !== undefined) return [["env", variable], "this is no name for a variable"]
  const file = Object.keys(home).find((path) => /^[/~]|\/$|^$|(^|\/)\.\.(\/|$)/.test(path))
  if (file !== undefined)
    return [["home", file], "give a file's path within the home, such as .config/agent.json"]

  const known: ReadonlyArray<string> = NAMES.filter((name) => hasPackage || name !== "package")
  const texts = [
    [["command"], command.join(" ")] as const,
    [["stdin"], stdin] as const,
    ...under("env", env),
    ...under("home", home),
  ]
  for (const [key, text] of texts) {
    const unknown = [...text.matchAll(PLACEHOLDER)].find(([, name = ""]) => !known.includes(name))
    if (unknown !== undefined)
      return [key, `${unknown[0]} is none of ${known.map((name) => `{{${name}}}`).join(", ")}`]
  }
  return undefined
}
