/** The processes of a harness. They end with their scope, and also when this process is killed. */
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
import { createInterface } from "node:readline"
import { Readable } from "node:stream"
import type { Launch } from "../Harness.ts"

const CANNOT_START = 126

export interface Exit {
  /** The exit status, as a shell would report it. */
  readonly status: number
  /** In epoch milliseconds. With a keeper it is right even if this process was stopped at that time. */
  readonly at: number
}

export interface Outside {
  /** The harness's stdout and stderr, merged, until the scope closes. */
  readonly output: Stream.Stream<Uint8Array>
  /** Waits for the harness's first process. */
  readonly exit: Effect.Effect<Exit>
  /** Asks the whole group to end. */
  readonly terminate: Effect.Effect<void>
  /** Waits until no process holds the harness's output open. */
  readonly drained: Effect.Effect<void>
}

/** Kills processes that left the group when no keeper did. Only they inherit the variable `mark`. */
const endStrays = (mark: string): void => {
  const end = Option.liftThrowable((pid: string) => {
    if (readFileSync(`/proc/${pid}/environ`, "latin1").includes(mark)) process.kill(Number(pid), "SIGKILL")
  })
  for (const name of readdirSync("/proc")) if (/^\d+$/.test(name)) end(name)
}

/** A harness that prints faster than we read has to wait. A stream that is destroyed just ends. */
const pulled = (stream: AsyncIterable<Uint8Array>): Stream.Stream<Uint8Array> =>
  Stream.catchAll(Stream.fromAsyncIterable(stream, String), () => Stream.empty)

/** Starts a harness beneath `keeper`, which may be empty; see `Backend.keeper`. */
export const start = (
  keeper: ReadonlyArray<string>,
  { argv, cwd }: Launch,
  env: NodeJS.ProcessEnv,
  input: string,
): Effect.Effect<Outside, never, Scope.Scope> =>
  Effect.gen(function* () {
    const [exited, gone] = [yield* Deferred.make<Exit>(), yield* Deferred.make<void>()]
    const [program = "", ...args] =
      keeper.length > 0 ? [...keeper, ...argv] : ["/bin/sh", ...withLifeline(argv)]
    const mark = randomUUID()
    yield* Effect.addFinalizer(() => Effect.sync(() => endStrays(mark)))
    const child = yield* Effect.acquireRelease(
      Effect.sync(() =>
        spawn(program, args, {
          cwd,
          env: { ...env, EVAL_GUARD_HARNESS: mark },
          detached: true,
          stdio: ["pipe", "pipe", "pipe", "pipe"],
        }),
      ),
      ({ stdio }) =>
        Effect.zipRight(
          Effect.sync(() => stdio.forEach((stream) => stream?.destroy())),
          gone,
        ),
    )
    const report = (exit: Exit): void => Deferred.unsafeDone(exited, Effect.succeed(exit))
    const exit = (status: number): void => {
      report({ status, at: Date.now() })
      Deferred.unsafeDone(gone, Effect.void)
    }
    const lifeline = child.stdio[3]
    if (lifeline instanceof Readable) {
      createInterface({ input: lifeline })
        .on("error", () => {})
        .on("line", (line) => {
          const [status = CANNOT_START, at = Date.now()] = line.split(" ").map(Number)
          report({ status, at })
        })
    }
    child.on("exit", (code, signal) => exit(statusOf({ code, signal })))
    child.on("error", (error) => {
      child.stderr.push(`Cannot start in ${cwd}: ${explainError(error)}\n`)
      exit(CANNOT_START)
    })
    child.stdin.on("error", () => {}).end(input)
    const closed = [child.stdout, child.stderr].map(
      (stream) => new Promise((resolve) => stream.on("close", resolve)),
    )
    // The keeper or the watcher from `withLifeline` stays in the group, so its id cannot have been reused.
    const signalGroup = Option.liftThrowable((pid: number) => process.kill(-pid, "SIGTERM"))
    return {
      output: Stream.merge(pulled(child.stdout), pulled(child.stderr)),
      exit: exited,
      terminate: Effect.sync(() => void (child.pid !== undefined && signalGroup(child.pid))),
      drained: Effect.asVoid(Effect.promise(() => Promise.all(closed))),
    }
  })
