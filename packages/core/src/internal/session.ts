/** Joins a deadline, a sandbox and an audit log into a guarded session. */
import * as Cache from "@eval-guard/base/Cache"
import * as Paths from "@eval-guard/base/Paths"
import * as Phrase from "@eval-guard/base/Phrase"
import * as Services from "@eval-guard/base/Services"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { isDeepStrictEqual } from "node:util"
import * as Activity from "../Activity.ts"
import { Audit, type Log } from "../Audit.ts"
import { Deadlines, type Status } from "../Deadlines.ts"
import { type GuardedSession, SessionClosed, SessionExpired, type Verdict } from "../GuardedSession.ts"
import { type Habits, isHabitOf } from "../Habits.ts"
import { type Grant, Policy, type WorkspaceRefused } from "../Policy.ts"
import {
  type Denial,
  OUR_FOLDER,
  lacksGateway,
  type Recorder,
  Sandbox,
  type SandboxUnavailable,
  type Session,
} from "../Sandbox.ts"
import { SelfTest } from "../SelfTest.ts"
import * as SessionList from "../SessionList.ts"
import type { SessionBusy, SessionLock } from "../SessionLock.ts"
import { seenBy, Settings, type Snapshot, type Timed } from "../Settings.ts"
import * as Timeline from "../Timeline.ts"
import * as Transcript from "../Transcript.ts"
import * as Workspaces from "../Workspaces.ts"
import { commandsOf } from "./commands.ts"
import { makeExpiryHook } from "./expiryHook.ts"
import { fileTools } from "./fileTools.ts"
import { say } from "./phrases.ts"
import { concernOf } from "./places.ts"
import { makeSandboxSlot } from "./sandboxSlot.ts"
import { pathArguments } from "./tools.ts"
import { inFolder, refusingArgv, withVariables } from "./wrapping.ts"

export interface SessionOptions extends Omit<Grant, "writable"> {
  readonly workspace: string
  /**
   * With an id, the deadline and the audit survive a restart, and work on an installed task becomes a run when it is
   * evaluated. Without one, nothing outlives the scope.
   */
  readonly id?: string
  /** The name that such a run gives its agent. */
  readonly host?: string
  /** `SessionList` finds the sessions with an id by this name, also after a restart. */
  readonly group?: string
  /** With an image, this folder of it takes the place of the workspace, which then only names the session's place. */
  readonly workdir?: string
  /** What the agent's own program looks up unasked. It is counted as routine, like the lookups of compilers. */
  readonly habits?: Habits | undefined
  /** `TimedSession` sets this, and a guard of your own must honour it or pass it on. */
  readonly timed?: Timed
  /**
   * Runs once for each expiry, in a fiber of its own, after the session's processes are gone. This is where a
   * host ends the turn, the subagents and its own jobs. The next user message, and closing, wait up to 5 s for it.
   */
  readonly onExpiry?: Effect.Effect<void>
}

export type OpenError = SandboxUnavailable | WorkspaceRefused | SessionBusy | Storage.StorageError

const endOf = (status: Status): number | undefined =>
  status.state === "unlimited" ? undefined : status.endsAt

/** Writes the deadline in epoch seconds, as `date +%s` counts them, or as "none". */
const deadlineText = (status: Status): string =>
  status.state === "unlimited" ? "none\n" : `${Math.floor(status.endsAt / 1000)}\n`

const recorderFor = (log: Log, isRoutine: (denial: Denial) => boolean): Recorder => ({
  denied: (denial) => (isRoutine(denial) ? log.probed() : log.refused({ ...denial, by: denial.program })),
  overflowed: log.overflowed,
})

export const makeSession = (
  lock: SessionLock,
  options: SessionOptions,
): Effect.Effect<
  GuardedSession,
  OpenError,
  Audit | Deadlines | Policy | Sandbox | SelfTest | Settings | Scope.Scope
> =>
  Effect.gen(function* () {
    const [backend, policy, selfTest] = yield* Effect.all([Sandbox, Policy, SelfTest])
    const settings = seenBy(yield* Settings, lock.timed)
    let secrets: ReadonlyArray<string> = []
    const log = yield* (yield* Audit).open(lock, (path) => concernOf(path, workspace, secrets))
    const note = yield* Timeline.open(lock.folder)
    const activity = yield* Activity.open(lock.folder)
    const transcribe = yield* Transcript.open(lock.folder)
    const spelling = Paths.absolute(options.workspace)
    const workspace = Paths.real(spelling)
    const workdir = options.workdir ?? workspace
    const expired = new SessionExpired({ sessionId: lock.sessionId })

    // `wrap` is synchronous, so it works from these copies.
    let status: Status = { state: "unlimited" }
    let enabled = false
    let isClosed = false
    let forbidden: ReadonlyArray<string> = []

    // A sandbox can hide only what exists when it opens.
    const forbiddenNow = Effect.map(settings.current, ({ forbiddenPaths }) =>
      forbiddenPaths.map((path) => Paths.real(Paths.absolute(path))).filter((path) => existsSync(path)),
    )

    // The sandbox sees the folder, not the file, so that the file can be replaced.
    const clockFolder = join(lock.folder, "clock")
    const deadlineFile = join(clockFolder, "deadline")
    const showDeadline = Effect.suspend(() => Storage.show(deadlineFile, deadlineText(status)))

    // A loss is noted only if the session goes on without its sandbox: a shutdown may kill both.
    let latest: Session | undefined
    const noteLoss = (): void => {
      if (latest?.wasLost?.() !== true) return
      latest = undefined
      note({ type: "breach", problem: say.sandboxLost, isFault: true })
    }

    const slot = yield* makeSandboxSlot(
      Effect.gen(function* () {
        if (isClosed) return yield* new SessionClosed({ sessionId: lock.sessionId })
        noteLoss()
        if (status.state === "expired") return yield* expired
        yield* policy.checkWorkspace(workspace)
        yield* selfTest.passed
        yield* showDeadline
        forbidden = yield* forbiddenNow
        const installed = Option.getOrUndefined(yield* Workspaces.installation(workspace))
        const image = options.image ?? installed?.image
        yield* Effect.forEach(image?.layers ?? [], (layer) => Cache.use(dirname(layer)))
        const clock = image === undefined ? clockFolder : join(OUR_FOLDER, "clock")
        const writable = Paths.real(spelling) === workspace ? [spelling, workspace] : [workspace]
        const confinement = yield* policy.confinement({
          ...options,
          image: image && {
            ...image,
            mounts: [...(image.mounts ?? []), { type: "readOnly", source: clockFolder, path: clock }],
          },
          hidden: [...(options.hidden ?? []), ...(installed?.hidden ?? [])],
          hiddenPackages: [...(options.hiddenPackages ?? []), ...(installed?.hiddenPackages ?? [])],
          searchPath: [...(options.searchPath ?? []), ...(installed?.searchPath ?? [])],
          writable: options.workdir === undefined ? writable : [],
          readOnly: [...(options.readOnly ?? []), ...(image === undefined ? [clockFolder] : [])],
          env: { ...options.env, EVAL_GUARD_DEADLINE_FILE: join(clock, "deadline") },
        })
        secrets = confinement.secrets ?? []
        const isRoutine = Predicate.or(
          policy.routineIn(workspace, confinement),
          isHabitOf(options.habits, { workspace, granted: options.readOnly ?? [], secrets }),
        )
        const recorder: Recorder = {
          ...recorderFor(log, isRoutine),
          activityFile: activity.file,
          reachedLimit: (name) => note({ type: "limit", name }),
        }
        const sandbox = yield* backend.session(confinement, recorder)
        if (sandbox.notesActivity !== true) yield* activity.during
        latest = sandbox
        yield* sandbox.setDeadline(endOf(status))
        return yield* Effect.as(sandbox.ready, sandbox)
      }).pipe(
        Effect.tapErrorTag("SandboxUnavailable", (error) =>
          Effect.map(Effect.clock, (clock) => {
            // A sandbox that opens just at the deadline ends at once, and that is no fault.
            if (clock.unsafeCurrentTimeMillis() < (endOf(status) ?? Infinity))
              note({ type: "breach", problem: Phrase.ofError(error), isFault: true })
          }),
        ),
      ),
    )

    const hook = makeExpiryHook(options.onExpiry ?? Effect.void)
    const deadline = yield* (yield* Deadlines).open(lock, (next) => {
      status = next
      if (next.state === "expired") note({ type: "expired" }, next.endsAt)
      return next.state === "expired"
        ? Effect.zipRight(slot.close, hook.start)
        : slot.ifOpen((sandbox) =>
            Effect.zipRight(sandbox.setDeadline(endOf(next)), Effect.ignoreLogged(showDeadline)),
          )
    })
    status = yield* deadline.status
    const expiryHandled = Effect.zipRight(deadline.status, hook.finished)
    yield* Effect.addFinalizer(() => Effect.map(expiryHandled, () => (isClosed = true)))

    const sandbox = Effect.zipRight(deadline.status, slot.obtain)
    const files = Effect.map(sandbox, (open) => fileTools(open, workdir, log, note, activity))
    const prepare = Effect.when(sandbox, () => enabled).pipe(
      Effect.catchTag("SessionExpired", () => Effect.void),
    )
    const follow = (snapshot: Snapshot) =>
      Effect.suspend(() => {
        if (enabled && !snapshot.enabled) note({ type: "lifted" })
        enabled = snapshot.enabled
        return prepare
      }).pipe(Effect.catchTag("SessionClosed", () => Effect.void))
    yield* settings.subscribe((snapshot) => Effect.ignore(follow(snapshot)))
    yield* Effect.flatMap(settings.current, follow)

    const { spawn, run, announce, collectRecords } = commandsOf(sandbox, {
      workspace: workdir,
      folder: lock.folder,
      settings,
      note,
      noteLoss,
    })

    const provide = yield* Services.capture<never>()
    let isIdle = false
    const beginTurn = Effect.gen(function* () {
      const timeLimitMinutes =
        status.state === "unlimited" ? null : (yield* settings.current).timeLimitMinutes
      // A loss between two turns is no fault of the new one.
      if (latest?.wasLost?.() === true) latest = undefined
      note({ type: "message", timeLimitMinutes })
      isIdle = false
      if (!isDeepStrictEqual(yield* forbiddenNow, forbidden)) yield* slot.close
      if (options.id === undefined) return
      yield* provide(Workspaces.visit(workspace, { host: options.host ?? "library", folder: lock.folder }))
      if (options.group !== undefined) yield* SessionList.enter(lock, { workspace, group: options.group })
    })

    const checkTool = (tool: string, args: unknown): Effect.Effect<Verdict> =>
      Effect.gen(function* () {
        const reason = yield* policy.toolRefusal(tool, args)
        if (reason !== undefined) {
          log.refused({ access: "call", target: tool, by: "agent" })
          return { allowed: false, reason } as const
        }
        const { check } = yield* files
        for (const argument of pathArguments(tool, args)) yield* check(argument, tool)
        return { allowed: true } as const
      }).pipe(Effect.catchAll((error) => Effect.succeed({ allowed: false, reason: error.message } as const)))

    return {
      id: lock.sessionId,
      workspace,
      // A user's message waits for `onExpiry`, which would otherwise end the new turn with the old one.
      message: (origin) =>
        Effect.gen(function* () {
          if (origin === "user") yield* expiryHandled
          yield* deadline.message(origin)
          if (origin === "user" && enabled) yield* beginTurn
          yield* prepare
        }),
      deadline: deadline.status,
      checkTool: (tool, args) =>
        Effect.suspend(() => (enabled ? checkTool(tool, args) : Effect.succeed({ allowed: true }))),
      wrap: (command, { cwd, asAgent, ...wrapping } = {}) => {
        const argv = cwd === undefined ? command : inFolder(command, resolve(workdir, cwd))
        if (!enabled) return withVariables(argv, wrapping.env ?? {})
        if (status.state === "expired") return refusingArgv(124, expired.message)
        const open = slot.peek()
        const recording = announce(command, open, asAgent)
        return (
          open?.wrap(argv, { ...wrapping, ...recording }) ?? refusingArgv(125, "This session has no sandbox.")
        )
      },
      spawn,
      run,
      container: () => slot.peek()?.container?.(),
      listen: (server) =>
        Effect.flatMap(sandbox, (open) => open.listen?.(server) ?? lacksGateway(backend.name)),
      readFile: (path) => Effect.flatMap(files, ({ read }) => read(path)),
      writeFile: (path, content) => Effect.flatMap(files, ({ write }) => write(path, content)),
      locate: (path) => Effect.flatMap(files, ({ locate }) => locate(path)),
      pin: (path) => Effect.flatMap(files, ({ pin }) => pin(path)),
      hiddenPaths: () =>
        forbidden.filter((path) => Paths.isWithin(path, workspace)).map((path) => relative(workspace, path)),
      reportRefusal: (attempt) => Effect.sync(() => log.refused(attempt)),
      reportUsage: (usage) => Effect.sync(() => note({ type: "usage", ...usage })),
      transcribe: (said) => Effect.sync(() => transcribe(said)),
      resumeTurn: Effect.sync(() => {
        if (isIdle) note({ type: "active" })
        isIdle = false
      }),
      endTurn: Effect.map(collectRecords, () => {
        noteLoss()
        note({ type: "idle" })
        isIdle = true
      }),
      reportBreach: (problem) => Effect.sync(() => note({ type: "breach", problem })),
      timeline: Timeline.read(lock.folder),
      audit: Effect.zipRight(
        slot.ifOpen((open) => open.flush),
        log.report,
      ),
    }
  })
