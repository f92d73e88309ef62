import type { Text } from "@eval-guard/base/Phrase"
import * as Schema from "effect/Schema"
import type { Summary } from "../../Layout.ts"
import { say as common } from "../phrases.ts"
import type { TestIds } from "./options.ts"
import { say } from "./phrases.ts"
import type { TestOutcome } from "./report.ts"
import type { Review } from "./review.ts"

const Ids = Schema.Array(Schema.String)

/** `failing` is every listed test that did not pass, skipped and missing ones included. */
const Group = Schema.Struct({ passed: Schema.Int, total: Schema.Int, failing: Ids })

export const Score = Schema.Struct({
  passRate: Schema.Number,
  resolved: Schema.Boolean,
  passed: Schema.Int,
  total: Schema.Int,
  failToPass: Group,
  passToPass: Group,
  skipped: Ids,
  /** How many listed tests never ran. */
  missing: Schema.Int,
  timedOut: Schema.Boolean,
  /** A test that cannot pass did not fail, so no pass counts. */
  tampered: Schema.Boolean,
  ignoredFiles: Ids,
  suspiciousFiles: Ids,
  /** What pytest printed, for people. */
  output: Schema.String,
})
export type Score = typeof Score.Type

export interface Observed extends Review {
  readonly outcomes: ReadonlyMap<string, TestOutcome>
  /** The ids of the canaries that run before and after all others. */
  readonly canaries: readonly [string, string]
  readonly timedOut: boolean
  readonly output: string
}

export const score = (ids: TestIds, { outcomes, canaries, ...observed }: Observed): Score => {
  const all = [...ids.failToPass, ...ids.passToPass]
  const having = (outcome: TestOutcome | undefined): ReadonlyArray<string> =>
    all.filter((id) => outcomes.get(id) === outcome)
  const [first, last] = canaries.map((id) => outcomes.get(id))
  // A run that was cut short never reaches the last canary, but then it has not passed everything either.
  const isCutShort = last === undefined && having("passed").length < all.length
  const tampered = having("passed").length > 0 && (first !== "failed" || (last !== "failed" && !isCutShort))

  const group = (listed: ReadonlyArray<string>): typeof Group.Type => {
    const failing = listed.filter((id) => tampered || outcomes.get(id) !== "passed")
    return { passed: listed.length - failing.length, total: listed.length, failing }
  }
  const [failToPass, passToPass] = [group(ids.failToPass), group(ids.passToPass)]
  const passed = failToPass.passed + passToPass.passed
  return {
    passRate: (100 * passed) / all.length,
    resolved: passed === all.length,
    passed,
    total: all.length,
    failToPass,
    passToPass,
    skipped: having("skipped"),
    missing: having(undefined).length,
    tampered,
    ...observed,
  }
}

const ITEMS_SHOWN = 10

const some = (items: ReadonlyArray<string>): ReadonlyArray<Text> =>
  items.length > ITEMS_SHOWN
    ? [...items.slice(0, ITEMS_SHOWN), say.andMore({ count: items.length - ITEMS_SHOWN })]
    : items

export const summarize = (result: Score): Summary<Text> => {
  const { failToPass, passToPass, skipped, missing, ignoredFiles, suspiciousFiles } = result
  const failing = [...failToPass.failing, ...passToPass.failing]
  const lastError = result.output
    .match(/^E +\w*(Error|Exception)\b.*$/gm)
    ?.at(-1)
    ?.replace(/^E +/, "")
  const notes: ReadonlyArray<readonly [boolean, Text]> = [
    [result.tampered, say.tampered],
    [result.timedOut, say.timedOut],
    [missing > 0, say.neverRan({ missing, cause: lastError === undefined ? "" : ` (${lastError})` })],
    [skipped.length > 0, say.skipped({ count: skipped.length })],
    [suspiciousFiles.length > 0, say.suspicious({ files: some(suspiciousFiles) })],
    [ignoredFiles.length > 0, say.ignored({ files: some(ignoredFiles) })],
  ]
  return {
    figures: [
      {
        label: say.passed,
        value: `${result.passed}/${result.total} (${Number(result.passRate.toFixed(2))}%)`,
      },
      { label: common.resolved, value: result.resolved ? common.yes : common.no },
      { label: say.failToPass, value: `${failToPass.passed}/${failToPass.total}` },
      { label: say.passToPass, value: `${passToPass.passed}/${passToPass.total}` },
    ],
    tables:
      failing.length === 0
        ? []
        : [{ title: say.failing, columns: [say.test], rows: some(failing).map((id) => [id]) }],
    notes: notes.flatMap(([applies, note]) => (applies ? [note] : [])),
  }
}
