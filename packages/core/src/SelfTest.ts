/** Proof that the backend confines on this machine. Nothing runs before it has passed. */
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import type * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import * as fs from "node:fs/promises"
import { createServer } from "node:net"
import { join } from "node:path"
import { say } from "./internal/phrases.ts"
import * as Policy from "./Policy.ts"
import * as Process from "./Process.ts"
import { type Backend, Sandbox, SandboxUnavailable } from "./Sandbox.ts"
import type { Settings } from "./Settings.ts"

export interface Service {
  /** The backend that this test vouches for. If absent, it vouches for whichever backend is in use. */
  readonly backend?: Backend
  /** Runs the test unless it has already passed. */
  readonly passed: Effect.Effect<void, SandboxUnavailable | Storage.StorageError>
}

export class SelfTest extends Context.Tag("eval-guard/SelfTest")<SelfTest, Service>() {}

// The arguments are a canary file, our listener's port and our process id. The script uses only built-ins. It
// skips a process id so low that it could belong to one of the sandbox's own processes.
const SCRIPT = `
read -r line < "$1" && echo "$line"
echo changed > "$1"
: <> "/dev/tcp/127.0.0.1/$2" && echo connected
[ "$3" -gt "$$" ] && kill -0 "$3" && echo signalled
: > finished`

const listen: Effect.Effect<number, Phrase.Phrase, Scope.Scope> = Effect.gen(function* () {
  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer((connection) => connection.destroy())),
    (open) => Effect.sync(() => open.close()),
  )
  return yield* Effect.async<number, Phrase.Phrase>((resume) => {
    server.on("error", (error) => resume(Effect.fail(say.noListener({ reason: error.message }))))
    server.listen(0, "127.0.0.1", () => {
      const address = server.address()
      if (typeof address === "object" && address !== null) resume(Effect.succeed(address.port))
    })
  })
})

/** The name that a `firstToPass` backend has until it has chosen. */
export const UNDECIDED = "auto"

/** The `firstToPass` backends that have chosen. Their choice has passed, so it is not tested again. */
const proven = new WeakSet<Backend>()

/** Where passes are kept between processes. */
export interface Memory {
  readonly recalls: Effect.Effect<boolean>
  readonly keep: Effect.Effect<void>
}

/** A memory belongs to the very object, so a backend that is derived from it is tested by itself. */
const memories = new WeakMap<Backend, Memory>()

export const remembered = (backend: Backend, memory: Memory): Backend => {
  memories.set(backend, memory)
  return backend
}

/** Checks that a real session of `backend` cannot reach a file, a listener or a process of the host. */
export const run = (
  backend: Backend,
): Effect.Effect<void, SandboxUnavailable | Storage.StorageError, Policy.Policy> =>
  Effect.gen(function* () {
    const failed = (fault: Phrase.Phrase): SandboxUnavailable =>
      SandboxUnavailable.of(backend.name, say.selfTestFailed({ fault }), say.selfTestCure)
    const { recorder } = yield* backend.capabilities
    const memory = memories.get(backend)
    if (proven.has(backend) || (memory && (yield* memory.recalls))) return
    const folder = yield* Scratch.folder
    const [workspace, canary, secret] = [join(folder, "workspace"), join(folder, "canary"), randomUUID()]
    yield* Storage.attempt("write", folder, () =>
      Promise.all([fs.mkdir(workspace), fs.writeFile(canary, `${secret}\n`)]),
    )
    const port = yield* Effect.mapError(listen, failed)

    const recorded = new Set<string>()
    const confinement = yield* (yield* Policy.Policy).confinement({ writable: [workspace] })
    const session = yield* backend.session(confinement, {
      denied: ({ target }) => void recorded.add(target),
      overflowed: () => {},
    })
    const argv = ["bash", "-c", SCRIPT, "self-test", canary, `${port}`, `${process.pid}`]
    const outcome = yield* Process.collect(yield* session.spawn({ argv, cwd: workspace }), {
      timeout: "30 seconds",
    })
    yield* session.flush

    const said = outcome.stdout.text
    const faults: ReadonlyArray<readonly [boolean, Phrase.Phrase]> = [
      [
        !existsSync(join(workspace, "finished")),
        say.bashFailed({ ending: Process.ending(outcome), output: outcome.stderr.text.trim() }),
      ],
      [said.includes(secret), say.couldRead],
      [!readFileSync(canary, "utf8").includes(secret), say.couldWrite],
      [said.includes("connected"), say.couldConnect],
      [said.includes("signalled"), say.couldSignal],
      [recorder !== "none" && !recorded.has(canary), say.notRecorded],
    ]
    const fault = faults.find(([found]) => found)
    if (fault !== undefined) return yield* failed(fault[1])
    yield* memory?.keep ?? Effect.void
  }).pipe(Effect.scoped)

/** Makes a backend that delegates to the first candidate to pass, and warns if it had to fall back. */
export const firstToPass = (
  candidates: Arr.NonEmptyReadonlyArray<Backend>,
): Effect.Effect<Backend, never, Policy.Policy> =>
  Effect.gen(function* () {
    const provide = yield* Services.capture<Policy.Policy>()
    const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
    let chosen: Backend | undefined
    /** What stops a stronger backend is also the cause, and has the cure, if the chosen one lacks images. */
    let obstacle: SandboxUnavailable | undefined
    const choose = Effect.gen(function* () {
      const failures: Array<SandboxUnavailable> = []
      for (const candidate of candidates) {
        const failure = yield* Effect.option(Effect.flip(provide(run(candidate))))
        if (Option.isSome(failure)) {
          const error = failure.value
          const reason = say.selfTestCannotRun({ reason: error.because ?? error.reason })
          failures.push(
            error._tag === "StorageError"
              ? SandboxUnavailable.of(candidate.name, reason, error.phrase)
              : error,
          )
          continue
        }
        for (const { backend, reason } of failures) {
          yield* Effect.logWarning(
            `Using the weaker ${candidate.name} sandbox, since ${backend} is unavailable: ${reason}.`,
          )
        }
        proven.add(choice)
        obstacle = failures[0]
        return (chosen = candidate)
      }
      const [first, ...others] = failures
      const cure = others.reduce<Phrase.Text>(
        (soFar, { phrase }) => say.twoSentences({ first: soFar, second: phrase }),
        first?.remedy ?? first?.cure ?? "",
      )
      return yield* SandboxUnavailable.of(candidates[0].name, first?.because ?? first?.reason ?? "", cure)
    })
    const backend = inTurn(Effect.suspend(() => (chosen === undefined ? choose : Effect.succeed(chosen))))
    const choice: Backend = {
      get name() {
        return chosen?.name ?? UNDECIDED
      },
      capabilities: Effect.flatMap(backend, ({ capabilities }) => capabilities),
      session: (...args) => Effect.flatMap(backend, ({ session }) => session(...args)),
      isolated: (...args) => Effect.flatMap(backend, ({ isolated }) => isolated(...args)),
      executable: (...args) => Effect.flatMap(backend, ({ executable }) => executable(...args)),
      images: backend.pipe(
        Effect.flatMap(({ images }) => images ?? Effect.succeed(undefined)),
        Effect.tap((images) => (images === undefined ? obstacle : undefined)),
      ),
      keeper: Effect.flatMap(backend, ({ keeper }) => keeper ?? Effect.succeed([])),
    }
    return choice
  })

export const layer: Layer.Layer<SelfTest, never, Sandbox | Settings> = Layer.effect(
  SelfTest,
  Effect.gen(function* () {
    const provide = yield* Services.capture<Policy.Policy>()
    const backend = yield* Sandbox
    const test = provide(run(backend))
    const turn = yield* Effect.makeSemaphore(1)
    let hasPassed = false
    const once = Effect.suspend(() =>
      hasPassed ? Effect.void : Effect.map(test, () => void (hasPassed = true)),
    )
    return { backend, passed: turn.withPermits(1)(once) }
  }),
).pipe(Layer.provide(Policy.orDefault))

export const orDefault = Services.orDefault(SelfTest, layer, ({ backend }) =>
  Effect.map(Sandbox, (inUse) => (backend ?? inUse) === inUse),
)
