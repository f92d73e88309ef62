/** The process group of a harness. It ends with its scope, and also when this process is killed. */
import { explainError } from "@eval-guard/base/Errno"
import { withLifeline } from "@eval-guard/base/HostCommand"
import { statusOf } from "@eval-guard/core/Process"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { readdirSync, readFileSync } from "node:fs"
import type { Launch } from "../Harness.ts"

const CANNOT_START = 126

export interface Outside {
  /** The harness's stdout and stderr, merged, until the scope closes. */
  readonly output: Stream.Stream<Uint8Array>
  /** The exit status of the group's first process, as a shell would report it. */
  readonly status: Effect.Effect<number>
  /** Asks the whole group to end. */
  readonly terminate: Effect.Effect<void>
  /** Waits until no process holds the harness's output open. */
  readonly drained: Effect.Effect<void>
}

/** Kills processes that left the group, such as MCP servers. Only they inherit the variable `mark`. */
const endStrays = (mark: string): void => {
  const end = Option.liftThrowable((pid: string) => {
    if (readFileSync(`/proc/${pid}/environ`, "latin1").includes(mark)) process.kill(Number(pid), "SIGKILL")
  })
  for (const name of readdirSync("/proc")) if (/^\d+$/.test(name)) end(name)
}

/** A harness that prints faster than we read has to wait. A stream that is destroyed just ends. */
const pulled = (stream: AsyncIterable<Uint8Array>): Stream.Stream<Uint8Array> =>
  Stream.catchAll(Stream.fromAsyncIterable(stream, String), () => Stream.empty)

export const start = (
  { argv, cwd }: Launch,
  env: NodeJS.ProcessEnv,
  input: string,
): Effect.Effect<Outside, never, Scope.Scope> =>
  Effect.gen(function* () {
    const exited = yield* Deferred.make<number>()
    const mark = randomUUID()
    yield* Effect.addFinalizer(() => Effect.sync(() => endStrays(mark)))
    const child = yield* Effect.acquireRelease(
      Effect.sync(() =>
        spawn("/bin/sh", withLifeline(argv), {
          cwd,
          env: { ...env, EVAL_GUARD_HARNESS: mark },
          detached: true,
          stdio: ["pipe", "pipe", "pipe", "pipe"],
        }),
      ),
      ({ stdio }) =>
        Effect.zipRight(
          Effect.sync(() => stdio.forEach((stream) => stream?.destroy())),
          exited,
        ),
    )
    const exit = (status: number): void => Deferred.unsafeDone(exited, Effect.succeed(status))
    child.on("exit", (code, signal) => exit(statusOf({ code, signal })))
    child.on("error", (error) => {
      child.stderr.push(`Cannot start in ${cwd}: ${explainError(error)}\n`)
      exit(CANNOT_START)
    })
    child.stdin.on("error", () => {}).end(input)
    const closed = [child.stdout, child.stderr].map(
      (stream) => new Promise((resolve) => stream.on("close", resolve)),
    )
    // The watcher from `withLifeline` stays in the group, so the group's id cannot have been reused.
    const signalGroup = Option.liftThrowable((pid: number) => process.kill(-pid, "SIGTERM"))
    return {
      output: Stream.merge(pulled(child.stdout), pulled(child.stderr)),
      status: exited,
      terminate: Effect.sync(() => void (child.pid !== undefined && signalGroup(child.pid))),
      drained: Effect.asVoid(Effect.promise(() => Promise.all(closed))),
    }
  })
