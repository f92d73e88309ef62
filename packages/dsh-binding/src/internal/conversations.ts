/** Gives each of DSH's main conversations one guarded session, which its subagents share. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Guard from "eval-guard/Guard"
import type { GuardedSession, Unavailable } from "eval-guard/GuardedSession"
import { real } from "eval-guard/Paths"
import * as Phrase from "eval-guard/Phrase"
import { Settings } from "eval-guard/Settings"
import { type Agent, Dsh } from "./dsh.ts"
import { Found } from "./found.ts"
import { listen, runner } from "./hooks.ts"
import { say } from "./phrases.ts"
import { jobsOf } from "./versions.ts"

class NoWorkspace extends Data.TaggedError("NoWorkspace") {
  readonly phrase = say.noWorkspace
  override readonly message = this.phrase.text
}

export interface Conversation {
  /** Opens the session if need be, and passes on pending user messages. A failure is retried next time. */
  readonly session: Effect.Effect<GuardedSession, Guard.OpenError | Unavailable | NoWorkspace>
  /** Gives the session if it is already open, for DSH's synchronous calls. */
  readonly peek: () => GuardedSession | undefined
}

export interface Service {
  /** Gives an agent's conversation, or undefined while the master switch is off or for DSH's own work. */
  readonly of: (agent: Agent | undefined) => Conversation | undefined
  /** Gives the conversation of the agent on whose behalf DSH is calling. */
  readonly ofCaller: () => Conversation | undefined
  readonly isOn: () => boolean
  /** Why the last attempt to open this main conversation's session failed, if it did. */
  readonly failureOf: (id: string) => Phrase.Text | undefined
  /** The version of the format in which DSH stores this agent's conversation. */
  readonly formatOf: (agent: Agent) => number | undefined
  readonly isMain: (agent: Agent) => boolean
  readonly sessions: () => ReadonlyArray<GuardedSession>
  /** The main conversations that are in a turn or have background jobs, guarded or not. */
  readonly busy: () => ReadonlyArray<{
    readonly id: string
    readonly workspace: string | null
    readonly jobs: number
  }>
  /** Makes a fake agent for the health check. It is guarded even while the master switch is off. */
  readonly standIn: (session: GuardedSession) => Agent
}

export class Conversations extends Context.Tag("eval-guard/dsh/Conversations")<Conversations, Service>() {}

const TIME_IS_UP = "eval-guard: the time limit was reached."

const decodeHeader = Schema.decodeUnknownOption(
  Schema.Struct({
    version: Schema.optional(Schema.Number),
    cwd: Schema.optional(Schema.String),
    origin: Schema.optional(Schema.String),
    parentSession: Schema.optional(Schema.String),
  }),
)
const headerOf = (agent: Agent) => Option.getOrUndefined(decodeHeader(agent.session.header))

// A user's fork has a parent too, but no origin.
const parentOf = (agent: Agent): string | undefined => {
  const header = headerOf(agent)
  return header?.origin === "subagent" ? header.parentSession : undefined
}

type Options = Pick<Guard.SessionOptions, "group" | "hidden">

const make = (options: Options) =>
  Effect.gen(function* () {
    const [dsh, { ripgrep }, guard, settings] = yield* Effect.all([Dsh, Found, Guard.Guard, Settings])
    const [run, lifetime] = [yield* runner, yield* Effect.scope]

    const mainIdOf = (agent: Agent): string => {
      const parentId = parentOf(agent)
      const parent = parentId === undefined ? undefined : dsh.agents.get(parentId)
      return parent === undefined ? (parentId ?? agent.id) : mainIdOf(parent)
    }
    const membersOf = (id: string): ReadonlyArray<Agent> =>
      dsh.agents.list().filter((agent) => mainIdOf(agent) === id)

    const begin = (id: string, workspace: string | undefined) => {
      const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)
      let open: { readonly session: GuardedSession; readonly scope: Scope.CloseableScope } | undefined
      let unheardMessages = 0
      let failure: Phrase.Text | undefined

      // Terminals have died with the sandbox. `turns.ts` keeps the notices of ended jobs from starting a turn.
      const stopEverything = Effect.sync(() => {
        // Cancelling would discard the user's message that has just ended the expiry.
        if (unheardMessages > 0) return
        for (const agent of membersOf(id)) {
          agent.cancel({ kind: "hook", reason: TIME_IS_UP })
          for (const job of jobsOf(dsh.get("jobs"), agent)) job.kill(TIME_IS_UP)
        }
      })

      const session: Conversation["session"] = Effect.gen(function* () {
        if (workspace === undefined) return yield* new NoWorkspace()
        if (open === undefined) {
          const scope = yield* Scope.fork(lifetime, lifetime.strategy)
          const readOnly = ripgrep === undefined ? [] : [ripgrep]
          const opened = yield* guard
            .open({ id, host: "dsh", workspace, readOnly, ...options, onExpiry: stopEverything })
            .pipe(
              Scope.extend(scope),
              Effect.onError(() => Scope.close(scope, Exit.void)),
            )
          open = { session: opened, scope }
        }
        if (unheardMessages > 0) {
          const heard = unheardMessages
          yield* Effect.ensuring(
            open.session.message("user"),
            Effect.sync(() => (unheardMessages -= heard)),
          )
        }
        return open.session
      }).pipe(
        Effect.tapBoth({
          onSuccess: () => Effect.sync(() => (failure = undefined)),
          onFailure: (error) => Effect.sync(() => (failure = Phrase.ofError(error))),
        }),
        inTurn,
      )

      return {
        session,
        peek: () => open?.session,
        failure: () => failure,
        hearUser: (): void => {
          unheardMessages++
          void run(Effect.ignore(session))
        },
        close: Effect.suspend(() => {
          const scope = open?.scope
          open = undefined
          return scope === undefined ? Effect.void : Scope.close(scope, Exit.void)
        }).pipe(inTurn),
      }
    }

    const known = new Map<string, ReturnType<typeof begin>>()
    const standIns = new WeakMap<Agent, Conversation>()
    let isOn = (yield* settings.current).enabled
    yield* settings.subscribe(({ enabled }) => Effect.sync(() => void (isOn = enabled)))
    yield* Effect.addFinalizer(() => Effect.sync(() => (isOn = false)))

    const conversationOf = (agent: Agent) => {
      const id = mainIdOf(agent)
      const conversation = known.get(id) ?? begin(id, headerOf(dsh.agents.get(id) ?? agent)?.cwd)
      known.set(id, conversation)
      return conversation
    }

    yield* listen("agent/inbox/inserted", ({ agent, message }) => {
      // A subagent's prompt also has the kind "user", but must not restart the clock.
      const isReal = message.source.kind === "user" && headerOf(agent)?.origin !== "subagent"
      if (isOn && isReal) conversationOf(agent).hearUser()
    })
    yield* listen("agent/disposed", () => {
      for (const [id, { peek, close }] of known) if (peek() && membersOf(id).length === 0) void run(close)
    })

    const of: Service["of"] = (agent) =>
      agent && (standIns.get(agent) ?? (isOn ? conversationOf(agent) : undefined))

    return Conversations.of({
      of,
      // DSH throws here once it has shut its agents down.
      ofCaller: () => of(Option.getOrUndefined(Option.liftThrowable(() => dsh.agents.currentInitiator())())),
      isOn: () => isOn,
      failureOf: (id) => known.get(id)?.failure(),
      formatOf: (agent) => headerOf(agent)?.version,
      isMain: (agent) => parentOf(agent) === undefined,
      sessions: () => [...known.values()].flatMap(({ peek }) => peek() ?? []),
      busy: () =>
        [...new Set(dsh.agents.list().map(mainIdOf))].flatMap((id) => {
          const members = membersOf(id)
          const jobs = members.flatMap((agent) => jobsOf(dsh.get("jobs"), agent)).length
          const [cwd] = members.flatMap((agent) => headerOf(agent)?.cwd ?? [])
          const isBusy = jobs > 0 || members.some(({ status }) => status === "running")
          return isBusy ? [{ id, workspace: cwd === undefined ? null : real(cwd), jobs }] : []
        }),
      standIn: (session) => {
        const agent: Agent = {
          id: session.id,
          status: "idle",
          session: { header: { cwd: session.workspace } },
          cancel: () => {},
        }
        standIns.set(agent, { session: Effect.succeed(session), peek: () => session })
        return agent
      },
    })
  })

export const layer = (
  options: Options,
): Layer.Layer<Conversations, never, Dsh | Found | Guard.Guard | Settings> =>
  Layer.scoped(Conversations, make(options))
