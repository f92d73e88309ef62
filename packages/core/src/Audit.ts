/** Records what the guard refused. The record has no effect on what is allowed. */
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as PubSub from "effect/PubSub"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { join } from "node:path"
import type { SessionLock } from "./SessionLock.ts"

export const Refusal = Schema.Struct({
  session: Schema.String,
  /** The time of the first attempt, in ISO 8601. */
  time: Schema.String,
  kind: Schema.Literal("path", "connection", "tool"),
  access: Schema.Literal("read", "write", "execute", "connect", "call"),
  target: Schema.String,
  /** The program or tool that first asked. */
  by: Schema.String,
  count: Schema.Int,
  /**
   * Present if the target exists and is a task's hidden file, one of ours or forbidden (`secret`), or else someone's
   * own, such as a neighbour's or one in a home (`private`).
   */
  concern: Schema.optional(Schema.Literal("secret", "private")),
})
export type Refusal = typeof Refusal.Type

export type Concern = Refusal["concern"]

export const Report = Schema.Struct({
  /** Secrets come first, then private files, then the rest. Each of the three is in the order of time. */
  refusals: Schema.Array(Refusal),
  /** How many attempts came past the record's limit, or faster than they could be recorded. */
  unlisted: Schema.Int,
  /** How many routine lookups compilers, libc and the like made. They are not violations. */
  probes: Schema.Int,
})
export type Report = typeof Report.Type

/** One session's audit log. Its three writers are synchronous, so that backends' callbacks can use them. */
export interface Log {
  readonly refused: (attempt: Pick<Refusal, "access" | "target" | "by">) => void
  readonly probed: () => void
  readonly overflowed: (count: number) => void
  readonly report: Effect.Effect<Report>
}

export interface Service {
  /** Continues a session's stored record, and keeps it stored. `concernOf` is asked about each new path. */
  readonly open: (
    lock: SessionLock,
    concernOf?: (path: string) => Concern,
  ) => Effect.Effect<Log, Storage.StorageError, Scope.Scope>
  /** Emits the new refusals of all sessions from the time of subscribing. A slow reader misses the oldest. */
  readonly refusals: Stream.Stream<Refusal>
}

export class Audit extends Context.Tag("eval-guard/Audit")<Audit, Service>() {}

/** The limit applies to each kind and each concern, so that no flood can crowd out a connection or a secret. */
const MAX_LISTED = 1000
const MAX_TEXT = 1024
const SAVE_INTERVAL = "250 millis"

const document = Storage.document(Report)

const kindOf = (access: Refusal["access"]): Refusal["kind"] =>
  access === "call" ? "tool" : access === "connect" ? "connection" : "path"

const keyOf = ({ access, target }: Pick<Refusal, "access" | "target">): string => `${access} ${target}`

const rankOf = ({ concern }: Refusal): number => (concern === "secret" ? 0 : concern === "private" ? 1 : 2)

const byConcern = (refusals: ReadonlyArray<Refusal>): ReadonlyArray<Refusal> =>
  refusals.toSorted((a, b) => rankOf(a) - rankOf(b))

const fileIn = (folder: string): string => join(folder, "audit.json")

/** Reads the stored report of the session that owns this folder. */
export const read = (folder: string): Effect.Effect<Report, Storage.StorageError> =>
  Effect.map(
    document.read(fileIn(folder)),
    Option.getOrElse(() => combine([])),
  )

export const combine = (reports: ReadonlyArray<Report>): Report => ({
  refusals: byConcern(reports.flatMap(({ refusals }) => refusals)),
  unlisted: reports.reduce((sum, { unlisted }) => sum + unlisted, 0),
  probes: reports.reduce((sum, { probes }) => sum + probes, 0),
})

export const refusalCount = ({ refusals, unlisted }: Report): number => refusals.length + unlisted

const open = (
  lock: SessionLock,
  concernOf: (path: string) => Concern,
  published: PubSub.PubSub<Refusal>,
): ReturnType<Service["open"]> =>
  Effect.gen(function* () {
    const clock = yield* Clock.clockWith(Effect.succeed)
    const stored = yield* read(lock.folder)
    const refusals = new Map(stored.refusals.map((refusal) => [keyOf(refusal), refusal]))
    const listed = { path: 0, connection: 0, tool: 0, secret: 0, private: 0 }
    for (const { kind, concern } of stored.refusals) listed[concern ?? kind]++
    let { unlisted, probes } = stored

    const report = Effect.sync((): Report => ({
      refusals: byConcern([...refusals.values()]),
      unlisted,
      probes,
    }))
    const save = report.pipe(
      Effect.flatMap((latest) => document.write(fileIn(lock.folder), latest)),
      Effect.catchAll((error) => Effect.logWarning(error.message)),
    )
    const unsaved = yield* Effect.makeLatch()
    yield* Effect.addFinalizer(() => Effect.when(save, () => refusals.size + unlisted + probes > 0))
    yield* Effect.all([unsaved.await, unsaved.close, save, Effect.sleep(SAVE_INTERVAL)]).pipe(
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped,
    )

    return {
      report,
      probed: () => void probes++,
      overflowed: (count) => {
        unlisted += count
        unsaved.unsafeOpen()
      },
      refused: ({ access, target, by }) => {
        const attempt = { access, target: target.slice(0, MAX_TEXT), by: by.slice(0, MAX_TEXT) }
        const [key, kind] = [keyOf(attempt), kindOf(access)]
        const earlier = refusals.get(key)
        const concern = earlier === undefined && kind === "path" ? concernOf(target) : undefined
        if (earlier !== undefined) {
          refusals.set(key, { ...earlier, count: earlier.count + 1 })
        } else if (listed[concern ?? kind] < MAX_LISTED) {
          const time = new Date(clock.unsafeCurrentTimeMillis()).toISOString()
          const refusal = {
            session: lock.sessionId,
            time,
            kind,
            ...attempt,
            count: 1,
            ...(concern && { concern }),
          }
          listed[concern ?? kind]++
          refusals.set(key, refusal)
          Effect.runSync(PubSub.publish(published, refusal))
        } else {
          unlisted++
        }
        unsaved.unsafeOpen()
      },
    }
  })

export const layer: Layer.Layer<Audit> = Layer.effect(
  Audit,
  Effect.map(PubSub.sliding<Refusal>(256), (published): Service => ({
    open: (lock, concernOf = () => undefined) => open(lock, concernOf, published),
    refusals: Stream.fromPubSub(published),
  })),
)

export const orDefault = Services.orDefault(Audit, layer)
