/** Orders refusals by importance, so that a flood of harmless ones cannot hide the one that matters. */
import { Locations, ownPackage } from "@eval-guard/base/Locations"
import { absolute, isWithin, real } from "@eval-guard/base/Paths"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Refusal } from "./Audit.ts"
import { isInSystem } from "./internal/places.ts"
import { Settings } from "./Settings.ts"
import * as Workspaces from "./Workspaces.ts"

export interface Ranked extends Refusal {
  /** Whether the target is among tasks' hidden files, eval-guard's own files, or the forbidden paths. */
  readonly isSecret: boolean
}

const rankOf = ({ isSecret, concern, access, target }: Ranked): number => {
  if (isSecret) return 0
  if (concern === "private") return 1
  if (access !== "read") return 2
  return isInSystem(target) ? 4 : 3
}

/**
 * Secrets come first, then other people's files, then tools, connections and writes, then other reads, and last reads
 * of the system's folders. Within each, the newest is first. `workspaces` are those in which the refused sessions worked.
 */
export const rank = (
  refusals: ReadonlyArray<Refusal>,
  workspaces: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<Ranked>, never, Settings> =>
  Effect.gen(function* () {
    const [{ state, cache }, { taskDirs, forbiddenPaths }] = [
      yield* Locations,
      yield* (yield* Settings).current,
    ]
    const installed = yield* Effect.allSuccesses([...new Set(workspaces)].map(Workspaces.installation))
    const tasks = installed.flatMap(Option.toArray).flatMap(({ hidden }) => hidden)
    const secrets = [state, cache, ownPackage.root, ...taskDirs, ...forbiddenPaths, ...tasks].map((path) =>
      real(absolute(path)),
    )
    return refusals
      .map((refusal) => ({
        ...refusal,
        isSecret: refusal.concern === "secret" || secrets.some((folder) => isWithin(refusal.target, folder)),
      }))
      .toSorted((a, b) => rankOf(a) - rankOf(b) || b.time.localeCompare(a.time))
  })
