/** What a user chooses. Each host has a profile of its own, which several processes may share. */
import * as Decoding from "@eval-guard/base/Decoding"
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import { redact } from "@eval-guard/base/Passwords"
import * as Phrase from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Runtime from "effect/Runtime"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { unwatchFile, watchFile } from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { say } from "./internal/phrases.ts"
import { DEFAULT_BLACKLIST } from "./internal/tools.ts"
import * as Sources from "./Sources.ts"

export const MAX_MINUTES = 10_080

export const Minutes = Decoding.expecting(
  say.minutes({ most: MAX_MINUTES }),
  Schema.Number.pipe(Schema.filter((minutes) => minutes > 0 && minutes <= MAX_MINUTES)),
)

const PathList = Schema.Array(
  Decoding.expecting(say.plainPath, Schema.Trim.pipe(Schema.pattern(/^(~$|~?\/)[^*?\0]*$/))),
)

const atLeast = (least: number) =>
  Decoding.expecting(
    `a whole number from ${least} to 4000000`,
    Schema.Int.pipe(Schema.between(least, 4_000_000)),
  )

export const Values = Schema.Struct({
  /** The master switch. */
  enabled: Schema.Boolean,
  timeLimitEnabled: Schema.Boolean,
  timeLimitMinutes: Minutes,
  /** The names of the tools to refuse, in any letter case; `*` stands for any text. */
  toolBlacklist: Schema.Array(
    Decoding.expecting(say.toolName, Schema.Trim.pipe(Schema.pattern(/^[^\s,"'[\]]+$/))),
  ),
  unknownTools: Decoding.expecting('"allow" or "deny"', Schema.Literal("allow", "deny")),
  forbiddenPaths: PathList,
  readablePaths: PathList,
  /** Names of the host's environment variables that sandboxes get, besides locale and terminal. */
  allowedVariables: Schema.Array(
    Decoding.expecting("a variable name", Schema.Trim.pipe(Schema.pattern(/^\w+$/))),
  ),
  /** Modules that add kinds, backends and layers. They run with all the rights of the host. */
  plugins: PathList,
  /** Folders whose subfolders are tasks. */
  taskDirs: PathList,
  /** Limits the size of a run's workspace, and of any one file that an agent writes. */
  workspaceMegabytes: atLeast(1),
  /** Limits the memory of all of an agent's processes. 0 means no limit. */
  memoryMegabytes: Decoding.expecting(
    "0, or a whole number from 16",
    Schema.Int.pipe(Schema.filter((size) => size === 0 || size >= 16)),
  ),
  /** Limits the number of an agent's processes and threads. */
  maxProcesses: atLeast(8),
  /** How much is kept of each output stream of an agent's command. */
  outputKilobytes: atLeast(1),
  /** Limits the size of each of an agent's private temporary folders. */
  temporaryMegabytes: atLeast(1),
  /** Where images are pulled from in place of their own registries: a URL for all, or `REGISTRY=URL` for one. */
  imageMirrors: Schema.Array(
    Decoding.expecting(
      "a URL, or one such as docker.io=https://mirror.example.org",
      Schema.Trim.pipe(
        Schema.filter(
          (entry) => /^([\w.:-]+=)?https?:\/\/./.test(entry) && URL.canParse(entry.replace(/^[\w.:-]+=/, "")),
        ),
      ),
    ),
  ),
  /** The private hosts that builds and recordings may reach besides the public ones, with their addresses. */
  downloadHosts: Schema.Array(
    Decoding.expecting("a host or an address", Schema.Trim.pipe(Schema.pattern(/^[\w.:[\]-]+$/))),
  ),
  /** Fields of requests that the gateway passes unchecked, besides those on its lists, as in `messages.extra`. */
  gatewayFields: Schema.Array(
    Decoding.expecting("a field such as top_k", Schema.Trim.pipe(Schema.pattern(/^[\w-]+(\.[\w-]+)*$/))),
  ),
  /** How many of one agent's calls the gateway has at the provider at a time. Further ones wait. */
  gatewayCallsAtOnce: Decoding.expecting(
    "a whole number from 1 to 64",
    Schema.Int.pipe(Schema.between(1, 64)),
  ),
  /** The folder of a delegated cgroup v2. If this is empty, eval-guard looks for one. */
  cgroup: Schema.Trim,
  /** The preferred way to record refusals. A later one in the list is used where it is unavailable. */
  recorder: Decoding.expecting(
    '"fuse", "seccomp", "writes" or "none"',
    Schema.Literal("fuse", "seccomp", "writes", "none"),
  ),
  ...Sources.standing,
})
export type Values = typeof Values.Type

export const defaults: Values = {
  enabled: false,
  timeLimitEnabled: true,
  timeLimitMinutes: 90,
  toolBlacklist: DEFAULT_BLACKLIST,
  unknownTools: "allow",
  forbiddenPaths: [],
  readablePaths: [],
  allowedVariables: [],
  plugins: [],
  taskDirs: [],
  workspaceMegabytes: 8192,
  memoryMegabytes: 0,
  maxProcesses: 4096,
  outputKilobytes: 1024,
  temporaryMegabytes: 4096,
  imageMirrors: [],
  downloadHosts: [],
  gatewayFields: [],
  gatewayCallsAtOnce: 8,
  cgroup: "",
  recorder: "fuse",
  pipIndex: "",
  gitProxy: "",
  pipProxy: "",
  cifarMirror: "",
  cifarProxy: "",
  python: "",
  stallSeconds: 30,
}

/** Masks the passwords in addresses, so that the settings can be shown to people. */
export const withoutPasswords = (values: Values): Values => ({
  ...values,
  ...Record.map(Struct.pick(values, ...Sources.ADDRESSES), redact),
  imageMirrors: values.imageMirrors.map(redact),
})

export const Changes = Schema.partialWith(Values, { exact: true })
export type Changes = typeof Changes.Type

export interface Snapshot extends Values {
  /** Counts the times the master was switched off, so that deadlines on disk can tell that they are void. */
  readonly epoch: number
}

export class InvalidSettings extends Schema.TaggedError<InvalidSettings>()("InvalidSettings", Phrase.Reason) {
  get phrase(): Phrase.Phrase {
    return say.invalidSetting({ reason: this.because ?? this.reason })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export const decodeChanges = (input: unknown): Effect.Effect<Changes, InvalidSettings> =>
  Effect.mapError(Decoding.check(Changes, input), (problem) => new InvalidSettings(Phrase.because(problem)))

type Writing = Effect.Effect<void, InvalidSettings | Storage.StorageError>

export interface Service {
  readonly current: Effect.Effect<Snapshot>
  /** Applies all the changes or none. Subscribers have acted on them when it returns. */
  readonly update: (changes: Changes) => Writing
  readonly reset: (keys: ReadonlyArray<keyof Values>) => Writing
  /** Sets the time limit and its switch to a task's defaults, in one update. */
  readonly chooseTask: (task: Pick<Values, "timeLimitMinutes" | "timeLimitEnabled">) => Writing
  /** Calls `subscriber` on each later change, even another process's. It must not write settings. */
  readonly subscribe: (
    subscriber: (snapshot: Snapshot) => Effect.Effect<void>,
  ) => Effect.Effect<void, never, Scope.Scope>
}

export class Settings extends Context.Tag("eval-guard/Settings")<Settings, Service>() {}

/** The limit of a session that is guarded whatever the master switch says. Without minutes it has no deadline. */
export interface Timed {
  readonly minutes?: number | undefined
}

/** Gives the settings as one session sees them. A timed session is never notified of changes. */
export const seenBy = (settings: Service, timed: Timed | undefined): Service => {
  if (timed === undefined) return settings
  // A session with several turns gives each its own minutes.
  const limit = () =>
    timed.minutes === undefined
      ? { timeLimitEnabled: false }
      : { timeLimitEnabled: true, timeLimitMinutes: timed.minutes }
  const current = Effect.map(settings.current, (values) => ({
    ...values,
    ...limit(),
    enabled: true,
    epoch: 0,
  }))
  return { ...settings, current, subscribe: () => Effect.void }
}

// Only what the user chose is stored, so a better default reaches everyone else.
const Stored = Schema.Struct({ epoch: Schema.NonNegativeInt, values: Changes })
type Stored = typeof Stored.Type
const document = Storage.document(Stored)

const snapshotOf = ({ epoch, values }: Stored): Snapshot => ({ ...defaults, ...values, epoch })

/** Replaces what is stored with a function of it, and returns the outcome. */
type Transact = (change: (stored: Stored) => Stored) => Effect.Effect<Stored, Storage.StorageError>

const make = (initial: Stored, transact: Transact) => {
  let snapshot = snapshotOf(initial)
  const subscribers = new Set<(snapshot: Snapshot) => Effect.Effect<void>>()
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)

  const adopt = (
    source: Effect.Effect<Stored, Storage.StorageError>,
  ): Effect.Effect<void, Storage.StorageError> =>
    Effect.gen(function* () {
      const next = snapshotOf(yield* source)
      if (isDeepStrictEqual(next, snapshot)) return
      snapshot = next
      yield* Effect.forEach([...subscribers], (subscriber) => subscriber(next), { discard: true })
    }).pipe(Effect.uninterruptible, inTurn)

  const edit = (change: (values: Changes) => Changes): Writing =>
    adopt(
      transact((before) => {
        const values = change(before.values)
        const switchedOff = snapshotOf(before).enabled && !snapshotOf({ ...before, values }).enabled
        return { epoch: before.epoch + (switchedOff ? 1 : 0), values }
      }),
    )

  const update: Service["update"] = (changes) =>
    Effect.flatMap(decodeChanges(changes), (valid) => edit((values) => ({ ...values, ...valid })))

  const service: Service = {
    current: Effect.sync(() => snapshot),
    update,
    reset: (keys) => edit((values) => Struct.omit(values, ...keys)),
    chooseTask: (task) => update(Struct.pick(task, "timeLimitMinutes", "timeLimitEnabled")),
    subscribe: (subscriber) =>
      Effect.asVoid(
        Effect.acquireRelease(
          Effect.sync(() => subscribers.add(subscriber)),
          () => Effect.sync(() => subscribers.delete(subscriber)),
        ),
      ),
  }
  return { service, adopt }
}

/** Settings that last as long as the layer and are written nowhere. */
export const layerMemory = (values: Changes = {}): Layer.Layer<Settings, InvalidSettings> =>
  Layer.effect(
    Settings,
    Effect.map(decodeChanges(values), (valid) => {
      let stored: Stored = { epoch: 0, values: valid }
      return make(stored, (change) => Effect.sync(() => (stored = change(stored)))).service
    }),
  )

const profileFile = (profile: string): Effect.Effect<string, InvalidSettings> =>
  /^\w[\w.-]{0,99}$/.test(profile)
    ? Effect.map(Locations, ({ state }) => join(state, "settings", `${profile}.json`))
    : new InvalidSettings(Phrase.because(say.profileName({ profile })))

const readFile = (file: string): Effect.Effect<Stored, Storage.StorageError> =>
  Effect.map(
    document.read(file),
    Option.getOrElse((): Stored => ({ epoch: 0, values: {} })),
  )

/** Reads the values that the user chose in a profile, without watching for changes. */
export const readProfile = (
  profile: string,
): Effect.Effect<Changes, InvalidSettings | Storage.StorageError> =>
  profileFile(profile).pipe(
    Effect.flatMap(readFile),
    Effect.map((stored) => stored.values),
  )

const WATCH_INTERVAL_MILLIS = 200

/** A profile's settings, kept in the state folder. */
export const layer = (profile: string): Layer.Layer<Settings, InvalidSettings | Storage.StorageError> =>
  Layer.scoped(
    Settings,
    Effect.gen(function* () {
      const file = yield* profileFile(profile)
      const { service, adopt } = make(yield* readFile(file), (change) =>
        Lock.acquire(`${file}.lock`).pipe(
          Effect.zipRight(readFile(file)),
          Effect.map(change),
          Effect.tap((stored) => document.write(file, stored)),
          Effect.scoped,
        ),
      )

      const runFork = Runtime.runFork(yield* Effect.runtime())
      const reload = (): void =>
        void runFork(Effect.catchAll(adopt(readFile(file)), (error) => Effect.logWarning(error.message)))
      yield* Effect.acquireRelease(
        Effect.sync(() => watchFile(file, { interval: WATCH_INTERVAL_MILLIS, persistent: false }, reload)),
        () => Effect.sync(() => unwatchFile(file, reload)),
      )
      return service
    }),
  )
