/** Builds a contest's programs with the contest's fixed flags, each in a sandbox. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { KIT_COMPILER } from "@eval-guard/tasks/Materials"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { Broken, CannotGrade, type Isolation, type NoVerdict } from "../../Kind.ts"
import { failedBuild } from "../blame.ts"
import { say } from "./phrases.ts"

const MAX_LOG_BYTES = 8 * 1024

export const tools = ["g++"]

/** The folder holds the file `program` and nothing else. */
export interface Built {
  readonly folder: string
  readonly program: string
}

/** Compiles every `.cpp` file at the top of `sources`. The sandbox holds nothing else for `#include` to reach. */
export const compile = (
  isolation: Isolation,
  sources: string,
  what: Text,
): Effect.Effect<Built, Broken | NoVerdict | SandboxUnavailable | Storage.StorageError> =>
  Effect.gen(function* () {
    const files = (yield* Storage.list(sources)).filter((name) => name.endsWith(".cpp"))
    if (files.length === 0) return yield* new Broken({ reason: say.noSources({ what }) })
    const folder = `${sources}-built`
    const program = join(folder, "program")
    yield* Storage.makeFolder(folder)
    const outcome = yield* isolation.run(
      {
        // The dot keeps a name from being read as an option.
        argv: [...KIT_COMPILER, "-I.", ...files.map((name) => `./${name}`), "-o", program],
        cwd: sources,
        env: { LC_ALL: "C" },
        readOnly: [sources],
        writable: [folder],
      },
      { maxOutputBytes: MAX_LOG_BYTES },
    )
    if (outcome.code === 0) return { folder, program }
    return yield* failedBuild(outcome, {
      reason: say.doesNotCompile({ what, ending: Process.ending(outcome) }),
      output: outcome.stderr.text,
    })
  })

/** A baseline with a compile error is the kit's fault. One whose build was killed is left to the control. */
export const blameKit = <A, E>(effect: Effect.Effect<A, E | Broken>): Effect.Effect<A, E | CannotGrade> =>
  Effect.mapError(effect, (error) =>
    error instanceof Broken ? new CannotGrade({ reason: error.reason, output: error.output ?? "" }) : error,
  )
