import type { Field } from "eval-guard/Phrase"
import { en, type Words } from "./en.ts"
import { zh } from "./zh/index.ts"

export const wordsFor = (language: string): Words => (language.startsWith("zh") ? zh : en)

/** Translates a host's phrase. One whose code the page does not know, such as a plugin's, stays English. */
export const say = (words: Words, field: Field): string => {
  if (typeof field !== "object") return `${field}`
  if (!("code" in field)) return field.map((item) => say(words, item)).join(words.comma)
  const [catalog = "", key = ""] = field.code.split(".")
  const template = words.phrases[catalog]?.[key]
  if (template !== undefined)
    return template.replace(/{(\w+)}/g, (_, name: string) => say(words, field.fields[name] ?? ""))
  // A phrase nested in this one may still have a translation.
  return Object.values(field.fields)
    .flat()
    .reduce<string>(
      (text, inner) => (typeof inner === "object" ? text.replace(inner.text, () => say(words, inner)) : text),
      field.text,
    )
}
