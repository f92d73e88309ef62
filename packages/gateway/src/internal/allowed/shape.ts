/**
 * Shapes say what may pass, and build a new value from it. A `Schema` could strip a request too, but could not say
 * what it stripped, or drop one tool from a list.
 */
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"

/** Paths leave out positions in lists, as in `messages.content.type`. */
export interface Inspection {
  /** The paths of further fields, which pass unchecked. */
  readonly added: ReadonlySet<string>
  readonly droppedFields: Set<string>
  /** The tools that the provider would have run. */
  readonly droppedTools: Set<string>
}

/** Gives what passes of a value, or undefined for nothing. It throws to refuse the whole request. */
export type Shape = (value: unknown, path: string, inspection: Inspection) => unknown

export type Fields = Readonly<Record<string, Shape>>

export class Forbidden {
  readonly path: string
  readonly reason: string
  constructor(path: string, reason: string) {
    this.path = path
    this.reason = reason
  }
}

const forbid = (path: string, reason: string): never => {
  throw new Forbidden(path, reason)
}

const within = (path: string, key: string): string => (path === "" ? key : `${path}.${key}`)

export const scalar: Shape = (value, path) =>
  Predicate.isObject(value) ? forbid(path, "expected text, a number or a boolean") : value

/** Any JSON, which only the model reads. */
export const data: Shape = (value) => value

/** The gateway sets this field itself. */
export const overridden: Shape = () => undefined

/** Dropping such a field would change what the request means, so the request is refused. */
export const forbidden =
  (reason: string): Shape =>
  (value, path) =>
    value === null || value === false ? undefined : forbid(path, reason)

export const storedState = forbidden("the provider's stored state is out of reach")
export const fetched = forbidden("the provider may fetch nothing, so send the content inline")

export const dropped: Shape = (_, path, { droppedFields }) => void droppedFields.add(path)

/** Any other value is dropped. */
export const oneOf =
  (...values: ReadonlyArray<string>): Shape =>
  (value, ...rest) =>
    Predicate.isString(value) && values.includes(value) ? value : dropped(value, ...rest)

const matching =
  (pattern: RegExp): Shape =>
  (value, path, inspection) =>
    Predicate.isString(value) && pattern.test(value) ? value : fetched(value, path, inspection)

const MEDIA_TYPE = "(image/(png|jpe?g|gif|webp|hei[cf])|(audio|video)/[\\w.+-]+|application/pdf|text/plain)"

/** SVG and HTML are left out, since they can name files for their reader to fetch. */
export const mediaType = matching(new RegExp(`^${MEDIA_TYPE}$`))
export const base64 = matching(/^[\w+/=\r\n-]*$/)
export const dataUrl = matching(new RegExp(`^data:${MEDIA_TYPE};base64,[\\w+/=\\r\\n-]*$`))

export const base64OrDataUrl: Shape = (value, ...rest) =>
  (Predicate.isString(value) && value.startsWith("data:") ? dataUrl : base64)(value, ...rest)

const refersOutside = (value: unknown): boolean =>
  Predicate.isObject(value) &&
  Object.entries(value).some(([key, inner]) =>
    Predicate.isString(inner) ? /^\$\w*ref$/i.test(key) && !inner.startsWith("#") : refersOutside(inner),
  )

/** A JSON Schema. Some servers fetch what a `$ref` names. */
export const jsonSchema: Shape = (value, path) =>
  refersOutside(value) ? forbid(path, "a $ref must point within its own schema") : value

export const list =
  (item: Shape): Shape =>
  (value, path, inspection) => {
    if (value === null) return value
    if (!Array.isArray(value)) return forbid(path, "expected a list")
    return value.map((each: unknown) => item(each, path, inspection)).filter(Predicate.isNotUndefined)
  }

export const scalarOr =
  (other: Shape): Shape =>
  (value, ...rest) =>
    Predicate.isObject(value) ? other(value, ...rest) : value

/** A string here would be a shorthand whose meaning we do not know, so only an object or null passes. */
export const fields = (listed: Fields, spell: (key: string) => string = (key) => key): Shape => {
  const shapes = new Map(Object.entries(listed))
  return (value, path, inspection) => {
    if (value === null) return value
    if (!Predicate.isRecord(value)) return forbid(path, "expected an object")
    const passed: Record<string, unknown> = {}
    for (const [given, inner] of Object.entries(value)) {
      const key = spell(given)
      const place = within(path, key)
      const shape = shapes.get(key) ?? (inspection.added.has(place) ? data : undefined)
      if (shape === undefined && inner !== null) inspection.droppedFields.add(place)
      const kept = shape?.(inner, place, inspection)
      if (kept !== undefined) passed[key] = kept
    }
    return passed
  }
}

/** Lists fields that each hold text, a number or a boolean. */
export const scalars = (...keys: ReadonlyArray<string>): Fields =>
  Object.fromEntries(keys.map((key) => [key, scalar]))

/** Leaves out a tool that the provider would run. */
export const dropTool = (name: string, { droppedTools }: Inspection): undefined => void droppedTools.add(name)

type Variants = Readonly<Record<string, Fields | Shape>>

const chosenByType =
  (otherwise: (type: string, path: string, inspection: Inspection) => undefined) =>
  (variants: Variants, usual = ""): Shape => {
    const shapes = new Map(
      Object.entries(variants).map(([type, variant]) => [
        type,
        typeof variant === "function" ? variant : fields({ type: scalar, ...variant }),
      ]),
    )
    return (value, path, inspection) => {
      if (!Predicate.isRecord(value)) return value === null ? value : forbid(path, "expected an object")
      const type = value["type"] ?? usual
      if (!Predicate.isString(type)) return forbid(within(path, "type"), "expected text")
      const shape = shapes.get(type)
      return shape === undefined ? otherwise(type, path, inspection) : shape(value, path, inspection)
    }
  }

/** Chooses the fields by `type`, which is `usual` if it is absent. Another type refuses the request. */
export const byType = chosenByType((type, path) =>
  forbid(`${path}.type=${type}`, "this type is not on the list"),
)

/** Like `byType`, but a tool of another type is dropped, and the call goes on without it. */
export const toolByType = chosenByType((type, _, inspection) => dropTool(type, inspection))

export const check = (
  shape: Shape,
  value: unknown,
  inspection: Inspection,
): Either.Either<unknown, Forbidden> =>
  Either.try({
    try: () => shape(value, "", inspection),
    catch: (error) => (error instanceof Forbidden ? error : new Forbidden("", "it is nested too deeply")),
  })
