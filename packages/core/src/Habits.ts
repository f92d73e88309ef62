/** What one agent's program looks up whenever it starts. No habit can make routine of an attempt on a secret. */
import { expecting } from "@eval-guard/base/Decoding"
import { isWithin } from "@eval-guard/base/Paths"
import * as Schema from "effect/Schema"
import { dirname, join } from "node:path"
import type { Denial } from "./Sandbox.ts"

const listOf = (what: string, pattern: RegExp) =>
  Schema.optional(Schema.Array(expecting(what, Schema.String.pipe(Schema.pattern(pattern)))))

export const Habits = Schema.Struct({
  /** Files and folders that it looks for in each folder above the workspace, its home and its own files. */
  above: listOf("a relative path, such as .config/agent", /^(?!.*\.\.)[^/]+(\/[^/]+)*$/),
  /** Files and folders of the system that it reads. */
  paths: listOf("a path that starts with /", /^(\/[^/]+)+$/),
  /** The names of its threads that ask a name server unprompted. Those of its tools stay on record. */
  resolvers: listOf("the name of a thread", /./),
})
export type Habits = typeof Habits.Type

const NAME_SERVER = /^(127\.0\.0\.\d+|\[::1\]):53$/

export interface Surroundings {
  readonly workspace: string
  /** The paths that were made readable for the agent, such as its package. */
  readonly granted: ReadonlyArray<string>
  readonly secrets: ReadonlyArray<string>
}

/** A sandbox's private home lies here. */
const HOMES = "/home"

const foldersAbove = (path: string): ReadonlyArray<string> =>
  path === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))]

export const isHabitOf = (
  habits: Habits | undefined,
  { workspace, granted, secrets }: Surroundings,
): ((denial: Denial) => boolean) => {
  if (habits === undefined) return () => false
  const { above = [], paths = [], resolvers = [] } = habits
  const starts = [workspace, ...granted]
  const places = [
    ...paths,
    ...[HOMES, ...starts.flatMap(foldersAbove)].flatMap((folder) => above.map((name) => join(folder, name))),
  ]
  const guarded = secrets.filter((secret) => !starts.some((start) => isWithin(start, secret)))
  // A runtime opens each folder on the way to its own program.
  const waysIn = granted.flatMap(foldersAbove).filter((folder) => !isWithin(workspace, folder))
  return ({ access, target, program, existsOutside }) => {
    if (access === "connect") return NAME_SERVER.test(target) && resolvers.includes(program)
    if (access !== "read" || guarded.some((secret) => isWithin(target, secret))) return false
    // What exists beneath such a folder may be a login, so it counts only if it is listed itself.
    return (
      waysIn.includes(target) ||
      places.some((place) => (existsOutside ? target === place : isWithin(target, place)))
    )
  }
}
