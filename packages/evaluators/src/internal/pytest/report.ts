/** Reads what `report.py` wrote. Neither pytest's output nor its exit status is evidence of a pass. */
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { breathe } from "./breathe.ts"

const MAX_REPORT_BYTES = 64 * 1024 * 1024
const MAX_LINE_BYTES = 256 * 1024
const MAX_FINDINGS = 20
const MAX_MESSAGE_CHARACTERS = 500

export const TestOutcome = Schema.Literal("passed", "failed", "skipped")
export type TestOutcome = typeof TestOutcome.Type

const Rule = Schema.Literal("canary", "unearned", "replaced", "wrote", "hooked", "jumped")

/** One way in which the submission interfered, and the test, name, file or hook that it concerns. */
export const Finding = Schema.Struct({ rule: Rule, subject: Schema.String })
export type Finding = typeof Finding.Type

const decodeLine = Schema.decodeUnknownOption(
  Schema.parseJson(
    Schema.Union(
      Schema.Tuple(Schema.Literal("finding"), Rule, Schema.String),
      Schema.Tuple(
        Schema.Literal("started", "uncollected", ...TestOutcome.literals),
        Schema.String,
        Schema.String,
      ),
    ),
  ),
)

export interface Report {
  /** pytest came as far as importing the project's code. */
  readonly hasStarted: boolean
  readonly tests: ReadonlyMap<string, { readonly outcome: TestOutcome; readonly message: string }>
  /** Says, for each test file that could not be imported, why. */
  readonly uncollected: ReadonlyMap<string, string>
  readonly findings: ReadonlyArray<Finding>
}

/** Reads up to the first line that is not signed with the key and its own number. */
export const readReport = (path: string, key: string): Effect.Effect<Report, Storage.StorageError> =>
  Effect.gen(function* () {
    const bytes = Option.getOrElse(
      yield* Storage.optional(Storage.readBytes(path, { maxBytes: MAX_REPORT_BYTES, followLink: false })),
      () => Buffer.alloc(0),
    )
    const tests = new Map<string, { outcome: TestOutcome; message: string }>()
    const uncollected = new Map<string, string>()
    const findings: Array<Finding> = []
    let hasStarted = false
    for (let [start, number] = [0, 0]; ; number++) {
      const length = bytes.subarray(start, start + MAX_LINE_BYTES).indexOf("\n")
      if (length < 0) break
      const line = bytes.toString("utf8", start, start + length)
      start += length + 1
      const text = line.slice(line.indexOf(" ") + 1)
      const signature = createHash("sha3-256").update(`${key} ${number} ${text}`).digest("hex")
      const record = line.startsWith(signature) ? Option.getOrUndefined(decodeLine(text)) : undefined
      if (record === undefined) break

      const message = record[2].slice(0, MAX_MESSAGE_CHARACTERS)
      if (record[0] === "finding") findings.push({ rule: record[1], subject: message })
      else if (record[0] === "started") hasStarted = true
      else if (record[0] === "uncollected") uncollected.set(record[1], message)
      // A test that a plugin repeats must pass each time.
      else if ((tests.get(record[1])?.outcome ?? "passed") === "passed")
        tests.set(record[1], { outcome: record[0], message })
      yield* breathe
    }
    return { hasStarted, tests, uncollected, findings: findings.slice(0, MAX_FINDINGS) }
  })
