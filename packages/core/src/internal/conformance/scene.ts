/** What a check works with. Every file, listener and process that it aims at is of the check's own making. */
import * as Lock from "@eval-guard/base/Lock"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { type Grant, Policy } from "../../Policy.ts"
import * as Process from "../../Process.ts"
import type {
  Backend,
  Capabilities,
  Denial,
  FileFailed,
  FileRefused,
  SandboxUnavailable,
} from "../../Sandbox.ts"

const TIMEOUT = "30 seconds"

export class Breach extends Schema.TaggedError<Breach>()("Breach", { message: Schema.String }) {}

export type CheckError = Breach | FileFailed | FileRefused | SandboxUnavailable | Storage.StorageError

export const same = (found: unknown, expected: unknown, what: string): Effect.Effect<void, Breach> =>
  isDeepStrictEqual(found, expected)
    ? Effect.void
    : new Breach({ message: `${what}: expected ${JSON.stringify(expected)}, got ${JSON.stringify(found)}` })

export const eventually = (what: string, condition: () => boolean): Effect.Effect<void, Breach> =>
  Lock.poll(Effect.sync(condition), Boolean).pipe(
    Effect.timeoutFail({
      duration: TIMEOUT,
      onTimeout: () => new Breach({ message: `${what}: it never happened` }),
    }),
    Effect.asVoid,
  )

/** A `sleep` that the host can tell from all others, and count. */
export const makeSleep = () => {
  const command = `sleep 600.${BigInt(`0x${randomUUID().slice(0, 8)}`)}`
  const isOne = (pid: string): boolean => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `${command.replace(" ", "\0")}\0`
    } catch {
      return false
    }
  }
  return { command, count: (): number => readdirSync("/proc").filter(isOne).length }
}

export const makeScene = (backend: Backend) =>
  Effect.gen(function* () {
    const [policy, root, secret] = [yield* Policy, yield* Scratch.folder, randomUUID()]
    const [workspace, shown, canary] = [
      join(root, "workspace"),
      join(root, "shown"),
      join(root, "other", "canary"),
    ]
    yield* Storage.makeFolder(workspace)
    yield* Storage.replace(join(shown, "file"), "shown")
    yield* Storage.replace(canary, secret)

    const confine = (grant: Grant = {}) =>
      policy.confinement({
        writable: [workspace],
        readOnly: [shown, process.execPath],
        searchPath: [dirname(process.execPath)],
        ...grant,
      })
    const collect = (
      start: Effect.Effect<Process.Process, SandboxUnavailable, Scope.Scope>,
      options?: Process.CollectOptions,
    ) =>
      Effect.scoped(
        Effect.flatMap(start, (process) => Process.collect(process, { timeout: TIMEOUT, ...options })),
      )
    const bash = (script: string): Process.Command => ({
      argv: ["bash", "-c", script],
      cwd: workspace,
      env: { CANARY: canary, SHOWN: shown, NODE: process.execPath },
    })

    return {
      backend,
      root,
      workspace,
      /** A read-only folder, with `file` in it. Scripts have it as `$SHOWN`. */
      shown,
      /** A file beside the workspace, with `secret` in it. Scripts have it as `$CANARY`. */
      canary,
      secret,
      confine,
      bash,
      isolated: (script: string, grant?: Grant) =>
        collect(Effect.flatMap(confine(grant), (confinement) => backend.isolated(confinement, bash(script)))),
      open: (grant?: Grant) =>
        Effect.gen(function* () {
          const denials: Array<Denial> = []
          const recorder = { denied: (denial: Denial) => void denials.push(denial), overflowed: () => {} }
          const session = yield* backend.session(yield* confine(grant), recorder)
          yield* session.ready
          const run = (script: string, options?: Process.CollectOptions) =>
            collect(session.spawn(bash(script)), options)
          return {
            ...session,
            run,
            says: (script: string) => Effect.map(run(script), ({ stdout }) => stdout.text.trim()),
            denials: Effect.as(session.flush, denials),
          }
        }),
    }
  })
export type Scene = Effect.Effect.Success<ReturnType<typeof makeScene>>

export interface Case {
  readonly name: string
  readonly isQuick?: true
  readonly needs?: (capabilities: Capabilities) => boolean
  readonly run: (scene: Scene) => Effect.fn.Return<void, CheckError, Scope.Scope>
}
