/** One process's ownership of a session, and the folder that holds the session's deadline and audit. */
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Paths from "@eval-guard/base/Paths"
import type * as Phrase from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { createHash, randomBytes } from "node:crypto"
import { basename, join } from "node:path"
import { say } from "./internal/phrases.ts"
import type { Timed } from "./Settings.ts"

export interface SessionLock {
  readonly sessionId: string
  readonly folder: string
  /** A timed session's limit. It replaces the switches and the minutes of the settings. */
  readonly timed?: Timed | undefined
}

export class SessionBusy extends Schema.TaggedError<SessionBusy>()("SessionBusy", {
  sessionId: Schema.String,
}) {
  get phrase(): Phrase.Phrase {
    return say.sessionBusy({ sessionId: this.sessionId })
  }
  override get message(): string {
    return this.phrase.text
  }
}

/** The parent of the folders of all sessions whose state outlives their process. */
export const durableParent: Effect.Effect<string> = Effect.map(Locations, ({ state }) =>
  join(Paths.real(state), "sessions"),
)

export const folderName = (sessionId: string): string =>
  createHash("sha256").update(sessionId).digest("hex").slice(0, 32)

/** Locks a session whose state outlives this process. Its id can be any text. */
export const durable = (
  sessionId: string,
): Effect.Effect<SessionLock, SessionBusy | StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const folder = join(yield* durableParent, folderName(sessionId))
    if (!(yield* Lock.tryAcquire(`${folder}.lock`))) return yield* new SessionBusy({ sessionId })
    return { sessionId, folder }
  })

/** Makes a session whose folder is removed when the scope closes. */
export const ephemeral: Effect.Effect<SessionLock, StorageError, Scope.Scope> = Effect.map(
  Scratch.folder,
  (folder) => ({
    sessionId: basename(folder),
    folder,
  }),
)

/** Makes a session whose folder stays in `parent`, for another process to read. */
export const within = (parent: string): Effect.Effect<SessionLock, StorageError, Scope.Scope> =>
  Effect.suspend(() => {
    const sessionId = randomBytes(6).toString("hex")
    const folder = join(parent, sessionId)
    return Effect.as(Lock.acquire(`${folder}.lock`), { sessionId, folder })
  })
