/** Records about workspaces. They are kept in the state folder, so that a workspace holds nothing of ours. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import { isWithin, real } from "@eval-guard/base/Paths"
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import { existsSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { say } from "./internal/phrases.ts"

export class WorkspaceBusy extends Schema.TaggedError<WorkspaceBusy>()("WorkspaceBusy", {
  workspace: Schema.String,
}) {
  get phrase(): Phrase.Phrase {
    return say.workspaceBusy({ workspace: this.workspace })
  }
  override get message(): string {
    return this.phrase.text
  }
}

/** Gives the path of the record, in the state's subfolder `folder`, for the workspace with this real path. */
export const stateFile = (folder: string, workspace: string): Effect.Effect<string> =>
  Effect.map(Locations, ({ state }) =>
    join(state, folder, `${createHash("sha256").update(workspace).digest("hex").slice(0, 32)}.json`),
  )

/** Locks a workspace, so that only one install or evaluation works on it at a time, across processes. */
export const lock = (
  workspace: string,
): Effect.Effect<void, WorkspaceBusy | Storage.StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const file = yield* stateFile("installed", workspace)
    if (!(yield* Lock.tryAcquire(`${file}.lock`))) return yield* new WorkspaceBusy({ workspace })
  })

/** What an install decided. It is kept out of the agent's reach, so the agent cannot widen the guard. */
export const Installation = Schema.Struct({
  workspace: Schema.String,
  /** The task's id, or its folder. */
  task: Schema.String,
  /** The task's time limit, if it is switched on. */
  minutes: Schema.optional(Schema.Number),
  /** The interpreter behind the workspace's `.venv`. */
  python: Schema.optional(Schema.String),
  // Every guarded session in the workspace gets these four; see `Policy.Grant`.
  image: Schema.optional(
    Schema.Struct({
      layers: Schema.Array(Schema.String),
      mounts: Schema.optional(
        Schema.Array(
          Schema.Union(
            Schema.Struct({
              type: Schema.Literal("readOnly", "writable"),
              path: Schema.String,
              source: Schema.String,
            }),
            Schema.Struct({ type: Schema.Literal("private", "pinned"), path: Schema.String }),
          ),
        ),
      ),
      env: Schema.Record({ key: Schema.String, value: Schema.String }),
    }),
  ),
  hidden: Schema.Array(Schema.String),
  hiddenPackages: Schema.Array(Schema.String),
  searchPath: Schema.Array(Schema.String),
})
export type Installation = typeof Installation.Type

const document = Storage.document(Installation)

const isYoungerThan = (folder: string, file: string): boolean => {
  const [made, written] = [folder, file].map((path) => statSync(path, { throwIfNoEntry: false }))
  return made === undefined || written === undefined || made.birthtimeMs > written.mtimeMs
}

/** Reads what was installed in a workspace. A folder that was deleted and made again has no installation. */
export const installation = (
  workspace: string,
): Effect.Effect<Option.Option<Installation>, Storage.StorageError> =>
  Effect.flatMap(stateFile("installed", workspace), (file) =>
    Effect.map(
      document.read(file),
      Option.filter(() => !isYoungerThan(workspace, file)),
    ),
  )

const sessionsFolder = (workspace: string): Effect.Effect<string> =>
  Effect.map(stateFile("installed", workspace), (file) => `${file}.sessions`)

export const remember = (installed: Installation): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    yield* Storage.remove(yield* sessionsFolder(installed.workspace))
    yield* document.write(yield* stateFile("installed", installed.workspace), installed)
  })

export const forget = (workspace: string): Effect.Effect<void, Storage.StorageError> =>
  Effect.all([sessionsFolder(workspace), stateFile("installed", workspace)]).pipe(
    Effect.flatMap(Effect.forEach(Storage.remove)),
  )

/** Gives a path for a workspace. The workspace and its records are removed when the scope closes. */
export const temporary: Effect.Effect<string, Storage.StorageError, Scope.Scope> = Effect.acquireRelease(
  Effect.map(Scratch.folder, (folder) => join(folder, "workspace")),
  (workspace) => Effect.ignore(forget(workspace)),
)

/** When the task was installed, in epoch milliseconds by the clock that stamps files. */
export const installedAt = (workspace: string): Effect.Effect<number> =>
  Effect.map(
    stateFile("installed", workspace),
    (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0,
  )

/** A session of a host, and the folder that holds its record. */
const Visitor = Schema.Struct({ host: Schema.String, folder: Schema.String })
export type Visitor = typeof Visitor.Type

const visitorDocument = Storage.document(Visitor)

/** Notes that a session works on the task that is installed here, if there is one. */
export const visit = (workspace: string, visitor: Visitor): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    if (Option.isNone(yield* installation(workspace))) return
    const file = join(yield* sessionsFolder(workspace), `${basename(visitor.folder)}.json`)
    yield* visitorDocument.write(file, visitor)
  })

/** Lists the sessions that have worked in a workspace since its task was installed. */
export const visitors = (workspace: string): Effect.Effect<ReadonlyArray<Visitor>, Storage.StorageError> =>
  Effect.gen(function* () {
    const folder = yield* sessionsFolder(workspace)
    const names = (yield* Storage.list(folder)).filter((name) => name.endsWith(".json"))
    return (yield* Effect.forEach(names, (name) => visitorDocument.read(join(folder, name)))).flatMap(
      Option.toArray,
    )
  })

/** Lists the workspaces whose installation records can be read. */
const allInstalled: Effect.Effect<ReadonlyArray<string>, Storage.StorageError> = Effect.gen(function* () {
  const folder = join((yield* Locations).state, "installed")
  const names = (yield* Storage.list(folder)).filter((name) => name.endsWith(".json"))
  const found = yield* Effect.allSuccesses(
    names.map((name) => Effect.flatten(document.read(join(folder, name)))),
  )
  return found.map(({ workspace }) => workspace)
})

/** The names of the session folders of all workspaces that still exist. */
export const allVisitors: Effect.Effect<ReadonlySet<string>, Storage.StorageError> = allInstalled.pipe(
  Effect.flatMap((workspaces) =>
    Effect.forEach(
      workspaces.filter((path) => existsSync(path)),
      visitors,
    ),
  ),
  Effect.map((lists) => new Set(lists.flat().map(({ folder }) => basename(folder)))),
)

/** Forgets deleted workspaces, except a user's whose parent is missing too: its disk may be unmounted. */
export const forgetAbsent: Effect.Effect<void, Storage.StorageError> = Effect.gen(function* () {
  const state = real((yield* Locations).state)
  for (const path of yield* allInstalled)
    if (!existsSync(path) && (isWithin(path, state) || existsSync(dirname(path)))) yield* forget(path)
})
