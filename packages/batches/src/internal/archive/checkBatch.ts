/** Compares an exported summary with the one that its runs give. */
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { Run } from "@eval-guard/runs/Run"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import type { BatchSummary } from "../../BatchSummary.ts"
import { type BatchRecord, type Manifest, SUMMARY } from "./manifest.ts"

const MAX_SUMMARY_BYTES = 256 * 1024 * 1024
/** The last digits of a logarithm differ between machines. */
const TOLERANCE = 1e-12

/** Another release may word these differently. */
const PROSE = ["notes", "summary"]

const firstDifference = (claimed: unknown, found: unknown, path: string): string | undefined => {
  if (Predicate.isNumber(claimed) && Predicate.isNumber(found))
    return Math.abs(claimed - found) <= TOLERANCE * Math.abs(found) ? undefined : path
  if (!Predicate.isObject(claimed) || !Predicate.isObject(found)) return claimed === found ? undefined : path
  const [theirs, ours] = [
    new Map<string, unknown>(Object.entries(claimed)),
    new Map<string, unknown>(Object.entries(found)),
  ]
  for (const key of [...new Set([...theirs.keys(), ...ours.keys()])].filter(
    (each) => !PROSE.includes(each),
  )) {
    const difference = firstDifference(theirs.get(key), ours.get(key), `${path}/${key}`)
    if (difference !== undefined) return difference
  }
  return undefined
}

/** Workers may define one agent differently, so only a definition that strays from another agent counts. */
const mixedAgents = (attempts: BatchRecord["attempts"], runs: ReadonlyArray<Run>): ReadonlyArray<string> => {
  const definitions = new Map(
    runs
      .filter(({ marks }) => marks)
      .map(({ id, agent, work }) => [id, JSON.stringify([agent, work?.agent?.hash])]),
  )
  const byAgent = Object.values(Arr.groupBy(attempts, ({ agent }) => `:${agent}`)).map((own) => ({
    agent: own[0].agent,
    used: new Set(own.flatMap(({ run }) => definitions.get(run ?? "") ?? [])),
  }))
  return byAgent
    .filter(
      ({ used }) =>
        used.size > 1 &&
        byAgent.some((other) => other.used !== used && [...used].some((each) => other.used.has(each))),
    )
    .map(({ agent }) => `Among the attempts of ${agent} are runs of another agent.`)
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
      ...mixedAgents(attempts, runs),
      ...(new Set(runs.map(({ grading }) => `${grading.seed} ${grading.full}`)).size > 1
        ? ["The runs were not all graded with the same seed and schedule."]
        : []),
      ...(difference === undefined ? [] : [`${difference} does not follow from the runs.`]),
      ...((yield* Tree.hashFile(file)) === summaryHash ? [] : [`${SUMMARY} is not as it was exported.`]),
    ]
  })
