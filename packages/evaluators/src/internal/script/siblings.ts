/** The host's side of `$EVAL_RUN`: it runs each command in a sandbox that sees only the copy of the workspace. */
import * as Fifo from "@eval-guard/base/Fifo"
import { ownPackage } from "@eval-guard/base/Locations"
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as fs from "node:fs/promises"
import type { Socket } from "node:net"
import { join } from "node:path"
import { type GradeError, type Grading, NoVerdict } from "../../Kind.ts"
import { removeOutwardLinks } from "./links.ts"
import { say } from "./phrases.ts"

const CLIENT = join(ownPackage.root, "packages", "evaluators", "shell", "eval-run")
const PARTS = ["in", "out", "err", "alive", "status", "request"]
const MAX_CALLS_AT_ONCE = 16
const MAX_REQUEST_BYTES = 2 * 1024 * 1024
const MAX_NAME_CHARACTERS = 64

/** These would tell the command of the verifier's own files and seed. */
const WITHHELD = /^(EVAL_(TESTS_DIR|REWARD_FILE|RUN|SEED)|HOME|TMPDIR|PWD|OLDPWD|_)$/

type Setting = Pick<Grading<never>, "submission" | "scratch" | "isolation" | "checkProtected" | "castDoubt">

const commandOf = (request: Buffer, submission: string): Process.Command => {
  const [cwd = "", count, ...rest] = request.toString().split("\0")
  const variables = rest.slice(Number(count)).flatMap((assignment) => {
    const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(assignment) ?? []
    return name === undefined || WITHHELD.test(name) ? [] : [[name, value] as const]
  })
  return {
    argv: rest.slice(0, Number(count)),
    cwd: isWithin(cwd, submission) ? cwd : submission,
    env: Object.fromEntries(variables),
  }
}

/** Gives the next chunk, or undefined at the end. Unlike the socket's own iterator, it can be interrupted. */
const nextChunk = (socket: Socket): Effect.Effect<Buffer | undefined> =>
  Effect.async((resume) => {
    const stopListening = (): void => void socket.off("data", deliver).off("close", ended).pause()
    const deliver = (chunk?: Buffer): void => {
      stopListening()
      resume(Effect.succeed(chunk))
    }
    const ended = (): void => deliver()
    if (socket.closed) return ended()
    socket.on("data", deliver).on("close", ended).resume()
    return Effect.sync(stopListening)
  })

const chunksOf = (socket: Socket): Stream.Stream<Buffer> =>
  Stream.repeatEffect(nextChunk(socket)).pipe(Stream.takeWhile((chunk) => chunk !== undefined))

/** Says whether anybody is still reading. */
const send = (socket: Socket, bytes: string | Uint8Array): Effect.Effect<boolean> =>
  Effect.async((resume) => void socket.write(bytes, (error) => resume(Effect.succeed(!error))))

/** Fails once nobody reads any more. */
const relay = (from: Stream.Stream<Uint8Array>, to: Socket) =>
  Stream.runForEach(from, (chunk) => Effect.filterOrFail(send(to, chunk), Boolean))

const runThrough = (
  pipes: Readonly<Record<"input" | "output" | "errors", Socket>>,
  process: Process.Process,
) =>
  Effect.gen(function* () {
    yield* Effect.forkScoped(
      Effect.zipRight(Stream.runForEach(chunksOf(pipes.input), process.write), process.closeInput),
    )
    yield* Effect.all([relay(process.stdout, pipes.output), relay(process.stderr, pipes.errors)], {
      concurrency: 2,
    })
    return yield* process.exit
  }).pipe(Effect.orElseSucceed(() => ({ code: null, signal: "SIGPIPE" })))

const openCall = (call: string) =>
  Effect.all({
    alive: Fifo.open(`${call}.alive`, "read"),
    input: Fifo.open(`${call}.in`, "read"),
    output: Fifo.open(`${call}.out`, "write"),
    errors: Fifo.open(`${call}.err`, "write"),
    status: Fifo.open(`${call}.status`, "write"),
    request: Storage.readBytes(`${call}.request`, { maxBytes: MAX_REQUEST_BYTES, followLink: false }),
  }).pipe(
    // Nobody reads these pipes if the caller has been killed meanwhile.
    Effect.catchIf(
      ({ code }) => code === "ENXIO",
      () => Effect.succeed(undefined),
    ),
    Effect.ensuring(Effect.ignore(Effect.forEach(PARTS, (part) => Storage.remove(`${call}.${part}`)))),
  )

const serveCall = ({ submission, scratch, isolation, checkProtected, castDoubt }: Setting, call: string) =>
  Effect.gen(function* () {
    const pipes = yield* openCall(call)
    if (pipes === undefined) return
    const command = commandOf(pipes.request, submission)
    yield* send(pipes.status, "\n")

    const exit = yield* isolation.spawn({ ...command, writable: [submission] }).pipe(
      // Other calls, or the size of this one, may be why it cannot start.
      Effect.mapError(({ phrase }) => new NoVerdict({ reason: phrase })),
      Effect.flatMap((process) => runThrough(pipes, process)),
      Effect.raceFirst(Effect.as(nextChunk(pipes.alive), undefined)),
      Effect.scoped,
    )
    if (exit?.signal === "SIGKILL") yield* castDoubt(say.callKilled({ program: command.argv[0] ?? "" }))

    // The caller's pipes close only after this, so that no reader of them can get ahead of it.
    const removed = yield* removeOutwardLinks(submission, scratch)
    // A caller that was killed did not wait, so the verifier may have followed a link already.
    if (exit === undefined && removed.length > 0) return yield* new NoVerdict({ reason: say.lateLink })
    yield* checkProtected
    if (exit !== undefined) yield* send(pipes.status, `${Process.statusOf(exit)}\n`)
  }).pipe(Effect.scoped)

export interface Siblings {
  /** The value of `$EVAL_RUN`. */
  readonly client: string
  readonly readOnly: string
  readonly writable: string
  /** Serves calls until it is interrupted. */
  readonly serve: Effect.Effect<never, GradeError>
  /** Says whether a call that outlasted the verifier has left an outward link, which the verifier may have followed. */
  readonly mayHaveLeftLinks: Effect.Effect<boolean, GradeError>
}

export const prepare = (setting: Setting) =>
  Effect.gen(function* () {
    const [bin, calls] = [join(setting.scratch, "bin"), join(setting.scratch, "calls")]
    const [client, queue] = [join(bin, "eval-run"), join(calls, "queue")]
    yield* Effect.forEach([bin, calls], Storage.makeFolder)
    yield* Storage.attempt("write", client, async () =>
      fs.writeFile(client, await fs.readFile(CLIENT), { mode: 0o700 }),
    )
    yield* Fifo.make(queue)

    const names = chunksOf(yield* Fifo.open(queue, "listen")).pipe(
      Stream.mapAccum("", (rest, chunk) => {
        const lines = (rest + chunk.toString()).split("\n")
        return [lines.pop()?.slice(0, MAX_NAME_CHARACTERS) ?? "", lines]
      }),
      Stream.flattenIterables,
      Stream.filter((name) => /^\d+-\d+$/.test(name)),
    )
    let unfinished = 0
    const counted = (name: string) =>
      Effect.suspend(() => {
        unfinished++
        return Effect.map(serveCall(setting, join(calls, name)), () => unfinished--)
      })
    const mayHaveLeftLinks = Effect.suspend(() =>
      unfinished === 0
        ? Effect.succeed(false)
        : Effect.map(removeOutwardLinks(setting.submission, setting.scratch), (links) => links.length > 0),
    )
    const serve = names.pipe(
      Stream.mapEffect(counted, {
        concurrency: MAX_CALLS_AT_ONCE,
        unordered: true,
      }),
      Stream.runDrain,
      Effect.zipRight(Effect.never),
    )
    return { client, readOnly: bin, writable: calls, serve, mayHaveLeftLinks } satisfies Siblings
  })
