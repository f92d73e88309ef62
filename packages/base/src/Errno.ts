/** Puts system errors into words. */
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

/** Like `explainError`, but gives a translatable phrase for common system errors and for a `refusal`. */
export const phraseError = (error: unknown): Phrase.Text => {
  const words = explainError(error)
  const own = error instanceof Error && Schema.is(Phrase.Phrase)(error.cause) ? error.cause : undefined
  return own ?? COMMON.find(({ text }) => text === words) ?? words
}

/** Makes an error to throw from a file operation. `phraseError` recovers the phrase from it. */
export const refusal = (phrase: Phrase.Phrase, code?: string): Error =>
  Object.assign(new Error(phrase.text, { cause: phrase }), { code })

/** Gives the bare reason, such as "permission denied", without the call and path that Node adds. */
export const explainError = (error: unknown): string => {
  if (!(error instanceof Error)) return String(error)
  // zlib's errors have numbers of their own.
  return "errno" in error && typeof error.errno === "number" && !errorCode(error)?.startsWith("Z_")
    ? describeErrno(error.errno).reason
    : error.message
}
