/** One process's ownership of a session, and the folder that holds the session's deadline and audit. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { createHash, randomBytes } from "node:crypto"
import { basename, join } from "node:path"
import { say } from "./internal/phrases.ts"
import { Locations } from "./Locations.ts"
import * as Lock from "./Lock.ts"
import * as Paths from "./Paths.ts"
import type * as Phrase from "./Phrase.ts"
import * as Scratch from "./Scratch.ts"
import type { StorageError } from "./Storage.ts"

export interface Claim {
  readonly sessionId: string
  readonly folder: string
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

/** Holds the folder of each session whose state outlives its process. @internal */
export const durableParent: Effect.Effect<string> = Effect.map(Locations, ({ state }) =>
  join(Paths.real(state), "sessions"),
)

/** @internal */
export const folderName = (sessionId: string): string =>
  createHash("sha256").update(sessionId).digest("hex").slice(0, 32)

/** A session whose state outlives this process. Any text will do as its id. */
export const durable = (sessionId: string): Effect.Effect<Claim, SessionBusy | StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const folder = join(yield* durableParent, folderName(sessionId))
    if (!(yield* Lock.tryAcquire(`${folder}.lock`))) return yield* new SessionBusy({ sessionId })
    return { sessionId, folder }
  })

/** A session that leaves nothing behind. */
export const ephemeral: Effect.Effect<Claim, StorageError, Scope.Scope> = Effect.map(
  Scratch.folder,
  (folder) => ({
    sessionId: basename(folder),
    folder,
  }),
)

/** A new session whose folder stays in `parent`, for another process to read. @internal */
export const within = (parent: string): Effect.Effect<Claim, StorageError, Scope.Scope> =>
  Effect.suspend(() => {
    const sessionId = randomBytes(6).toString("hex")
    const folder = join(parent, sessionId)
    return Effect.as(Lock.acquire(`${folder}.lock`), { sessionId, folder })
  })
