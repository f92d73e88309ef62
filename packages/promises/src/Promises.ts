/** The library for hosts that do not use Effect. Errors have a `_tag`, and a `message` that says what to do. */
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { defaultRuntime } from "effect/Runtime"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Backends from "eval-guard/Backends"
import type { BatchSummary } from "eval-guard/BatchSummary"
import * as Briefing from "eval-guard/Briefing"
import { expecting } from "eval-guard/Decoding"
import type * as Evaluator from "eval-guard/Evaluator"
import * as GuardRuntime from "eval-guard/GuardRuntime"
import type * as Installer from "eval-guard/Installer"
import { type Folders, Locations } from "eval-guard/Locations"
import { absolute } from "eval-guard/Paths"
import * as Plugins from "eval-guard/Plugins"
import { type Event, Progress } from "eval-guard/Progress"
import type { Result } from "eval-guard/Result"
import * as RunHandoff from "eval-guard/RunHandoff"
import type * as Runner from "eval-guard/Runner"
import type { Sandbox } from "eval-guard/Sandbox"
import * as Settings from "eval-guard/Settings"
import type * as Validator from "eval-guard/Validator"
import { type Abortable, checked, type Closeable, type Lifetime, lifetimeOf } from "./internal/bridge.ts"
import { openSession, type Session, type SessionOptions } from "./internal/session.ts"
import type * as Work from "./internal/work.ts"
import type { BatchRequest, RunRequest } from "./internal/work.ts"

export type { Abortable, Closeable } from "./internal/bridge.ts"
export type { BatchRequest, RunRequest } from "./internal/work.ts"
export type { RunOptions, Session, SessionOptions } from "./internal/session.ts"

export class GuardClosed extends Data.TaggedError("GuardClosed") {
  override readonly message = "This guard is closed. Create another."
}

export interface GuardOptions {
  /** A backend's name, built in or a plugin's, or your own layer. The default is the strongest that works. */
  readonly backend?: string | Layer.Layer<Sandbox, unknown, Settings.Settings>
  /** Settings for this guard, kept in memory. The master switch is on unless you switch it off. */
  readonly settings?: Settings.Changes
  /** The state and cache folders. By default they come from the environment. */
  readonly locations?: Partial<Folders>
}

export interface Watchable extends Abortable {
  readonly onProgress?: (event: Event) => void
}

export interface EvalGuard extends Closeable {
  /** Opens a guarded session. Its clock starts with `message("user")`. */
  readonly open: (options: SessionOptions & Abortable) => Promise<Session>
  readonly install: (request: Installer.Request & Watchable) => Promise<Installer.Installed>
  /** Grades a workspace. What sessions with an `id` have done since the install is stored as a run. */
  readonly evaluate: (request: Evaluator.Request & Watchable) => Promise<Result>
  /** Installs a task, lets an agent work under the guard, and grades it, as one stored run. */
  readonly run: (request: RunRequest & Watchable) => Promise<Runner.Graded["run"]>
  readonly validate: (request: Validator.Request & Watchable) => Promise<Validator.Validation>
  /** Runs what is left of a plan on this machine, and gives its summary. */
  readonly batch: (request: BatchRequest & Watchable) => Promise<BatchSummary>
  /** A new limit applies from each session's next user message. */
  readonly updateSettings: (changes: Settings.Changes) => Promise<void>
}

/** A session with the deadline of the run that started this process. No message moves the deadline. */
export interface RunSession extends Session {
  readonly prompt: string
  /** The rules and the time, in words for the model. */
  readonly briefing: string
  /** The model that the run was asked to use with `--model`, if any. */
  readonly model: string | null
  /** Call the model with this. A provider's fault that the agent does not get past is then an `error`. */
  readonly fetch: typeof fetch
  /** The fault that `fetch` has seen and the agent has not got past, if there is one. */
  readonly providerFault: () => string | undefined
}

const start = async <R, E>(layer: Layer.Layer<R, E>): Promise<Lifetime<R | Scope.Scope>> => {
  const scope = Effect.runSync(Scope.make())
  const starting = lifetimeOf(scope, defaultRuntime, () => new GuardClosed())
  try {
    const runtime = await starting.call(
      Scope.extend(Layer.toRuntime(Layer.merge(layer, Layer.succeed(Scope.Scope, scope))), scope),
    )
    return lifetimeOf(scope, runtime, () => new GuardClosed())
  } catch (error) {
    await starting.close()
    throw error
  }
}

/** A backend's name is checked only here, since the plugins must be loaded first. */
const runtimeOn = (backend: GuardOptions["backend"]) =>
  typeof backend === "object"
    ? Layer.provide(GuardRuntime.layer(), backend)
    : Layer.unwrapEffect(
        Effect.map(Plugins.backendNames, (names) => {
          const Name = expecting(names.join(" or "), Schema.UndefinedOr(Schema.Literal(...names)))
          return GuardRuntime.layer({ backend: checked("backend", Name, backend) })
        }),
      )

/** Creates a guard. One is enough for any number of sessions. */
export const createGuard = async ({
  backend,
  settings,
  locations,
}: GuardOptions = {}): Promise<EvalGuard> => {
  const { state, cache } = { ...Locations.defaultValue(), ...locations }
  const { call, close } = await start(
    runtimeOn(backend).pipe(
      Layer.provideMerge(Settings.layerMemory({ enabled: true, ...settings })),
      Layer.provideMerge(Layer.succeed(Locations, { state: absolute(state), cache: absolute(cache) })),
    ),
  )
  // A host that only opens sessions loads nothing of tasks, images or the gateway.
  let loading: Promise<readonly [typeof Work, Context.Context<Work.Services>]> | undefined
  const load = async () => {
    const work = await import("./internal/work.ts")
    return [work, await call(Layer.build(work.services))] as const
  }
  const watched = <A, E>(
    choose: (work: typeof Work) => Effect.Effect<A, E, Work.Services | Settings.Settings>,
    { signal, onProgress }: Watchable,
  ) =>
    call(
      Effect.promise(() => (loading ??= load())).pipe(
        Effect.flatMap(([work, services]) => Effect.provide(choose(work), services)),
        Effect.provideService(Progress, (event) => Effect.sync(() => onProgress?.(event))),
      ),
      { signal },
    )
  return {
    open: ({ signal, ...options }) => call(openSession(options), { signal }),
    install: (request) => watched((work) => work.install(request), request),
    evaluate: (request) => watched((work) => work.evaluate(request), request),
    run: (request) => watched((work) => work.runTask(request), request),
    validate: (request) => watched((work) => work.validate(request), request),
    batch: (request) => watched((work) => work.runBatch(request), request),
    updateSettings: (changes) => call(Effect.flatMap(Settings.Settings, ({ update }) => update(changes))),
    close,
    [Symbol.asyncDispose]: close,
  }
}

/** Opens a session in the run that started this process, for a harness under `eval-guard run --harness`. */
export const joinRun = async (options: Pick<SessionOptions, "onExpiry"> = {}): Promise<RunSession> => {
  const { watchedFetch, watchProvider } = await import("eval-guard/Harness")
  const { call, close } = await start(
    Layer.unwrapEffect(
      Effect.map(RunHandoff.read(), (handoff) =>
        Layer.provideMerge(RunHandoff.layer(handoff), Backends.layerFrom(handoff.setup)),
      ),
    ),
  )
  const joining = Effect.gen(function* () {
    const { workspace, prompt, model, deadline } = yield* RunHandoff.read()
    const briefing = Briefing.opening(workspace, deadline, yield* Clock.currentTimeMillis)
    const session = yield* openSession({ ...options, workspace })
    const watch = yield* watchProvider(deadline)
    const provider = { fetch: watchedFetch(watch), providerFault: watch.fault }
    return { ...session, ...provider, prompt, model, briefing, close, [Symbol.asyncDispose]: close }
  })
  return call(joining).catch(async (error: unknown) => {
    await close()
    throw error
  })
}
