/**
 * Runs git, pip and compilers on the host. None of their code is an agent's. `Command` of @effect/platform does not
 * serve, since its children outlive a host that is killed.
 */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import { spawn } from "node:child_process"
import { unescape } from "node:querystring"
import { createInterface } from "node:readline"
import { explainError } from "./Errno.ts"
import { redact } from "./Passwords.ts"
import * as Progress from "./Progress.ts"

const LINES_KEPT = 40

export interface HostCommand {
  readonly argv: ReadonlyArray<string>
  readonly env: NodeJS.ProcessEnv
  readonly cwd?: string
  /** The command is killed when it prints nothing for this many seconds. */
  readonly stallSeconds?: number
  /** Keeps the command's output out of the progress log. */
  readonly quiet?: boolean
}

export interface Finished {
  readonly succeeded: boolean
  readonly stalled: boolean
  /** The last lines of stdout and stderr, with no password in them. */
  readonly lines: ReadonlyArray<string>
}

/**
 * Arguments for a detached `sh`. Descriptor 3 closes when this process lets go of it or dies, and then the command's
 * whole group is killed.
 */
export const withLifeline = (argv: ReadonlyArray<string>): ReadonlyArray<string> => [
  "-c",
  '(trap "" TERM; read -r _ <&3; kill -s KILL -- -$$) >/dev/null 2>&1 & exec "$@" 3<&-',
  "sh",
  ...argv,
]

/** Gives the host's environment with `proxy` as its only proxy, or with none if `proxy` is empty. */
export const environmentWithProxy = (proxy: string): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(https?|all|ftp|no|pip)_proxy$/i.test(name)),
  ),
  ...(proxy === "" ? {} : { http_proxy: proxy, https_proxy: proxy }),
  LC_ALL: "C.UTF-8",
  LANGUAGE: "",
})

/** Hides the passwords in `env` wherever they appear, since tools also print them outside a URL. */
const redactorFor = (env: NodeJS.ProcessEnv): ((line: string) => string) => {
  const passwords = Object.values(env).flatMap(
    (value = "") => /^\w+:\/\/[^\s/:]*:([^\s/]+)@/.exec(value)?.[1] ?? [],
  )
  const spellings = passwords.flatMap((password) => [password, unescape(password)])
  return (line) => spellings.reduce((text, password) => text.replaceAll(password, "***"), redact(line))
}

export const runOnHost = ({
  argv,
  env,
  cwd = "/",
  stallSeconds,
  quiet = false,
}: HostCommand): Effect.Effect<Finished> =>
  Effect.gen(function* () {
    const output = yield* Queue.unbounded<string | undefined>()
    const exited = yield* Deferred.make<boolean>()
    yield* Effect.acquireRelease(
      Effect.sync(() => {
        const child = spawn("/bin/sh", withLifeline(argv), {
          cwd,
          env,
          detached: true,
          stdio: ["ignore", "pipe", "pipe", "pipe"],
        })
        // Line readers also split at the carriage returns of progress meters.
        for (const input of [child.stdout, child.stderr]) {
          if (input !== null) createInterface({ input }).on("line", (line) => output.unsafeOffer(line))
        }
        const letGo = (): void => void child.stdio[3]?.destroy()
        child.on("error", (error) => output.unsafeOffer(explainError(error)))
        child.on("exit", letGo)
        child.on("close", (code) => {
          output.unsafeOffer(undefined)
          Deferred.unsafeDone(exited, Effect.succeed(code === 0))
        })
        return letGo
      }),
      (letGo) => Effect.zipRight(Effect.sync(letGo), exited),
    )

    const hidePasswords = redactorFor(env)
    const lines: Array<string> = []
    for (;;) {
      const next = yield* Effect.timeoutOption(
        output.take,
        stallSeconds === undefined ? Infinity : stallSeconds * 1000,
      )
      if (Option.isNone(next)) return { succeeded: false, stalled: true, lines }
      if (next.value === undefined) return { succeeded: yield* exited, stalled: false, lines }

      const line = hidePasswords(next.value).trimEnd()
      const meter = /^(remote: )?[A-Z][a-z ]+: +(\d+)% /.exec(line)
      if (meter !== null && line.startsWith("Receiving")) yield* Progress.advance(Number(meter[2]))
      if (line === "" || (meter !== null && !line.endsWith("done."))) continue
      if (!quiet) yield* Progress.log(line)
      if (lines.push(line) > LINES_KEPT) lines.shift()
    }
  }).pipe(Effect.scoped)
