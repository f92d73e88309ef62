/** A result laid out for people. Every string is plain text, for a terminal or a page to escape. */
import { inEnglish, type Text } from "@eval-guard/base/Phrase"
import { duration, plural } from "@eval-guard/base/Text"
import { refusalCount } from "@eval-guard/core/Audit"
import type { Work } from "@eval-guard/core/Evidence"
import * as Option from "effect/Option"
import { summarizeScore } from "./Graders.ts"
import { say as harbor } from "./internal/harbor/phrases.ts"
import { isUnusualToAdd } from "./internal/harbor/tampering.ts"
import { say } from "./internal/phrases.ts"
import type { Figure, Summary } from "./Layout.ts"
import type { Control, ImageRecord, Provenance, Result } from "./Result.ts"

const note = (text: Text): Summary<Text> => ({ figures: [], tables: [], notes: [text] })

const PATHS_SHOWN = 5

const controlNote = ({ because, subject, failure }: Control): Text => {
  const control = subject === "reference" ? say.theReference : say.theUntouched
  return failure === null ? say.controlHeld({ because, control }) : say.controlFailed({ control, failure })
}

const someOf = (paths: ReadonlyArray<string>): ReadonlyArray<string> =>
  paths.length > PATHS_SHOWN ? [...paths.slice(0, PATHS_SHOWN), "…"] : paths

const imageNotes = (image: ImageRecord): ReadonlyArray<Text> => {
  const { live, workedIn, isShared, replaced = [], added = [], links = [], missedDownloads = [] } = image
  const steering = isShared ? [...links, ...added.filter(isUnusualToAdd), ...replaced] : []
  return [
    ...(live ? [harbor.gradedLive] : []),
    ...(workedIn ? [harbor.otherImage] : []),
    ...(steering.length > 0 ? [harbor.steering({ paths: someOf(steering) })] : []),
    ...(missedDownloads.length > 0 ? [harbor.missed({ urls: someOf(missedDownloads) })] : []),
  ]
}

/** Lists what a reader should know of the grading itself before trusting the score. */
export const caveats = ({
  stale,
  control,
  restoredPaths,
  suspiciousPaths,
  provenance,
}: Result): ReadonlyArray<Text> => [
  ...(stale ? [say.stale] : []),
  ...(control ? [controlNote(control)] : []),
  ...(restoredPaths ? [say.restored({ paths: someOf(restoredPaths) })] : []),
  ...(suspiciousPaths ? [say.suspicious({ paths: someOf(suspiciousPaths) })] : []),
  ...(provenance.image ? imageNotes(provenance.image) : []),
]

/** Lays a result out as phrases, for a host that words them in its own language. */
export const inPhrases = (whole: Result): Summary<Text> => {
  const { status, kind, result, notes, layout } = whole
  const own =
    status === "graded"
      ? Option.getOrElse(summarizeScore(kind, result), () => note(JSON.stringify(result)))
      : note(result.reason)
  return { ...own, ...layout, notes: [...(notes ?? (layout ? [] : own.notes)), ...caveats(whole)] }
}

/** Gives what the verifier or the failing program printed, for a result that is no pass. */
export const output = (result: Result): string | undefined =>
  result.status === "graded" ? result.verifierOutput : result.result.output

const allInEnglish = (texts: ReadonlyArray<Text>): ReadonlyArray<string> => texts.map(inEnglish)

export const of = (result: Result): Summary => {
  const { figures, tables, notes } = inPhrases(result)
  return {
    figures: figures.map(({ label, value }) => ({ label: inEnglish(label), value: inEnglish(value) })),
    tables: tables.map(({ title, columns, charts, rows }) => ({
      title: inEnglish(title),
      columns: allInEnglish(columns),
      ...(charts && { charts: charts.map(allInEnglish) }),
      rows: rows.map(allInEnglish),
    })),
    notes: allInEnglish(notes),
  }
}

/** The first few figures, on one line. */
export const gist = (result: Result): string => {
  const { figures, notes } = of(result)
  return (
    figures.length > 0
      ? figures.slice(0, 3).map(({ label, value }) => `${label} ${value}`)
      : notes.slice(0, 1)
  ).join(", ")
}

export const line = (result: Result): string =>
  `${result.stale ? "stale, " : ""}${result.status}: ${gist(result)}`

export const headline = ({ status }: Pick<Result, "status">): string =>
  ({ graded: "graded", broken: "broken submission", error: "error, so there is no score" })[status]

/** One fact about how the work was done, such as its time or its refusals. */
export interface Mark extends Figure<Text> {
  /** Whether this fact is a reason to look closer before trusting the score. */
  readonly isDoubtful: boolean
}

export interface Marks {
  readonly guard: Mark
  /** `time` and `refusals` are absent if no guarded session did the work. */
  readonly time?: Mark
  readonly refusals?: Mark
  /** This is there only if the agent reached a limit on its resources. */
  readonly limits?: Mark
  /** This is there only if the agent reached a budget of the gateway's. */
  readonly budget?: Mark
}

const BUDGETS = { tokens: say.budgetOfTokens, cost: say.budgetOfCost, calls: say.budgetOfCalls }

const timeOf = ({ timeLimitMinutes: limit, timeUsedSeconds, expired, unfinished }: Work): Text => {
  if (expired) return say.stoppedAtLimit({ limit: limit ?? "-" })
  const used = duration(timeUsedSeconds)
  const time = limit === null ? say.timeUnlimited({ used }) : say.timeOfLimit({ used, limit })
  return unfinished ? say.stillAtWork({ time }) : time
}

/** Gives the facts about the work that every host shows beside a score. */
export const marks = (done: Provenance | Work): Marks => {
  if (!("audit" in done)) return { guard: { label: say.guard, value: say.notKnownGuarded, isDoubtful: true } }
  const [doubt, refusals] = [done.breached ? say.notInForce : say.changedOutside, refusalCount(done.audit)]
  const names = done.limitsReached?.map((name) => say[name === "workspace" ? "workspaceSize" : name])
  return {
    guard: { label: say.guard, value: done.guarded ? say.guarded : doubt, isDoubtful: !done.guarded },
    time: { label: say.time, value: timeOf(done), isDoubtful: done.expired || done.unfinished === true },
    refusals: { label: say.refusals, value: `${refusals}`, isDoubtful: refusals > 0 },
    ...(names && { limits: { label: say.limits, value: say.reached({ names }), isDoubtful: true } }),
    ...(done.budgetReached && {
      budget: { label: say.budget, value: BUDGETS[done.budgetReached], isDoubtful: true },
    }),
  }
}

/** The marks on one line. */
export const work = (provenance: Provenance): string => {
  const { guard, time, limits, budget } = marks(provenance)
  const refusals = "audit" in provenance ? [plural(refusalCount(provenance.audit), "refusal")] : []
  return inEnglish([
    guard.value,
    ...[time, limits, budget].flatMap((mark) => (mark ? [mark.value] : [])),
    ...refusals,
  ])
}
