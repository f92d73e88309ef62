/** A container for a host that has its own agents and its own grading. It has no deadline and no audit. */
import type { Policy } from "@eval-guard/core/Policy"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as Downloads from "@eval-guard/gateway/Downloads"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { resolve } from "node:path"
import { grantOf, shown, USER } from "./Container.ts"
import type { Image } from "./Image.ts"
import type { Failure, Needs } from "./Images.ts"
import * as Layers from "./Layers.ts"
import { openShell, startEntrypoint } from "./Shell.ts"

export interface Options {
  /** What its programs reach through an HTTP proxy: every public host, or those listed. By default none. */
  readonly hosts?: "public" | ReadonlyArray<string> | undefined
  readonly env?: Readonly<Record<string, string>> | undefined
  readonly memoryMegabytes?: number | undefined
}

export interface Command {
  readonly argv: ReadonlyArray<string>
  /** By default the image's workdir, from which a relative one starts. */
  readonly cwd?: string | undefined
  readonly env?: Readonly<Record<string, string>> | undefined
  /** As `NAME[:GROUP]` or by number. By default the image's. */
  readonly user?: string | undefined
  readonly input?: Uint8Array | undefined
  readonly timeoutSeconds?: number | undefined
  /** The start of each output is kept, up to this size. */
  readonly maxOutputBytes: number
}

export interface Ended {
  /** As a shell gives it. */
  readonly status: number
  readonly timedOut: boolean
  readonly isCut: boolean
  readonly stdout: Uint8Array
  readonly stderr: Uint8Array
}

export interface Container {
  readonly run: (command: Command) => Effect.Effect<Ended, SandboxUnavailable>
}

const keep = (stream: Stream.Stream<Uint8Array>, maxBytes: number) =>
  Effect.suspend(() => {
    const chunks: Array<Uint8Array> = []
    let size = 0
    const reading = Stream.runForEach(stream, (chunk) =>
      Effect.sync(() => {
        if (size < maxBytes) chunks.push(chunk)
        size += chunk.length
      }),
    )
    return Effect.map(reading, () => ({
      bytes: Buffer.concat(chunks, Math.min(size, maxBytes)),
      isCut: size > maxBytes,
    }))
  })

const finish = (
  process: Process.Process,
  { input, timeoutSeconds = Infinity, maxOutputBytes }: Command,
): Effect.Effect<Ended> =>
  Effect.gen(function* () {
    yield* Effect.fork(Effect.zipRight(process.write(input ?? ""), process.closeInput))
    const outputs = yield* Effect.fork(
      Effect.all([keep(process.stdout, maxOutputBytes), keep(process.stderr, maxOutputBytes)], {
        concurrency: 2,
      }),
    )
    const timedOut = Option.isNone(yield* Effect.timeoutOption(process.exit, timeoutSeconds * 1000))
    if (timedOut) yield* process.kill("SIGKILL")
    const [stdout, stderr] = yield* Fiber.join(outputs)
    return {
      status: Process.statusOf(yield* process.exit),
      timedOut,
      isCut: stdout.isCut || stderr.isCut,
      stdout: stdout.bytes,
      stderr: stderr.bytes,
    }
  })

/** Starts an image with a writable layer of its own. Both go with the scope. */
export const start = (
  image: Image,
  { hosts = [], env = {}, memoryMegabytes }: Options = {},
): Effect.Effect<Container, Failure, Needs | Policy> =>
  Effect.gen(function* () {
    const downloads =
      hosts === "public"
        ? yield* Downloads.openPassing
        : hosts.length > 0
          ? yield* Downloads.openTo(hosts)
          : undefined
    const root = {
      changes: yield* Layers.temporary,
      mounts: downloads ? [shown(Downloads.FOLDER, downloads.folder)] : [],
    }
    const bytes = memoryMegabytes && memoryMegabytes * 1024 ** 2
    const shell = yield* openShell(
      {
        image: grantOf(image, root),
        env,
        ...(bytes && { limits: { memoryBytes: bytes, totalMemoryBytes: bytes } }),
      },
      image,
    )
    const proxy = downloads && (yield* downloads.serve(shell))
    yield* startEntrypoint({ spawn: (argv) => shell.spawn(argv, { env: { ...proxy } }) }, image)
    const spawn = ({ argv, cwd = ".", user, ...own }: Command) =>
      shell.session.spawn({
        argv,
        cwd: resolve(image.config.workdir, cwd),
        env: { ...proxy, ...own.env, ...(user !== undefined && { [USER]: user }) },
      })
    return {
      run: (command) => Effect.scoped(Effect.flatMap(spawn(command), (process) => finish(process, command))),
    }
  })
