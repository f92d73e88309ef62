/** What the programs of one grading printed, and whether any of them ran out of time or was killed. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import { appendFile } from "node:fs/promises"
import { basename, join } from "node:path"
import type { IsolatedCommand } from "../Kind.ts"
import { say } from "./phrases.ts"

const MAX_CHARACTERS = 1024 * 1024
const TAIL_LINES = 20
const TAIL_CHARACTERS = 2000

/** Keeps the start and the end. */
const clip = (text: string, most: number): string =>
  text.length <= most
    ? text
    : `${text.slice(0, most / 2)}\n[${text.length - most} characters dropped]\n${text.slice(-most / 2)}`

export const tailOf = (output: string): string =>
  output.slice(-TAIL_CHARACTERS).trimEnd().split("\n").slice(-TAIL_LINES).join("\n")

export class VerifierLog {
  #text = ""
  /** The last lines of the last program that printed any. */
  tail = ""
  /** Why the score may be the machine's doing. */
  doubt: Text | undefined

  addText(output: string, footer = ""): void {
    this.#text = clip(`${this.#text}${output.trimEnd()}\n${footer}`, MAX_CHARACTERS)
    this.tail = tailOf(output) || this.tail
  }

  add({ argv }: IsolatedCommand, outcome: Process.Outcome): void {
    const [program, output] = [basename(argv[0] ?? ""), outcome.stdout.text + outcome.stderr.text]
    const ending = Process.ending(outcome)
    this.addText(output, `[${program} ${ending.text}]\n`)
    if (outcome.timedOut || outcome.signal === "SIGKILL") this.doubt ??= say.programEnded({ program, ending })
  }

  /** Adds to `verifier.log`, so that no grading displaces the evidence of another. The score does not depend on it. */
  appendTo(folder: string, heading: string): Effect.Effect<void> {
    const file = join(folder, "verifier.log")
    return Storage.makeFolder(folder).pipe(
      Effect.zipRight(
        Storage.attempt("write", file, () =>
          appendFile(file, `== ${heading}\n${this.#text}`, { mode: 0o600 }),
        ),
      ),
      Effect.catchAll(({ message }) => Effect.logWarning(message)),
    )
  }
}
