/** Landlock's rules can only add rights. So a folder with something hidden in it is granted piece by piece. */
import { isWithin } from "@eval-guard/base/Paths"
import type { Area } from "@eval-guard/sandbox-launcher/HostPaths"
import * as Option from "effect/Option"
import { readdirSync } from "node:fs"
import { join } from "node:path"

const entriesOf = Option.liftThrowable((folder: string) => readdirSync(folder, { withFileTypes: true }))

const isBeneath = (path: string, folder: string): boolean => path !== folder && isWithin(path, folder)

// A split folder stays listable, as programs need. That shows the names in what is hidden, but no content.
const readable = (path: string, hidden: ReadonlyArray<string>): ReadonlyArray<string> => {
  if (hidden.includes(path)) return []
  if (!hidden.some((secret) => isBeneath(secret, path))) return [`r:${path}`]
  const entries = Option.getOrElse(entriesOf(path), () => []).filter((entry) => !entry.isSymbolicLink())
  return [`l:${path}`, ...entries.flatMap(({ name }) => readable(join(path, name), hidden))]
}

/** Finds a restricted path in a writable folder. Landlock cannot protect it and allow new files beside it. */
export const findLimitWithinWritable = (areas: ReadonlyArray<Area>): Area | undefined =>
  areas.find(
    (inner) =>
      inner.access !== "writable" &&
      areas.some(({ path, access }) => access === "writable" && isBeneath(inner.path, path)),
  )

/** Turns areas into rules, in the form that `native/launcher/rules.h` describes. */
export const rulesFor = (areas: ReadonlyArray<Area>): ReadonlyArray<string> => {
  const hidden = areas.flatMap(({ path, access }) => (access === "hidden" ? [path] : []))
  return areas.flatMap(({ path, access }) => (access === "writable" ? [`w:${path}`] : readable(path, hidden)))
}
