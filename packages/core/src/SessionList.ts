/** A host's latest sessions, with their deadlines and refusals, whether or not they are open. */
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { statSync } from "node:fs"
import { join } from "node:path"
import * as Audit from "./Audit.ts"
import * as Deadlines from "./Deadlines.ts"
import type { GuardedSession } from "./GuardedSession.ts"
import * as SessionLock from "./SessionLock.ts"
import { Settings } from "./Settings.ts"
import * as Timeline from "./Timeline.ts"
import * as Turns from "./Turns.ts"

const MAX_SESSIONS = 50
const RESCAN_AFTER = "5 seconds"

export interface Entry {
  readonly id: string
  readonly workspace: string
  readonly deadline: Deadlines.Status
  /** Whether the deadline ended work that was going on. False for a session that finished in time. */
  readonly wasCutOff: boolean
  readonly audit: Audit.Report
}

export interface SessionList {
  /** Lists sessions by their latest user message, newest first. Those in `open` are asked, not read. */
  readonly entries: (open: ReadonlyArray<GuardedSession>) => Effect.Effect<ReadonlyArray<Entry>>
  /** Gives undefined for a session that is not listed, or whose record cannot be read. */
  readonly find: (id: string, open: ReadonlyArray<GuardedSession>) => Effect.Effect<Entry | undefined>
}

const Card = Schema.Struct({ id: Schema.String, workspace: Schema.String, group: Schema.String })
type Card = typeof Card.Type
const document = Storage.document(Card)

const cardIn = (folder: string): string => join(folder, "session.json")

/** Adds a session to the list, or moves it to the top. */
export const enter = (
  { sessionId: id, folder }: SessionLock.SessionLock,
  card: Omit<Card, "id">,
): Effect.Effect<void, Storage.StorageError> => document.write(cardIn(folder), { id, ...card })

const enteredAt = (folder: string): number =>
  statSync(cardIn(folder), { throwIfNoEntry: false })?.mtimeMs ?? 0

/** Reads the newest sessions of a group. A damaged `session.json` leaves out only its own session. */
const scan = (parent: string, group: string): Effect.Effect<ReadonlyArray<Card>> =>
  Effect.gen(function* () {
    const names = yield* Effect.orElseSucceed(Storage.list(parent), () => [])
    const folders = names
      .filter((name) => !name.includes("."))
      .map((name) => ({ folder: join(parent, name), time: enteredAt(join(parent, name)) }))
      .toSorted((a, b) => b.time - a.time)
    const cards: Array<Card> = []
    for (const { folder, time } of folders) {
      if (time === 0 || cards.length === MAX_SESSIONS) break
      const card = yield* Effect.option(Effect.flatten(document.read(cardIn(folder))))
      if (Option.isSome(card) && card.value.group === group) cards.push(card.value)
    }
    return cards
  })

/** Makes the list of the sessions opened with this `group`. It is cheap enough to query every second. */
export const make = (group: string): Effect.Effect<SessionList, never, Settings> =>
  Effect.gen(function* () {
    const [settings, parent] = [yield* Settings, yield* SessionLock.durableParent]
    const stored = yield* Effect.cachedWithTTL(scan(parent, group), RESCAN_AFTER)
    const folderOf = (id: string): string => join(parent, SessionLock.folderName(id))

    // Answers are cached: a timeline can be long, and what it says of a past deadline does not change.
    const cutOff = new Map<string, boolean>()
    const wasCutOff = (id: string, endsAt: number) =>
      Effect.gen(function* () {
        const known = cutOff.get(`${id} ${endsAt}`)
        if (known !== undefined) return known
        const last = Turns.of(yield* Timeline.read(folderOf(id))).at(-1)
        const found = last !== undefined && (last.expired || !last.hasEnded)
        cutOff.set(`${id} ${endsAt}`, found)
        return found
      })

    const entryOf = (session: Card | GuardedSession) =>
      Effect.gen(function* () {
        const { id, workspace } = session
        const lock = { sessionId: id, folder: folderOf(id) }
        const [deadline, audit] =
          "deadline" in session
            ? [yield* session.deadline, yield* session.audit]
            : [yield* Deadlines.stored(lock, yield* settings.current), yield* Audit.read(lock.folder)]
        const isOver = deadline.state === "expired"
        return {
          id,
          workspace,
          deadline,
          audit,
          wasCutOff: isOver && (yield* wasCutOff(id, deadline.endsAt)),
        }
      })

    return {
      find: (id, open) =>
        Effect.flatMap(stored, (cards) =>
          Effect.fromNullable([...open, ...cards].find((each) => each.id === id)),
        ).pipe(
          Effect.flatMap(entryOf),
          Effect.orElseSucceed(() => undefined),
        ),
      entries: (open) =>
        Effect.flatMap(stored, (cards) => {
          const sessions = [...open, ...cards.filter((card) => !open.some(({ id }) => id === card.id))]
            .map((session) => ({ session, time: enteredAt(folderOf(session.id)) }))
            .toSorted((a, b) => b.time - a.time)
          return Effect.allSuccesses(sessions.slice(0, MAX_SESSIONS).map(({ session }) => entryOf(session)))
        }),
    }
  })
