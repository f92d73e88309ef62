/** What the page can ask about the guard: its settings, its health and its conversations. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { refusalCount } from "eval-guard/Audit"
import { Catalog } from "eval-guard/Catalog"
import * as Decoding from "eval-guard/Decoding"
import * as Refusals from "eval-guard/Refusals"
import { Sandbox } from "eval-guard/Sandbox"
import * as SessionList from "eval-guard/SessionList"
import * as Settings from "eval-guard/Settings"
import { Conversations } from "./conversations.ts"
import { endpoint, Nothing } from "./endpoint.ts"
import { Health } from "./health.ts"

const REFUSALS_SHOWN = 200

export const makeGuardApi = (profile: string) =>
  Effect.gen(function* () {
    const [catalog, conversations, health, sandbox, settings] = yield* Effect.all([
      Catalog,
      Conversations,
      Health,
      Sandbox,
      Settings.Settings,
    ])
    const { entries, find } = yield* SessionList.make(profile)

    const state = Effect.gen(function* () {
      const [{ epoch: _, ...values }, all] = [
        yield* settings.current,
        yield* entries(conversations.sessions()),
      ]
      const refusals = yield* Refusals.rank(
        all.flatMap(({ audit }) => audit.refusals),
        all.map(({ workspace }) => workspace),
      )
      return {
        settings: Settings.withoutPasswords(values),
        sessions: values.enabled ? all.map((session) => Struct.omit(session, "audit")) : [],
        busy: conversations.busy(),
        refusals: refusals.slice(0, REFUSALS_SHOWN),
        refusalCount: all.reduce((sum, { audit }) => sum + refusalCount(audit), 0),
        now: yield* Clock.currentTimeMillis,
      }
    })

    return {
      state: endpoint(Nothing, () => state),
      health: endpoint(Nothing, () =>
        Effect.map(health.problem, (problem) => ({ backend: sandbox.name, problem: problem ?? null })),
      ),
      /** What the chat must tell the user of one conversation. */
      conversation: endpoint(Schema.Struct({ id: Schema.String }), ({ id }) =>
        Effect.gen(function* () {
          if (!conversations.isOn()) return { cutOffAfterMinutes: null, problem: null }
          const { deadline, wasCutOff } = (yield* find(id, conversations.sessions())) ?? {}
          return {
            cutOffAfterMinutes:
              wasCutOff && deadline?.state === "expired"
                ? (deadline.endsAt - deadline.startedAt) / 60_000
                : null,
            problem: conversations.failureOf(id) ?? (yield* health.problem) ?? null,
          }
        }),
      ),
      // These routes have no login, so they cannot name code to load.
      change: endpoint(Settings.Changes.pipe(Schema.omit("plugins")), (changes) =>
        Effect.zipRight(settings.update(changes), state),
      ),
      /** Saves the items that are valid, and says what is wrong with each of the others. */
      "change-list": endpoint(
        Schema.Struct({
          key: Schema.Literal("toolBlacklist", "forbiddenPaths"),
          items: Schema.Array(Schema.String),
        }),
        ({ key, items }) => {
          const [problems, valid] = Arr.partitionMap(items, (item) =>
            Either.mapLeft(
              Decoding.locate(Settings.Values.fields[key].value, item),
              ({ complaint }) => complaint,
            ),
          )
          return Effect.map(Effect.zipRight(settings.update({ [key]: valid }), state), (now) => ({
            state: now,
            problems,
          }))
        },
      ),
      reset: endpoint(Schema.Struct({ key: Schema.Literal(...Record.keys(Settings.defaults)) }), ({ key }) =>
        Effect.zipRight(settings.reset([key]), state),
      ),
      "choose-task": endpoint(Schema.Struct({ task: Schema.String }), ({ task }) =>
        catalog.find(task).pipe(Effect.flatMap(settings.chooseTask), Effect.zipRight(state)),
      ),
    }
  })

export type GuardApi = Effect.Effect.Success<ReturnType<typeof makeGuardApi>>
