/** Starts an installed agent's own program in a session. */
import * as Storage from "@eval-guard/base/Storage"
import type { Unavailable } from "@eval-guard/core/GuardedSession"
import type { Outcome } from "@eval-guard/core/Process"
import type { TimedSession } from "@eval-guard/core/TimedSession"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { dirname, join } from "node:path"
import type { Installed } from "../Agents.ts"
import { fill, type Placeholders } from "./agentFile.ts"
import { platform } from "./agentPackage.ts"

const OUTPUT_BYTES = 2000

export interface Start {
  readonly values: Omit<Placeholders, "arch" | "machine" | "folder">
  readonly env: Readonly<Record<string, string>>
  /** A folder that the sandbox can read. */
  readonly handout: string
}

export const runProgram = (
  session: TimedSession,
  { definition, file }: Installed,
  { values, env, handout }: Start,
): Effect.Effect<Outcome, Unavailable> =>
  Effect.gen(function* () {
    const filled = (text: string): string => fill(text, { ...values, ...platform, folder: dirname(file) })
    if (!Record.isEmptyRecord(definition.home)) {
      const home = join(handout, "home")
      yield* Effect.forEach(Object.entries(definition.home), ([path, text]) =>
        Storage.replace(join(home, path), filled(text)),
      )
      yield* session.run(["sh", "-c", 'cp -R "$EVAL_HOME_FILES/." "$HOME"'], {
        env: { EVAL_HOME_FILES: home },
      })
    }
    return yield* session.run(definition.command.map(filled), {
      env: { ...env, ...Record.map(definition.env, filled) },
      ...(definition.stdin !== undefined && { stdin: filled(definition.stdin) }),
      maxOutputBytes: OUTPUT_BYTES,
      asAgent: { keepOutput: true },
    })
  })
