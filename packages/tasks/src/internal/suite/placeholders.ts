/** Fills in `{{field}}`, `{{field.0.inner}}`, `{{field|json}}` and `{{file:PATH}}`. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"

export interface Values {
  readonly fields: Readonly<Record<string, unknown>>
  /** Gives the text of one of the item's files, which is empty if there is no such file. */
  readonly read: (path: string) => Effect.Effect<string, StorageError>
}

const valueOf = (
  placeholder: string,
  { fields, read }: Values,
): Effect.Effect<string, string | StorageError> => {
  if (placeholder.startsWith("file:")) return read(placeholder.slice("file:".length))
  const path = placeholder.replace(/\|json$/, "")
  const value = path
    .split(".")
    .reduce<unknown>((outer, key) => (Predicate.hasProperty(outer, key) ? outer[key] : undefined), fields)
  if (value === undefined) return Effect.fail(`{{${placeholder}}} names no field`)
  return Effect.succeed(path === placeholder ? [value].flat().join(" ") : JSON.stringify(value))
}

/** Braces within a value stay as they are. */
export const fill = (template: string, values: Values): Effect.Effect<string, string | StorageError> =>
  Effect.forEach(template.split(/\{\{([\w.:/|-]+)\}\}/), (part, index) =>
    index % 2 === 0 ? Effect.succeed(part) : valueOf(part, values),
  ).pipe(Effect.map((parts) => parts.join("")))
