/** Starts a command in a sandbox directly from the host, with no fork. See `native/common/request.h`. */
import { describeErrno } from "@eval-guard/base/Errno"
import type { Command, Exit, Process } from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Socket } from "node:net"
import { constants } from "node:os"
import { OutputPipe } from "./outputPipe.ts"
import { say } from "./phrases.ts"
import { assignments, ended, type Site, unavailable } from "./site.ts"

const REPLY_BYTES = 32
const REPLY_EXITED = 2

const signalName = (number: number): string =>
  Object.entries(constants.signals).find(([, known]) => known === number)?.[0] ?? `SIG${number}`

export const decodeStatus = (waitStatus: number): Pick<Exit, "code" | "signal"> => {
  const signal = waitStatus & 0x7f
  return signal === 0
    ? { code: (waitStatus >> 8) & 0xff, signal: null }
    : { code: null, signal: signalName(signal) }
}

const decodeExit = (reply: Buffer): Exit => ({
  ...decodeStatus(reply.readInt32LE(4)),
  wallMillis: Number(reply.readBigUInt64LE(8)) / 1000,
  cpuMillis: Number(reply.readBigUInt64LE(16)) / 1000,
  peakMemoryBytes: Number(reply.readBigUInt64LE(24)) * 1024,
})

// C would cut a string at its zero byte and run some other command.
const withoutZeroBytes = (command: Command): Command =>
  command.argv.length === 0 ||
  [command.cwd, ...command.argv, ...assignments(command.env)].join().includes("\0")
    ? {
        argv: ["sh", "-c", "echo 'eval-guard: the command is empty or has a zero byte' >&2; exit 126"],
        cwd: "/",
      }
    : command

const quietSocket = (options: ConstructorParameters<typeof Socket>[0]): Socket =>
  new Socket(options).on("error", () => {})

const start = (site: Site, address: string, command: Command): Effect.Effect<Process, SandboxUnavailable> =>
  Effect.gen(function* () {
    const started = yield* Deferred.make<void, SandboxUnavailable>()
    const exited = yield* Deferred.make<Exit>()
    const pipes = new Int32Array(3)
    const startedAt = performance.now()
    const fd = site.native.startCommand(
      address,
      command.cwd,
      [...command.argv, null],
      [...assignments(command.env), null],
      pipes,
    )
    if (fd === -constants.errno.ECONNREFUSED || fd === -constants.errno.EPIPE) return yield* ended(site)
    if (fd < 0) {
      return yield* unavailable(site, say.commandFailed({ reason: describeErrno(fd).reason }), say.runFewer)
    }

    const [input = -1, output = -1, errors = -1] = pipes
    const channel = quietSocket({ fd })
    const stdin = quietSocket({ fd: input, readable: false })
    const [stdout, stderr] = [new OutputPipe(output), new OutputPipe(errors)]

    let replies = Buffer.alloc(0)
    channel.on("data", (chunk: Buffer) => {
      replies = Buffer.concat([replies, chunk])
      Deferred.unsafeDone(started, Effect.void)
    })
    channel.on("close", () => {
      stdin.destroy()
      stdout.finish()
      stderr.finish()
      const last = replies.subarray(-REPLY_BYTES)
      // If no exit reply came, the sandbox ended and killed the command, and its usage figures are lost.
      const exit: Exit =
        last.length === REPLY_BYTES && last.readInt32LE(0) === REPLY_EXITED
          ? decodeExit(last)
          : {
              code: null,
              signal: "SIGKILL",
              wallMillis: performance.now() - startedAt,
              cpuMillis: 0,
              peakMemoryBytes: 0,
            }
      Deferred.unsafeDone(
        started,
        Effect.failSync(() => ended(site)),
      )
      Deferred.unsafeDone(exited, Effect.succeed(exit))
    })

    yield* started
    return {
      write: (bytes) => Effect.async((resume) => void stdin.write(bytes, () => resume(Effect.void))),
      closeInput: Effect.sync(
        () => void (stdin.writableLength === 0 ? stdin.destroy() : stdin.write("", () => stdin.destroy())),
      ),
      stdout: stdout.stream,
      stderr: stderr.stream,
      kill: (signal) =>
        Effect.sync(() => {
          if (channel.writable) channel.write(Uint8Array.of(constants.signals[signal]))
        }),
      exit: Deferred.await(exited),
    }
  })

export const spawn = (
  site: Site,
  address: string,
  command: Command,
): Effect.Effect<Process, SandboxUnavailable, Scope.Scope> =>
  Effect.acquireRelease(start(site, address, withoutZeroBytes(command)), (process) =>
    Effect.zipRight(process.kill("SIGKILL"), process.exit),
  )
