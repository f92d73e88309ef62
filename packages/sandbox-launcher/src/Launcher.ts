/** Builds a backend on the native launcher. A `Driver` adds only how the kernel is told to confine. */
import { Locations } from "@eval-guard/base/Locations"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { Command } from "@eval-guard/core/Process"
import {
  type Backend,
  type Capabilities,
  type Confinement,
  type Images,
  lacksImages,
  type SandboxUnavailable,
  type Session,
} from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { closeSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import { userInfo } from "node:os"
import { join } from "node:path"
import type { Area } from "./HostPaths.ts"
import { cgroupOptions, findDelegated } from "./internal/cgroup.ts"
import { spawn } from "./internal/command.ts"
import { readRecord, requestRecord } from "./internal/commandRecord.ts"
import { containerOf } from "./internal/container.ts"
import * as Files from "./internal/files.ts"
import { canPoll, limitOptions } from "./internal/limits.ts"
import { listen } from "./internal/loopback.ts"
import { type Features, loadNative } from "./internal/native.ts"
import { say } from "./internal/phrases.ts"
import { assignments, type Site, unavailable } from "./internal/site.ts"
import { startSupervisor } from "./internal/supervisor.ts"

export interface Options {
  /** The preferred recorder. `fuse` is the best, and falls back on `seccomp`. `writes` is that, without reads. */
  readonly recorder?: "fuse" | "seccomp" | "writes" | "none"
  /** The folder of a delegated cgroup v2. By default it is looked for. */
  readonly cgroup?: string | undefined
}

export interface Host extends Features {
  readonly launcher: string
  readonly user: { readonly name: string; readonly uid: number; readonly gid: number }
}

export interface Plan {
  /** The arguments of the launcher's `supervise`, up to where those of its `serve` begin. */
  readonly args: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
  /** What the host's file tools may reach, with parents first. */
  readonly areas: ReadonlyArray<Area>
}

export interface Mechanism {
  readonly capabilities: Omit<Capabilities, "totalMemory">
  readonly images?: Effect.Effect<Images, SandboxUnavailable>
  readonly plan: (
    confinement: Confinement,
    isRecorded: boolean,
  ) => Effect.Effect<Plan, SandboxUnavailable | Storage.StorageError, Scope.Scope>
}

export interface Driver {
  readonly name: string
  readonly inspect: (host: Host) => Effect.Effect<Mechanism, SandboxUnavailable>
  readonly diagnose: Site["diagnose"]
}

// Containers often run under an id that has no name.
const userName = Option.liftThrowable(() => userInfo().username)

const inspect = ({ name: backend, diagnose, ...driver }: Driver, options: Options) =>
  Effect.gen(function* () {
    if (process.platform !== "linux" || process.getuid === undefined || process.getgid === undefined) {
      return yield* unavailable({ backend }, say.notLinux({ platform: process.platform }), say.useLinux)
    }
    const native = yield* Effect.mapError(loadNative, ({ reason, cure }) =>
      unavailable({ backend }, reason, cure),
    )
    const user = {
      name: Option.getOrElse(userName(), () => "sandbox"),
      uid: process.getuid(),
      gid: process.getgid(),
    }
    const mechanism = yield* driver.inspect({ ...native.features, launcher: native.launcher, user })
    return {
      backend,
      native,
      diagnose,
      user,
      ...mechanism,
      cgroup: options.cgroup ?? findDelegated(user.uid),
    }
  })
type Machine = Effect.Effect.Success<ReturnType<typeof inspect>>

const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

const isolatingScript = (launcher: string, args: ReadonlyArray<string>, command: Command): string => {
  const words = [launcher, "isolate", command.cwd, `${args.length}`, ...args, ...command.argv]
  return `#!/bin/sh\nexec ${words.map(shellQuote).join(" ")} "$@"\n`
}

const prepare = (machine: Machine, confinement: Confinement, purpose: "recorded" | "unrecorded" | "once") =>
  Effect.gen(function* () {
    const recorder = purpose === "recorded" ? machine.capabilities.recorder : "none"
    if (confinement.image !== undefined && machine.images === undefined)
      return yield* lacksImages(machine.backend)
    const { args, env, areas } = yield* machine.plan(confinement, recorder !== "none")
    const { name } = machine.user
    const variables = confinement.image
      ? confinement.env
      : { ...Struct.omit(confinement.env, "HOME", "TMPDIR"), USER: name, LOGNAME: name, ...env }
    // In an image nearly every path is the sandbox's own, and seccomp would stop at each of them.
    const paths = recorder === "writes" ? "--record-writes" : "--record-all"
    const watched = recorder === "fuse" || confinement.image ? "--record-addresses" : paths
    const limits = limitOptions(confinement.limits)
    return {
      areas,
      args: [
        ...cgroupOptions(machine.cgroup, confinement.limits),
        ...limits.forSupervisor,
        ...args,
        ...(purpose === "once" ? ["--once"] : []),
        ...(recorder === "none" ? [] : [watched]),
        ...limits.forCommands,
        ...assignments(variables).flatMap((assignment) => ["--env", assignment]),
      ],
    }
  })

/** Makes a backend that does nothing until first used, so a host loads even where no sandbox would start. */
export const make = (driver: Driver, options: Options): Effect.Effect<Backend> =>
  Effect.gen(function* () {
    const inOurFolders = Effect.provideService(Locations, yield* Locations)
    // Only success is cached, so that installing what is missing fixes a running host.
    let known: Machine | undefined
    const onThisMachine = <A, R>(
      use: (machine: Machine) => Effect.Effect<A, SandboxUnavailable | Storage.StorageError, R>,
    ) =>
      Effect.suspend(() => (known ? Effect.succeed(known) : inspect(driver, options))).pipe(
        Effect.flatMap((machine) => use((known = machine))),
        Effect.catchTag("StorageError", ({ path, because, reason }) =>
          unavailable(
            { backend: driver.name },
            say.unusablePath({ path, reason: because ?? reason }),
            say.setFolder({ variable: "EVAL_GUARD_HOME" }),
          ),
        ),
        inOurFolders,
      )

    return {
      name: driver.name,

      capabilities: onThisMachine(({ capabilities, cgroup }) =>
        Effect.succeed({ ...capabilities, totalMemory: cgroup !== undefined, residentMemory: canPoll() }),
      ),

      images: onThisMachine(({ images }) => images ?? Effect.succeed(undefined)),

      keeper: onThisMachine(({ native }) => Effect.succeed([native.launcher, "keep"])),

      session: (confinement, recorder) =>
        onThisMachine((machine) =>
          Effect.gen(function* () {
            const { native } = machine
            const { args, areas } = yield* prepare(machine, confinement, recorder ? "recorded" : "unrecorded")
            const activity = recorder?.activityFile === undefined ? [] : ["--activity", recorder.activityFile]
            const supervisor = yield* startSupervisor(machine, [...activity, ...args], recorder)
            const view = (root: number): Files.View => ({ native, root, areas })
            const ready = supervisor.withRoot(() => {})
            return {
              ready,
              isAlive: supervisor.isAlive,
              wasLost: supervisor.wasLost,
              notesActivity: activity.length > 0,
              readRecord,
              container: () =>
                confinement.image && supervisor.isAlive() ? containerOf(supervisor.pid) : undefined,
              setDeadline: supervisor.setDeadline,
              flush: supervisor.flush,
              spawn: (command) => Effect.zipRight(ready, spawn(machine, supervisor.address, command)),
              ...(machine.capabilities.gateway && {
                listen: (server) => Effect.zipRight(ready, listen(machine, supervisor.address, server)),
              }),
              wrap: (argv, wrapping) => [
                native.launcher,
                "run",
                ...requestRecord(wrapping?.record),
                supervisor.address,
                `${(wrapping?.descriptors ?? []).reduce((mask, fd) => mask | (1n << BigInt(fd)), 0n)}`,
                ...assignments(wrapping?.env),
                "--",
                ...argv,
              ],
              locate: (path) => Effect.flatten(supervisor.withRoot((root) => Files.locate(view(root), path))),
              open: (path, mode) =>
                Effect.acquireRelease(
                  Effect.flatten(supervisor.withRoot((root) => Files.open(view(root), path, mode))),
                  (fd) => Effect.sync(() => closeSync(fd)),
                ),
            } satisfies Session
          }),
        ),

      isolated: (confinement, command) =>
        onThisMachine((machine) =>
          Effect.gen(function* () {
            const { args } = yield* prepare(machine, confinement, "once")
            const supervisor = yield* startSupervisor(machine, args)
            yield* supervisor.withRoot(() => {})
            const process = yield* spawn(machine, supervisor.address, command)
            const exit = Effect.zipLeft(process.exit, supervisor.stop)
            yield* Effect.forkScoped(Effect.interruptible(exit))
            return { ...process, exit }
          }),
        ),

      executable: (confinement, command) =>
        onThisMachine((machine) =>
          Effect.gen(function* () {
            const env = { ...confinement.env, ...command.env }
            const { args } = yield* prepare(machine, { ...confinement, env }, "once")
            const path = join(yield* Scratch.folder, "run")
            const script = isolatingScript(machine.native.launcher, args, command)
            yield* Storage.attempt("write", path, () => writeFile(path, script, { mode: 0o700 }))
            return path
          }),
        ),
    }
  })
