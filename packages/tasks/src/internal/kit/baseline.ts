/** Compiles the program `baseline`, which the agent gets without its source. */
import { runOnHost } from "@eval-guard/base/HostCommand"
import { Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import { Sandbox } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { join } from "node:path"
import { SourceError } from "../../SourceError.ts"
import { say } from "../phrases.ts"

export const COMPILER = ["g++", "-std=c++20", "-O2"]

const TIMEOUT = "10 minutes"

/** Runs the compiler in a sandbox if the caller has one, so that `#include` and `.incbin` reach no file of the user's. */
const compile = (argv: ReadonlyArray<string>, cwd: string, into: string) =>
  Effect.gen(function* () {
    const services = Option.all([yield* Effect.serviceOption(Sandbox), yield* Effect.serviceOption(Policy)])
    if (Option.isNone(services)) return yield* runOnHost({ argv, cwd, env: process.env })

    const [sandbox, policy] = services.value
    const confinement = yield* policy.confinement({ readOnly: [cwd], writable: [into] })
    const compiler = yield* sandbox.isolated(confinement, { argv, cwd, env: { LC_ALL: "C" } })
    const outcome = yield* Process.collect(compiler, { timeout: TIMEOUT })
    const said = outcome.stderr.text.trim() || `${argv[0]} ${Process.describe(outcome)}`
    return { succeeded: outcome.code === 0, lines: said.split("\n") }
  }).pipe(
    Effect.scoped,
    Effect.mapError(({ because, reason, remedy, cure }) =>
      SourceError.of(say.baselineNeedsSandbox({ reason: because ?? reason }), remedy ?? cure),
    ),
  )

/** Builds `baseline` in `into`, without symbols, since the names of its functions would reveal its strategy. */
export const buildBaseline = (
  sources: ReadonlyArray<string>,
  folder: string,
  into: string,
): Effect.Effect<void, SourceError> =>
  Effect.gen(function* () {
    // The dot keeps a name from being read as an option, or with `@` as a file of options.
    const files = sources.map((name) => `./${name}`)
    const argv = [...COMPILER, "-s", "-I.", ...files, "-o", join(into, "baseline")]
    const { succeeded, lines } = yield* compile(argv, folder, into)
    if (succeeded) return
    const output = lines.find((line) => /error/i.test(line)) ?? lines.at(-1) ?? "-"
    return yield* SourceError.of(say.baselineFails({ output }), say.needsCompiler)
  })
