/** A sandbox in an image, as far as it takes to start commands there. */
import { type Grant, Policy } from "@eval-guard/core/Policy"
import type * as Process from "@eval-guard/core/Process"
import { type Container, Sandbox, type SandboxUnavailable, type Session } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Image } from "./Image.ts"

/** Commands start in the image's workdir. */
export interface Shell<E> {
  readonly spawn: (
    argv: ReadonlyArray<string>,
    options?: Pick<Process.Command, "env">,
  ) => Effect.Effect<Process.Process, E, Scope.Scope>
  readonly container?: () => Container | undefined
}

const ENTRYPOINT_TIMEOUT = "30 seconds"
/** What an entrypoint has put into the background gets this long to start, as it would while Harbor sets up. */
const SETTLING_TIME = "1 second"
const STARTED = "eval-guard: the container has started"

/** Opens a sandbox with no deadline and no audit. */
export const openShell = (
  grant: Grant,
  { config }: Image,
): Effect.Effect<
  Shell<SandboxUnavailable> & Pick<Session, "listen"> & { readonly session: Session },
  SandboxUnavailable,
  Policy | Sandbox | Scope.Scope
> =>
  Effect.gen(function* () {
    const session = yield* (yield* Sandbox).session(yield* (yield* Policy).confinement(grant))
    yield* session.ready
    return {
      ...session,
      session,
      spawn: (argv, options) => session.spawn({ argv, cwd: config.workdir, ...options }),
    }
  })

/** Starts the image's entrypoint, with a command that only waits. */
export const startEntrypoint = <E>(shell: Shell<E>, { config }: Image): Effect.Effect<void, E, Scope.Scope> =>
  Effect.gen(function* () {
    if (config.entrypoint.length === 0) return
    const process = yield* shell.spawn([
      ...config.entrypoint,
      "sh",
      "-c",
      `echo ${STARTED}; exec sleep 2147483647`,
    ])
    const started = yield* Effect.makeLatch()
    const hear = (chunk: Uint8Array) => (Buffer.from(chunk).includes(STARTED) ? started.open : Effect.void)
    yield* process.closeInput
    yield* Effect.forkScoped(
      Effect.zipRight(Stream.runForEach(Stream.merge(process.stdout, process.stderr), hear), started.open),
    )
    yield* Effect.zipRight(
      Effect.timeoutOption(started.await, ENTRYPOINT_TIMEOUT),
      Effect.sleep(SETTLING_TIME),
    )
  })
