/** Messages as data: a code and its fields, so that a host can show them in its own language. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

export interface Phrase {
  /** Identifies the message, as in `tasks.gitMissing`. */
  readonly code: string
  readonly fields: { readonly [name: string]: Field }
  /** The phrase in English, with its fields filled in. */
  readonly text: string
}

/** A plain string reads the same in every language, as a path, a number or another program's output does. */
export type Text = string | Phrase

/** A list is joined with the language's comma. */
export type Field = Text | number | ReadonlyArray<Text>

const AnyText = Schema.Union(
  Schema.String,
  Schema.suspend((): Schema.Schema<Phrase> => Phrase),
)

export const Phrase: Schema.Schema<Phrase> = Schema.Struct({
  code: Schema.String,
  fields: Schema.Record({
    key: Schema.String,
    value: Schema.Union(AnyText, Schema.Number, Schema.Array(AnyText)),
  }),
  text: Schema.String,
})

export const Text: Schema.Schema<Text> = AnyText

const isList = (field: Field): field is ReadonlyArray<Text> => Array.isArray(field)

export const inEnglish = (field: Field): string => {
  if (isList(field)) return field.map(inEnglish).join(", ")
  return typeof field === "object" ? field.text : `${field}`
}

/** A text that is stored in JSON as plain English. Only a result's `notes` keep the phrase's code. */
export const Sentence: Schema.Schema<Text, string> = Schema.transform(Schema.String, Text, {
  decode: (text) => text,
  encode: inEnglish,
})

type Names<Template> = Template extends `${string}{${infer Name}}${infer Rest}` ? Name | Names<Rest> : never

export type Catalog<Templates> = {
  readonly [Key in keyof Templates]: [Names<Templates[Key]>] extends [never]
    ? Phrase
    : (fields: Readonly<Record<Names<Templates[Key]>, Field>>) => Phrase
}

const PLACEHOLDER = /{(\w+)}/g

const known = new Map<string, string>()

/** The English template of each code in the catalogs that have been loaded. */
export const templates: ReadonlyMap<string, string> = known

/** Turns each template into a phrase with the code `prefix.key`, or a function if it has `{fields}`. */
export function catalog<const Templates extends Readonly<Record<string, string>>>(
  prefix: string,
  english: Templates,
): Catalog<Templates>
export function catalog(prefix: string, english: Readonly<Record<string, string>>): object {
  return Record.map(english, (template, key) => {
    const code = `${prefix}.${key}`
    known.set(code, template)
    const fill = (fields: Phrase["fields"]): Phrase => ({
      code,
      fields,
      text: template.replace(PLACEHOLDER, (_, name: string) => inEnglish(fields[name] ?? "")),
    })
    return template.search(PLACEHOLDER) < 0 ? fill({}) : fill
  })
}

/** Applies `change` to every string of a phrase and of its fields, for example to hide a password. */
export const mapStrings = (phrase: Phrase, change: (text: string) => string): Phrase => {
  const mapText = (text: Text): Text => (typeof text === "string" ? change(text) : mapStrings(text, change))
  const mapField = (field: Field): Field => {
    if (isList(field)) return field.map(mapText)
    return typeof field === "number" ? field : mapText(field)
  }
  return { code: phrase.code, fields: Record.map(phrase.fields, mapField), text: change(phrase.text) }
}

/** An error's reason: `reason` in English, and `because` to translate. Without it, `reason` is shown. */
export const Reason = { reason: Schema.String, because: Schema.optional(Text) }

/** Fills in both fields of `Reason`. */
export const because = (reason: Text): { readonly reason: string; readonly because: Text } => ({
  reason: inEnglish(reason),
  because: reason,
})

const hasPhrase = Predicate.compose(
  Predicate.hasProperty("phrase"),
  (error): error is { readonly phrase: Text } => Schema.is(Text)(error.phrase),
)

/** An error's `phrase`, or else its `message`. */
export const ofError = (error: { readonly message: string }): Text =>
  hasPhrase(error) ? error.phrase : error.message
