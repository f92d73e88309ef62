/** Starts an installed agent's own program in a session. */
import type { Unavailable } from "@eval-guard/core/GuardedSession"
import type { Outcome } from "@eval-guard/core/Process"
import type { TimedSession } from "@eval-guard/core/TimedSession"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { join } from "node:path"
import type { Installed } from "../Agents.ts"
import { fill, type Placeholders } from "./agentFile.ts"
import { platform } from "./agentPackage.ts"
import type { Handout } from "./handout.ts"

const OUTPUT_BYTES = 2000

export interface Start {
  readonly values: Pick<Placeholders, "model" | "small_model" | "base_url" | "prompt">
  readonly env: Readonly<Record<string, string>>
  readonly handout: Handout
  /** A folder in the sandbox whose skills the agent is to have. */
  readonly skills?: string | undefined
}

export const runProgram = (
  session: TimedSession,
  { definition }: Installed,
  { values, env, handout, skills }: Start,
): Effect.Effect<Outcome, Unavailable> =>
  Effect.gen(function* () {
    const { inside, runtime } = handout
    const filled = (text: string): string =>
      fill(text, {
        ...values,
        ...platform,
        prompt_file: inside.prompt,
        package: inside.package,
        folder: inside.agent,
      })
    const copyHome = (FROM: string, TO: string) =>
      session.run(["sh", "-c", 'mkdir -p "$HOME/$TO" && cp -R "$FROM/." "$HOME/$TO"'], {
        env: { ...env, FROM, TO },
      })
    if (!Record.isEmptyRecord(definition.home)) {
      yield* handout.write(
        Record.mapEntries(definition.home, (text, path) => [join("home", path), filled(text)]),
      )
      yield* copyHome(join(inside.folder, "home"), ".")
    }
    if (skills !== undefined && definition.skills !== undefined) yield* copyHome(skills, definition.skills)
    const [program, ...args] = definition.command
    return yield* session.run([...(runtime ?? [filled(program)]), ...args.map(filled)], {
      env: { ...env, ...Record.map(definition.env, filled) },
      ...(definition.stdin !== undefined && { stdin: filled(definition.stdin) }),
      maxOutputBytes: OUTPUT_BYTES,
      asAgent: { keepOutput: true },
    })
  })
