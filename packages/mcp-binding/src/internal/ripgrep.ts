/** Runs the ripgrep that comes with this package. No sandbox can see the package, so the session gets a copy. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Process from "eval-guard/Process"
import * as Ripgrep from "eval-guard/Ripgrep"
import { readFile } from "node:fs/promises"
import type { Ending } from "./search.ts"
import { Mistake, type Session } from "./tool.ts"

/** Stores its input as a program in the sandbox's private home, and prints its path. */
const STORE = `d="$HOME/.cache/eval-guard" && mkdir -p "$d" && cat > "$d/rg.new" && chmod +x "$d/rg.new" &&
mv -fT "$d/rg.new" "$d/rg" && printf %s "$d/rg"`

const unavailable = (why: string): Mistake =>
  new Mistake({ message: `Nothing was searched, since ripgrep ${why}. Use grep in bash.` })

const program = Effect.tryPromise({
  try: async () => readFile(Option.getOrThrow(Ripgrep.locate())),
  catch: () => unavailable(`is missing: eval-guard was installed without the package ${Ripgrep.PACKAGE}`),
})

export type WithRipgrep = <E>(
  use: (path: string) => Effect.Effect<Ending, E>,
) => Effect.Effect<Ending, E | { readonly message: string }>

/** The copy is made at the first search, and again if the agent has removed it. */
export const withRipgrepIn = (session: Session): WithRipgrep => {
  let stored: string | undefined
  const obtain = Effect.gen(function* () {
    if (stored !== undefined) return stored
    const outcome = yield* session.run(["sh", "-c", STORE], { stdin: yield* program, timeout: "20 seconds" })
    if (outcome.code === 0) return (stored = outcome.stdout.text)
    const why = outcome.stderr.text.trim() || `the command ${Process.describe(outcome)}`
    return yield* unavailable(`could not be put into the sandbox (${why})`)
  }).pipe(Effect.unsafeMakeSemaphore(1).withPermits(1))

  return (use) =>
    Effect.gen(function* () {
      const ending = yield* Effect.flatMap(obtain, use)
      if (ending.code !== 126 && ending.code !== 127) return ending
      stored = undefined
      return yield* Effect.flatMap(obtain, use)
    })
}
