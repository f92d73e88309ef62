/** The host's end of a supervisor process. See `native/launcher/supervise.c` and `events.c`. */
import { describeErrno } from "@eval-guard/base/Errno"
import type { Recorder, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { closeSync, openSync } from "node:fs"
import { Socket } from "node:net"
import { cString } from "./native.ts"
import { say } from "./phrases.ts"
import { ended, type Site, unavailable } from "./site.ts"

export interface Supervisor {
  readonly pid: number
  readonly address: string
  readonly isAlive: () => boolean
  readonly wasLost: () => boolean
  /** Once the sandbox has started, runs `use` with a descriptor of its root folder. Fails if it has ended. */
  readonly withRoot: <A>(use: (root: number) => A) => Effect.Effect<A, SandboxUnavailable>
  readonly setDeadline: (at: number | undefined) => Effect.Effect<void>
  readonly flush: Effect.Effect<void>
  /** Returns when every process of the sandbox is gone. */
  readonly stop: Effect.Effect<void>
}

const decodeEvent = Schema.decodeSync(
  Schema.parseJson(
    Schema.Union(
      Schema.Struct({ event: Schema.Literal("ready"), root: Schema.Int }),
      Schema.Struct({ event: Schema.Literal("failed"), output: Schema.String }),
      Schema.Struct({ event: Schema.Literal("flushed") }),
      Schema.Struct({ event: Schema.Literal("limit"), name: Schema.Literal("memory", "processes") }),
      Schema.Struct({ event: Schema.Literal("overflowed"), count: Schema.Int }),
      Schema.Struct({
        event: Schema.Literal("denied"),
        access: Schema.Literal("read", "write", "execute", "connect"),
        target: Schema.String,
        existsOutside: Schema.Boolean,
        program: Schema.String,
      }),
    ),
  ),
)

const ORDER_NO_DEADLINE = 0
const ORDER_FLUSH = -1

const openFolder = Option.liftThrowable((path: string) => openSync(path, "r"))

const launch = (
  site: Site,
  args: ReadonlyArray<string>,
  recorder: Recorder | undefined,
): Effect.Effect<Supervisor, SandboxUnavailable> =>
  Effect.gen(function* () {
    const { native, diagnose } = site
    const started = yield* Deferred.make<void, SandboxUnavailable>()
    const gone = yield* Deferred.make<void>()
    const [address, control] = [Buffer.alloc(48), new Int32Array(1)]
    const pid = native.startSupervisor([native.launcher, "supervise", ...args, null], address, control)
    if (pid < 0) {
      const { reason } = describeErrno(pid)
      return yield* unavailable(site, say.launcherFailed({ reason }), say.runDoctor)
    }

    const channel = new Socket({ fd: control[0] })
    const flushes: Array<() => void> = []
    let root: number | undefined
    let [hasStarted, wasLost] = [false, false]
    const order = (value: number): void => {
      if (channel.writable) channel.write(new Uint8Array(BigInt64Array.of(BigInt(value)).buffer))
    }

    const onLine = (line: string): void => {
      const event = decodeEvent(line)
      switch (event.event) {
        case "ready":
          hasStarted = true
          root = Option.getOrUndefined(openFolder(`/proc/${pid}/fd/${event.root}`))
          return Deferred.unsafeDone(started, Effect.void)
        case "failed":
          return Deferred.unsafeDone(started, Effect.fail(diagnose(event.output)))
        case "flushed":
          return flushes.shift()?.()
        case "limit":
          return recorder?.reachedLimit?.(event.name)
        case "overflowed":
          return recorder?.overflowed(event.count)
        case "denied": {
          const { event: _, ...denial } = event
          return recorder?.denied(denial)
        }
      }
    }
    // Node's readline would also split at U+2028, which a path may hold.
    let unfinished = ""
    channel.setEncoding("utf8").on("data", (text: string) => {
      const lines = (unfinished + text).split("\n")
      unfinished = lines.pop() ?? ""
      lines.forEach(onLine)
    })
    // A broken channel is followed by "close".
    channel.on("error", () => {})
    channel.on("close", () => {
      wasLost = native.reap(pid) > 0 && hasStarted
      if (root !== undefined) closeSync(root)
      root = undefined
      for (const done of flushes.splice(0)) done()
      Deferred.unsafeDone(started, Effect.fail(diagnose("")))
      Deferred.unsafeDone(gone, Effect.void)
    })

    return {
      pid,
      address: cString(address),
      isAlive: () => channel.writable,
      wasLost: () => wasLost,
      withRoot: (use) =>
        Effect.flatMap(started, () =>
          root === undefined ? Effect.fail(ended(site)) : Effect.succeed(use(root)),
        ),
      setDeadline: (at) =>
        Effect.sync(() => order(at === undefined ? ORDER_NO_DEADLINE : Math.max(1, Math.ceil(at)))),
      flush: Effect.async((resume) => {
        if (!channel.writable) return resume(gone)
        flushes.push(() => resume(Effect.void))
        order(ORDER_FLUSH)
      }),
      stop: Effect.zipRight(
        Effect.sync(() => channel.end()),
        gone,
      ),
    }
  })

export const startSupervisor = (
  site: Site,
  args: ReadonlyArray<string>,
  recorder?: Recorder,
): Effect.Effect<Supervisor, SandboxUnavailable, Scope.Scope> =>
  Effect.acquireRelease(launch(site, args, recorder), (supervisor) => supervisor.stop)
