/** Runs a wrapped command on this process's own stdio. */
import * as Effect from "effect/Effect"
import { statusOf } from "eval-guard/Process"
import { spawn } from "node:child_process"
import { isatty } from "node:tty"
import * as Signals from "./signals.ts"
import { tell } from "./terminal.ts"

export const NO_SANDBOX = 125

export interface Options {
  /** Sends the command's stdout to stderr, to keep ours for a result. */
  readonly keepStdout: boolean
  /** Passes signals on to the command. Otherwise a signal ends this process, and the command with it. */
  readonly forwardSignals: boolean
}

/** Runs the command, and succeeds with the exit status that a shell would report. */
export const attach = (argv: ReadonlyArray<string>, cwd: string, options: Options): Effect.Effect<number> =>
  Effect.gen(function* () {
    const [program = "", ...args] = argv
    const stdio = [0, options.keepStdout ? 2 : 1, 2]
    const child = yield* Effect.acquireRelease(
      Effect.sync(() => spawn(program, args, { cwd, stdio })),
      (started) => Effect.sync(() => started.kill("SIGKILL")),
    )

    // A terminal that is not in raw mode signals the wrapper itself, so forwarding would signal it twice.
    const [input, output, errors] = stdio.map(isatty)
    const terminalSignals = (input || output || errors) && !(input && output)
    if (options.forwardSignals) {
      yield* Signals.divert(Signals.ENDING, (signal) => {
        if (!(terminalSignals && (signal === "SIGINT" || signal === "SIGQUIT"))) child.kill(signal)
      })
    }
    return yield* Effect.async<number>((resume) => {
      child.on("error", (error) =>
        resume(Effect.as(tell(`eval-guard: cannot start in ${cwd}: ${error.message}.`), NO_SANDBOX)),
      )
      child.on("exit", (code, signal) => resume(Effect.succeed(statusOf({ code, signal }))))
    })
  }).pipe(Effect.scoped)
