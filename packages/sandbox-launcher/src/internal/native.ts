/** Loads the launcher and its library: the shipped ones if they run here, or else a local build. */
import * as Cache from "@eval-guard/base/Cache"
import { explainError } from "@eval-guard/base/Errno"
import { ownPackage } from "@eval-guard/base/Locations"
import type { Text } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import koffi from "koffi"
import { execFile, spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { say } from "./phrases.ts"

/** A C array of strings, which ends in null. */
type Strings = readonly [...ReadonlyArray<string>, null]

/** See `native/launcher/probe.c`. */
const Features = Schema.Struct({ landlock: Schema.Int, fuse: Schema.Boolean, listener: Schema.Boolean })
export type Features = typeof Features.Type

export interface Fault {
  readonly reason: Text
  readonly cure: Text
}

const fault = (reason: Text, cure: Text): Fault => ({ reason, cure })

/** See `native/library/library.c`. A negative result is an errno. */
export interface Native {
  readonly launcher: string
  readonly features: Features
  readonly startSupervisor: (argv: Strings, address: Buffer, control: Int32Array) => number
  readonly reap: (pid: number) => number
  readonly startCommand: (
    address: string,
    cwd: string,
    argv: Strings,
    env: Strings,
    ours: Int32Array,
  ) => number
  readonly listen: (address: string, listener: Int32Array) => number
  readonly resolve: (root: number, path: string, resolved: Buffer) => number
  readonly openBeneath: (root: number, folder: string, path: string, mode: number) => number
}

export const cString = (buffer: Buffer): string => buffer.toString("utf8", 0, buffer.indexOf(0))

const sources = join(ownPackage.root, "native")

const loadFrom = (folder: string): Effect.Effect<Native, Fault> =>
  Effect.try({
    try: () => {
      const launcher = join(folder, "launcher")
      const probe = spawnSync(launcher, ["probe"], { encoding: "utf8" })
      if (probe.status !== 0) throw probe.error ?? new Error("the launcher crashed")
      const library = koffi.load(join(folder, "libevalguard.so"))
      return {
        launcher,
        features: Schema.decodeSync(Schema.parseJson(Features))(probe.stdout),
        startSupervisor: library.func("int eg_start_supervisor(const char **, void *, int *)"),
        reap: library.func("int eg_reap(int)"),
        startCommand: library.func(
          "int eg_start_command(const char *, const char *, const char **, const char **, int *)",
        ),
        listen: library.func("int eg_listen(const char *, int *)"),
        resolve: library.func("int eg_resolve(int, const char *, void *)"),
        openBeneath: library.func("int eg_open_beneath(int, const char *, const char *, int)"),
      }
    },
    catch: (error) => fault(say.nativeFails({ folder, reason: explainError(error) }), say.deleteNative),
  })

const sourceHash = (): string => {
  const hash = createHash("sha256")
  const files = readdirSync(sources, { recursive: true, encoding: "utf8" })
  for (const file of files.filter((name) => /\.(c|h|sh)$/.test(name)).toSorted()) {
    hash.update(readFileSync(join(sources, file)))
  }
  return hash.digest("hex").slice(0, 16)
}

// A newer compiler's new warning must not cost a user the sandbox, so this build drops -Werror.
const build = (folder: string): Effect.Effect<void, Fault> =>
  Effect.zipRight(
    Progress.step(say.building),
    Effect.tryPromise({
      try: (signal) =>
        promisify(execFile)("/bin/sh", [join(sources, "build.sh"), folder], {
          env: { ...process.env, CFLAGS: "" },
          signal,
        }),
      catch: (error) =>
        fault(
          say.buildFailed({ output: explainError(error).trim().split("\n").at(-1) ?? "" }),
          say.installCompiler,
        ),
    }),
  )

export const loadNative: Effect.Effect<Native, Fault> = Effect.orElse(
  loadFrom(join(sources, "build", process.arch)),
  () =>
    Cache.folder(`native/${process.arch}-${sourceHash()}`, build).pipe(
      // The scope is never closed, since the launcher is started again for each sandbox.
      Scope.extend(Effect.runSync(Scope.make())),
      Effect.catchTag("StorageError", (error) =>
        Effect.fail(
          fault(
            say.unusablePath({ path: error.path, reason: error.because ?? error.reason }),
            say.setFolder({ variable: "EVAL_GUARD_CACHE" }),
          ),
        ),
      ),
      Effect.flatMap(loadFrom),
    ),
)
