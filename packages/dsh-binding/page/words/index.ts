import type { Field } from "eval-guard/Phrase"
import { en, type Words } from "./en.ts"
import { zh } from "./zh/index.ts"

export const wordsFor = (language: string): Words => (language.startsWith("zh") ? zh : en)

/** Words one of the host's phrases. A code that the page does not know, as a plugin's, keeps its English. */
export const say = (words: Words, field: Field): string => {
  if (typeof field !== "object") return `${field}`
  if (!("code" in field)) return field.map((item) => say(words, item)).join(words.comma)
  const [catalog = "", key = ""] = field.code.split(".")
  const template = words.phrases[catalog]?.[key]
  if (template !== undefined)
    return template.replace(/{(\w+)}/g, (_, name: string) => say(words, field.fields[name] ?? ""))
  // A phrase within this one may still have words of the page's own.
  return Object.values(field.fields)
    .flat()
    .reduce<string>(
      (text, inner) => (typeof inner === "object" ? text.replace(inner.text, () => say(words, inner)) : text),
      field.text,
    )
}
