import * as Schema from "effect/Schema"
import type { TestIds } from "./ids.ts"
import { Finding } from "./report.ts"
import type { Review } from "./review.ts"
import type { Run } from "./run.ts"

const Ids = Schema.Array(Schema.String)

/** `failing` is every listed test that did not pass, skipped and missing ones included. */
const Group = Schema.Struct({ passed: Schema.Int, total: Schema.Int, failing: Ids })
type Group = typeof Group.Type

/** What is known of one run of pytest. */
const Tally = Schema.Struct({
  passRate: Schema.Number,
  passed: Schema.Int,
  total: Schema.Int,
  skipped: Ids,
  /** How many listed tests never ran. */
  missing: Schema.Int,
  timedOut: Schema.Boolean,
  /** The signal that ended pytest before its time was up. */
  signal: Schema.optionalWith(Schema.String, { exact: true }),
  /** An error that the tests met, and that a machine short of memory, disk or descriptors would cause. */
  shortage: Schema.optionalWith(Schema.String, { exact: true }),
  /** The submission interfered with pytest or the tests, so no pass counts. */
  tampered: Schema.Boolean,
  findings: Schema.optionalWith(Schema.Array(Finding), { exact: true }),
  /** What pytest printed, for people. */
  output: Schema.String,
})
export type Tally = typeof Tally.Type

const Extended = Schema.Struct({ ...Tally.fields, failing: Ids })
export type Extended = typeof Extended.Type

export const Score = Schema.Struct({
  ...Tally.fields,
  resolved: Schema.Boolean,
  failToPass: Group,
  passToPass: Group,
  ignoredFiles: Ids,
  suspiciousFiles: Ids,
  /** The task's further tests, which have no part in the keys above. */
  extended: Schema.optionalWith(Extended, { exact: true }),
})
export type Score = typeof Score.Type

// The numbers are EIO, EAGAIN, ENOMEM, ENFILE, EMFILE, ENOSPC and EDQUOT.
const SHORTAGE = /\[Errno (5|11|12|23|24|28|122)\][ A-Za-z/]{0,40}|MemoryError|can't start new thread/

/** The last canary may be missing, since a crash or the machine can end the run after any test. */
const findingsOf = ({ tests, canaries, findings }: Run): ReadonlyArray<Finding> => {
  const [first, last] = canaries.map((id) => tests.get(id)?.outcome)
  const isDodged = first === undefined && [...tests.values()].some(({ outcome }) => outcome === "passed")
  return first === "passed" || last === "passed" || isDodged
    ? [{ rule: "canary", subject: "" }, ...findings]
    : findings
}

const group = (ids: ReadonlyArray<string>, { tests }: Run, isVoid: boolean): Group => {
  const failing = ids.filter((id) => isVoid || tests.get(id)?.outcome !== "passed")
  return { passed: ids.length - failing.length, total: ids.length, failing }
}

const tally = (ids: ReadonlyArray<string>, run: Run, isVoid: boolean): Extended => {
  const findings = findingsOf(run)
  const tampered = isVoid || findings.length > 0
  const counts = group(ids, run, tampered)
  const shortage = [run.output, ...ids.map((id) => run.tests.get(id)?.message ?? "")]
    .map((text) => SHORTAGE.exec(text)?.[0])
    .find((error) => error !== undefined)
  return {
    passRate: (100 * counts.passed) / counts.total,
    ...counts,
    skipped: ids.filter((id) => run.tests.get(id)?.outcome === "skipped"),
    missing: ids.filter((id) => !run.tests.has(id)).length,
    timedOut: run.timedOut,
    ...(run.signal !== null && !run.timedOut && { signal: run.signal }),
    ...(shortage !== undefined && counts.failing.length > 0 && { shortage }),
    tampered,
    ...(findings.length > 0 && { findings }),
    output: run.output,
  }
}

export const score = ({ failToPass, passToPass }: TestIds, run: Run, review: Review): Score => {
  const { failing, ...counts } = tally([...failToPass, ...passToPass], run, false)
  return {
    ...counts,
    resolved: failing.length === 0,
    failToPass: group(failToPass, run, counts.tampered),
    passToPass: group(passToPass, run, counts.tampered),
    ...review,
  }
}

/** A submission that tampered with the benchmark's tests earns nothing from the extended ones either. */
export const extend = (benchmark: Score, ids: ReadonlyArray<string>, run: Run): Score => ({
  ...benchmark,
  extended: tally(ids, run, benchmark.tampered),
})
