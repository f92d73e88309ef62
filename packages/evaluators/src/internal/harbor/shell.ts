/** Commands in a task's container, whether its sandbox is an agent's or one of our own. */
import * as Process from "@eval-guard/core/Process"
import { imagesOf, OUR_FOLDER, Sandbox, type SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { isRoot } from "@eval-guard/images/Container"
import type { Image } from "@eval-guard/images/Image"
import { type Shell, startEntrypoint } from "@eval-guard/images/Shell"
import type { Environment } from "@eval-guard/tasks/Task"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { CannotGrade, NoVerdict } from "../../Kind.ts"
import { tailOf } from "../verifierLog.ts"
import { say } from "./phrases.ts"

type Variables = Readonly<Record<string, string>>

/** Harbor runs its commands with bash, which a small image may lack. */
export const scriptArgv = (script: string): ReadonlyArray<string> => [
  "sh",
  "-c",
  'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"',
  script,
]

/** What a program leaves running writes on to its output, and would die of a pipe that nobody reads any longer. */
export const outliving = (program: string): ReadonlyArray<string> =>
  scriptArgv(
    `output=${OUR_FOLDER}/output-$$; ${program} >$output 2>&1; status=$?; tail -c 1000000 $output; exit $status`,
  )

export const runIn = <E>(
  shell: Shell<E>,
  argv: ReadonlyArray<string>,
  seconds: number,
  env: Variables = {},
): Effect.Effect<Process.Outcome, E> =>
  Effect.scoped(
    Effect.flatMap(shell.spawn(argv, { env }), (process) =>
      Process.collect(process, { timeout: seconds * 1000 }),
    ),
  )

export const checkUser = (user: string): Effect.Effect<void, CannotGrade | SandboxUnavailable, Sandbox> =>
  Effect.flatMap(Effect.flatMap(Sandbox, imagesOf), ({ ids }) =>
    ids !== undefined || isRoot(user) ? Effect.void : new CannotGrade({ reason: say.needsUsers({ user }) }),
  )

/** Failures during the start period do not count, as in Docker. */
export const awaitHealth = <E>(
  shell: Shell<E>,
  check: Environment["healthcheck"],
): Effect.Effect<void, E | NoVerdict> =>
  Effect.gen(function* () {
    if (check === undefined) return
    const graceEndsAt = (yield* Clock.currentTimeMillis) + check.start_period_sec * 1000
    for (let failures = 0; ;) {
      const isStarting = (yield* Clock.currentTimeMillis) < graceEndsAt
      const { code, stdout, stderr } = yield* runIn(shell, scriptArgv(check.command), check.timeout_sec)
      if (code === 0) return
      if (!isStarting && ++failures >= check.retries)
        return yield* new NoVerdict({
          reason: say.unhealthy({ command: check.command }),
          output: tailOf(stdout.text + stderr.text),
        })
      yield* Effect.sleep(1000 * (isStarting ? check.start_interval_sec : check.interval_sec))
    }
  })

/** Returns when the container has started and is healthy. */
export const boot = <E>(
  shell: Shell<E>,
  image: Image,
  { healthcheck }: Environment,
): Effect.Effect<void, E | NoVerdict, Scope.Scope> =>
  Effect.zipRight(startEntrypoint(shell, image), awaitHealth(shell, healthcheck))
