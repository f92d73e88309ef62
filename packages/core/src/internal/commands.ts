/** A session's commands, each with its start, its end and its output on the timeline. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { randomUUID } from "node:crypto"
import { join, resolve } from "node:path"
import type { CommandOptions, GuardedSession, Unavailable } from "../GuardedSession.ts"
import * as Process from "../Process.ts"
import type { Session, WrapOptions } from "../Sandbox.ts"
import type * as Settings from "../Settings.ts"
import * as Timeline from "../Timeline.ts"
import { OutputBuffer } from "./outputBuffer.ts"
import { say } from "./phrases.ts"

/** How much of each of stdout and stderr is kept of a command, and of the agent's own program. */
const KEPT_BYTES = 8 * 1024
const KEPT_BYTES_OF_AGENT = 512 * 1024
const LAST_OUTPUT_TIMEOUT = "1 second"

interface Surroundings {
  readonly workspace: string
  /** The session's own folder. */
  readonly folder: string
  readonly settings: Settings.Service
  readonly note: Timeline.Note
  /** Notes the loss of the sandbox, if there was one. */
  readonly noteLoss: () => void
}

interface Commands extends Pick<GuardedSession, "spawn" | "run"> {
  /** Notes the start of a command that the host spawns, and gives the options that record its end. */
  readonly announce: (
    argv: ReadonlyArray<string>,
    sandbox: Session | undefined,
    asAgent: CommandOptions["asAgent"],
  ) => Pick<WrapOptions, "record">
  /** Notes the ends of those commands. Call it only when the host has seen them end. */
  readonly collectRecords: Effect.Effect<void>
}

const keptBytesFor = (asAgent: CommandOptions["asAgent"]): number => {
  if (asAgent === undefined) return KEPT_BYTES
  return asAgent.keepOutput ? KEPT_BYTES_OF_AGENT : 0
}

const outputOf = (stdout: string, stderr: string) => ({
  ...(stdout !== "" && { stdout }),
  ...(stderr !== "" && { stderr }),
})

const copying = (stream: Stream.Stream<Uint8Array>, buffer: OutputBuffer): Stream.Stream<Uint8Array> =>
  Stream.map(stream, (bytes) => {
    buffer.append(bytes)
    return bytes
  })

export const commandsOf = (
  sandbox: Effect.Effect<Session, Unavailable>,
  { workspace, folder, settings, note, noteLoss }: Surroundings,
): Commands => {
  const noteStart = (argv: ReadonlyArray<string>): string => {
    const id = randomUUID().slice(0, 8)
    note({ type: "command", id, text: Timeline.spell(argv) })
    return id
  }

  const start = (argv: ReadonlyArray<string>, { cwd = ".", env = {}, asAgent }: CommandOptions = {}) =>
    Effect.gen(function* () {
      const [open, clock] = [yield* sandbox, yield* Effect.clock]
      const [id, startedAt] = [noteStart(argv), clock.unsafeCurrentTimeMillis()]
      const started = yield* open.spawn({ argv, cwd: resolve(workspace, cwd), env })
      const [stdout, stderr] = [
        new OutputBuffer(keptBytesFor(asAgent)),
        new OutputBuffer(keptBytesFor(asAgent)),
      ]

      let end: (Pick<Process.Exit, "code" | "signal"> & { readonly at: number }) | undefined
      const exit = Effect.tap(started.exit, ({ code, signal, wallMillis }) => {
        const now = clock.unsafeCurrentTimeMillis()
        // The sandbox has timed the command, which may have ended while this process was stopped.
        end ??= { code, signal, at: signal === "SIGKILL" ? now : Math.min(now, startedAt + wallMillis) }
        // The command may have died with its sandbox, whose end is known once it has been flushed.
        return signal === "SIGKILL" ? Effect.map(open.flush, noteLoss) : Effect.void
      })
      const noteEnd = Effect.sync(() => {
        // A command that nobody waits for any longer is killed.
        const { code, signal, at } = end ?? { code: null, signal: "SIGKILL", at: undefined }
        const output = outputOf(stdout.output().text, stderr.output().text)
        note({ type: "exit", id, code, signal, ...output, ...(asAgent && { endsTurn: true }) }, at)
      })
      const streams = { stdout: copying(started.stdout, stdout), stderr: copying(started.stderr, stderr) }
      return { process: { ...started, ...streams, exit }, noteEnd }
    })

  const recorded: Array<{ readonly id: string; readonly file: string; readonly open: Session | undefined }> =
    []

  return {
    announce: (argv, open, asAgent) => {
      const id = noteStart(argv)
      if (asAgent === undefined) return {}
      const file = join(folder, `command-${id}`)
      recorded.push({ id, file, open })
      return { record: { file, keptBytes: keptBytesFor(asAgent) } }
    },
    collectRecords: Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      for (const { id, file, open } of recorded.splice(0)) {
        // This one too may have died with its sandbox.
        if (open !== undefined) yield* open.flush
        const record = open?.readRecord?.(file)
        if (record === "cutOff") {
          note({ type: "breach", problem: say.relayLost, isFault: true })
        } else if (record !== undefined) {
          const { code, signal, stdout, stderr, endedAt } = record
          note(
            { type: "exit", id, code, signal, ...outputOf(stdout, stderr), endsTurn: true },
            Math.min(now, endedAt),
          )
        }
      }
    }),
    spawn: (argv, options) =>
      Effect.gen(function* () {
        const { process, noteEnd } = yield* start(argv, options)
        const [stdout, stderr] = [yield* Effect.makeLatch(), yield* Effect.makeLatch()]
        // The caller reads the last output only after the exit, or never.
        const allRead = Effect.timeoutOption(Effect.all([stdout.await, stderr.await]), LAST_OUTPUT_TIMEOUT)
        yield* Effect.forkScoped(
          Effect.interruptible(Effect.ensuring(Effect.zipRight(process.exit, allRead), noteEnd)),
        )
        return {
          ...process,
          stdout: Stream.ensuring(process.stdout, stdout.open),
          stderr: Stream.ensuring(process.stderr, stderr.open),
        }
      }),
    run: (argv, options) =>
      Effect.gen(function* () {
        const { process, noteEnd } = yield* start(argv, options)
        const maxOutputBytes = (yield* settings.current).outputKilobytes * 1024
        return yield* Effect.ensuring(Process.collect(process, { maxOutputBytes, ...options }), noteEnd)
      }).pipe(Effect.scoped),
  }
}
