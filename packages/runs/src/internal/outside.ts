/** The processes of a harness. They end with their scope, and also when this process is killed. */
import { explainError } from "@eval-guard/base/Errno"
import { withLifeline } from "@eval-guard/base/HostCommand"
import { statusOf } from "@eval-guard/core/Process"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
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

type Consumer = (chunk: Uint8Array) => Effect.Effect<void>

/** A harness that prints faster than `consume` works has to wait. A `Stream` would cost more than the reading does. */
const feed = (stream: Readable, consume: Consumer, fibers: FiberSet.FiberSet<void, never>) =>
  Effect.map(FiberSet.runtime(fibers)(), (runFork) =>
    stream
      .on("error", () => {})
      .on("data", (chunk: Buffer) => {
        const fiber = runFork(consume(chunk))
        if (fiber.unsafePoll() !== null) return
        stream.pause()
        fiber.addObserver(() => stream.resume())
      }),
  )

/** Starts a harness beneath `keeper`, which may be empty; see `Backend.keeper`. */
export const start = (
  keeper: ReadonlyArray<string>,
  { argv, cwd }: Launch,
  env: NodeJS.ProcessEnv,
  input: string,
  consume: Consumer,
): Effect.Effect<Outside, never, Scope.Scope> =>
  Effect.gen(function* () {
    const [exited, gone] = [yield* Deferred.make<Exit>(), yield* Deferred.make<void>()]
    const [program = "", ...args] =
      keeper.length > 0 ? [...keeper, ...argv] : ["/bin/sh", ...withLifeline(argv)]
    const [mark, consuming] = [randomUUID(), yield* FiberSet.make<void, never>()]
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
    for (const stream of [child.stdout, child.stderr]) yield* feed(stream, consume, consuming)
    const closed = [child.stdout, child.stderr].map(
      (stream) => new Promise((resolve) => stream.on("close", resolve)),
    )
    // The keeper or the watcher from `withLifeline` stays in the group, so its id cannot have been reused.
    const signalGroup = Option.liftThrowable((pid: number) => process.kill(-pid, "SIGTERM"))
    return {
      exit: exited,
      terminate: Effect.sync(() => void (child.pid !== undefined && signalGroup(child.pid))),
      drained: Effect.zipRight(
        Effect.promise(() => Promise.all(closed)),
        FiberSet.awaitEmpty(consuming),
      ),
    }
  })
