/** Tells the failures that are plainly the submission's from those that a failing machine could bring about too. */
import { Sentence, type Text } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import type * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Broken, type GradeError, NoVerdict } from "../Kind.ts"

/**
 * A compiler driver or `make` reports its child's death, a full disk and a lack of memory only in words. A submission
 * that prints them itself earns a control and a second grading, and nothing more.
 */
const SHORTAGE =
  /Killed|Terminated|No space left|Disk quota|Cannot allocate memory|out of memory|memory exhausted|bad_alloc|Resource temporarily unavailable|Too many open files|Input\/output error/

export const isShortage = (message: string): boolean => SHORTAGE.test(message)

/** A full file system in memory ends a program that has mapped one of its files with SIGBUS. */
const OUTSIDE_SIGNALS: ReadonlyArray<string | null> = ["SIGKILL", "SIGTERM", "SIGBUS"]

export const mayBeMachine = (
  ended: Process.Exit & { readonly timedOut?: boolean; readonly stderr: Process.Output },
): boolean =>
  ended.code !== 0 &&
  (ended.timedOut === true || OUTSIDE_SIGNALS.includes(ended.signal) || isShortage(ended.stderr.text))

/** Gives the error for a step of the submission's build that failed. */
export const failedBuild = (
  outcome: Process.Outcome,
  explanation: { readonly reason: Text; readonly output: string },
): Broken | NoVerdict => (mayBeMachine(outcome) ? new NoVerdict(explanation) : new Broken(explanation))

const OWN_CODES = [undefined, "EACCES", "ENOENT", "ENOTDIR", "ENXIO", "ELOOP", "ENAMETOOLONG"]

/** Says whether a file of the submission's could not be read because of what it is, and not because of the machine. */
export const isOwnFile = ({ code }: StorageError): boolean => OWN_CODES.includes(code)

/** A submission can fill the disk or spoil the folder of the next sandbox, so such failures are left to the control. */
export const leaveToControl = <A, R>(
  grade: Effect.Effect<A, GradeError, R>,
): Effect.Effect<A, GradeError, R> =>
  Effect.mapError(grade, (error) =>
    error._tag === "StorageError" || error._tag === "SandboxUnavailable"
      ? new NoVerdict({ reason: error.phrase })
      : error,
  )

export const Doubts = Schema.Struct({
  /** The parts of the score that were lost in a way that the machine may have caused. Stored results may lack it. */
  doubts: Schema.optionalWith(Schema.Array(Sentence), { exact: true }),
})

export const doubt = ({ doubts }: typeof Doubts.Type): Text | undefined => doubts?.[0]
