/** Text from a candidate's process, made fit for a result and a terminal. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Process from "@eval-guard/core/Process"
import { say } from "./phrases.ts"

const MAX_LENGTH = 160

export const quote = (text: string): string => {
  const line = text.replace(/[^ -~]+/g, " ").trim()
  return line.length > MAX_LENGTH ? `${line.slice(0, MAX_LENGTH)}...` : line
}

/** How a process ended, with the last thing that it printed. */
export const obituary = (exit: Process.Exit, printed: Process.Output): Phrase => {
  const lastLine = quote(printed.text.trim().split("\n").at(-1) ?? "")
  const ending = Process.ending(exit)
  return lastLine === "" ? ending : say.afterPrinting({ ending, lastLine })
}
