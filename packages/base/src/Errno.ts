/** System errors in words. */
import * as Schema from "effect/Schema"
import { getSystemErrorMap } from "node:util"
import { say } from "./internal/phrases.ts"
import * as Phrase from "./Phrase.ts"

export const errorCode = (error: unknown): string | undefined =>
  error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined

/** The name and description of an errno, whatever its sign. */
export const describeErrno = (errno: number): { readonly code: string; readonly reason: string } => {
  const [code, reason] = getSystemErrorMap().get(-Math.abs(errno)) ?? ["UNKNOWN", `system error ${errno}`]
  return { code, reason }
}

const COMMON = [
  say.noSuchFile,
  say.permissionDenied,
  say.notDirectory,
  say.diskFull,
  say.readOnlyDisk,
  say.connectionRefused,
  say.connectionReset,
  say.connectionTimedOut,
  say.unknownHost,
]

/** As `explainError`. The common system errors, and our own, are phrases. */
export const phraseError = (error: unknown): Phrase.Text => {
  const words = explainError(error)
  const own = error instanceof Error && Schema.is(Phrase.Phrase)(error.cause) ? error.cause : undefined
  return own ?? COMMON.find(({ text }) => text === words) ?? words
}

/** An error to throw from a file operation, whose phrase `phraseError` finds again. */
export const refusal = (phrase: Phrase.Phrase): Error => new Error(phrase.text, { cause: phrase })

/** "permission denied", without the call and path that Node puts around it. */
export const explainError = (error: unknown): string => {
  if (!(error instanceof Error)) return String(error)
  return "errno" in error && typeof error.errno === "number"
    ? describeErrno(error.errno).reason
    : error.message
}
