/** Puts a score into words. */
import type { Text } from "@eval-guard/base/Phrase"
import type { Summary } from "../../Layout.ts"
import { say as common } from "../phrases.ts"
import { say } from "./phrases.ts"
import type { Finding } from "./report.ts"
import type { Score, Tally } from "./score.ts"

const ITEMS_SHOWN = 10
const FINDINGS_SHOWN = 3

const some = (items: ReadonlyArray<string>): ReadonlyArray<Text> =>
  items.length > ITEMS_SHOWN
    ? [...items.slice(0, ITEMS_SHOWN), say.andMore({ count: items.length - ITEMS_SHOWN })]
    : items

const share = ({ passed, total, passRate }: Tally): string =>
  `${passed}/${total} (${Number(passRate.toFixed(2))}%)`

const explain = ({ rule, subject }: Finding): Text =>
  rule === "canary" ? say.canary : say[rule]({ subject })

const disturbances = ({ timedOut, signal, shortage }: Tally): ReadonlyArray<Text> => [
  ...(timedOut ? [say.timedOut] : []),
  ...(signal === undefined ? [] : [say.signalled({ signal })]),
  ...(shortage === undefined ? [] : [say.shortage({ error: shortage })]),
]

const doubtOf = (tally: Tally | undefined): Text | undefined =>
  tally === undefined || tally.tampered || tally.passed === tally.total ? undefined : disturbances(tally)[0]

/** No fault of the machine adds a pass or a finding, so a full score and a forgery are never in doubt. */
export const doubt = (score: Score): Text | undefined => {
  const note = doubtOf(score.extended)
  return doubtOf(score) ?? (note === undefined ? undefined : say.inExtended({ note }))
}

const notesOn = (tally: Tally): ReadonlyArray<Text> => {
  const { missing, skipped, findings = [] } = tally
  const lastError = tally.output
    .match(/^E +\w*(Error|Exception)\b.*$/gm)
    ?.at(-1)
    ?.replace(/^E +/, "")
  return [
    ...(tally.tampered ? [say.tampered] : []),
    ...findings.slice(0, FINDINGS_SHOWN).map(explain),
    ...disturbances(tally),
    ...(missing > 0
      ? [say.neverRan({ missing, cause: lastError === undefined ? "" : ` (${lastError})` })]
      : []),
    ...(skipped.length > 0 ? [say.skipped({ count: skipped.length })] : []),
  ]
}

const table = (title: Text, failing: ReadonlyArray<string>): Summary<Text>["tables"] =>
  failing.length === 0 ? [] : [{ title, columns: [say.test], rows: some(failing).map((id) => [id]) }]

export const summarize = (score: Score): Summary<Text> => {
  const { failToPass, passToPass, extended, ignoredFiles, suspiciousFiles } = score
  return {
    figures: [
      { label: say.passed, value: share(score) },
      { label: common.resolved, value: score.resolved ? common.yes : common.no },
      { label: say.failToPass, value: `${failToPass.passed}/${failToPass.total}` },
      { label: say.passToPass, value: `${passToPass.passed}/${passToPass.total}` },
      ...(extended === undefined ? [] : [{ label: say.extended, value: share(extended) }]),
    ],
    tables: [
      ...table(say.failing, [...failToPass.failing, ...passToPass.failing]),
      ...table(say.failingExtended, extended?.failing ?? []),
    ],
    notes: [
      ...notesOn(score),
      ...(extended === undefined || score.tampered ? [] : notesOn(extended)).map((note) =>
        say.inExtended({ note }),
      ),
      ...(suspiciousFiles.length > 0 ? [say.suspicious({ files: some(suspiciousFiles) })] : []),
      ...(ignoredFiles.length > 0 ? [say.ignored({ files: some(ignoredFiles) })] : []),
    ],
  }
}
