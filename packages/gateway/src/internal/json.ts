/** Reads JSON leniently. Providers differ in what they leave out, and one odd field must not lose a reply's usage. */
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"

type Keys = ReadonlyArray<string | number>

export const parse = Option.liftThrowable((text: string): unknown => JSON.parse(text))

export const pick = (value: unknown, ...keys: Keys): unknown =>
  keys.reduce((outer, key) => (Predicate.hasProperty(outer, key) ? outer[key] : undefined), value)

export const pickText = (value: unknown, ...keys: Keys): string => {
  const found = pick(value, ...keys)
  return Predicate.isString(found) ? found : ""
}

export const pickCount = (value: unknown, ...keys: Keys): number => {
  const found = pick(value, ...keys)
  return Predicate.isNumber(found) && Number.isSafeInteger(found) && found > 0 ? found : 0
}

export const pickList = (value: unknown, ...keys: Keys): ReadonlyArray<unknown> => {
  const found = pick(value, ...keys)
  return Array.isArray(found) ? found : []
}
