/** Compares an exported summary with the one that its runs give. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Run } from "@eval-guard/runs/Run"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import type { BatchSummary } from "../../BatchSummary.ts"
import { type Manifest, SUMMARY } from "./manifest.ts"

const MAX_SUMMARY_BYTES = 256 * 1024 * 1024
/** The last digits of a logarithm differ between machines. */
const TOLERANCE = 1e-12

/** Gives the path of the first value that `claimed` has and `found` has not. A later release may have more keys. */
const firstDifference = (claimed: unknown, found: unknown, path: string): string | undefined => {
  if (Predicate.isNumber(claimed) && Predicate.isNumber(found))
    return Math.abs(claimed - found) <= TOLERANCE * Math.abs(found) ? undefined : path
  if (!Predicate.isObject(claimed) || !Predicate.isObject(found)) return claimed === found ? undefined : path
  if (Array.isArray(found) && !(Array.isArray(claimed) && claimed.length === found.length)) return path
  const own = new Map<string, unknown>(Object.entries(found))
  for (const [key, value] of Object.entries(claimed)) {
    const difference = firstDifference(value, own.get(key), `${path}/${key}`)
    if (difference !== undefined) return difference
  }
  return undefined
}

export const checkBatch = (
  root: string,
  { attempts, summaryHash }: NonNullable<Manifest["batch"]>,
  runs: ReadonlyArray<Run>,
  summary: BatchSummary,
): Effect.Effect<ReadonlyArray<string>, Storage.StorageError> =>
  Effect.gen(function* () {
    const [file, unclaimed] = [join(root, SUMMARY), new Map(runs.map(({ id, task }) => [id, task]))]
    const misplaced = attempts.filter(
      ({ run, task }) => run !== null && !(unclaimed.get(run) === task && unclaimed.delete(run)),
    )
    const text = yield* Storage.readText(file, { maxBytes: MAX_SUMMARY_BYTES })
    const claimed = Option.getOrNull(Schema.decodeOption(Schema.parseJson())(text))
    const difference = firstDifference(claimed, summary, SUMMARY)
    return [
      ...misplaced.map(
        ({ task, agent, number }) =>
          `Attempt ${number} of ${agent} at ${task} names a run that is not its own.`,
      ),
      ...[...unclaimed.keys()].map((id) => `The run ${id} is left out of the summary.`),
      ...(difference === undefined ? [] : [`${difference} does not follow from the runs.`]),
      ...((yield* Tree.hashFile(file)) === summaryHash ? [] : [`${SUMMARY} is not as it was exported.`]),
    ]
  })
