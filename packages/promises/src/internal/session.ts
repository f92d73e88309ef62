/** A guarded session, with promises for its effects. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import type { Report } from "eval-guard/Audit"
import type { Origin, Status } from "eval-guard/Deadlines"
import { expecting } from "eval-guard/Decoding"
import * as Guard from "eval-guard/Guard"
import {
  type CommandOptions,
  type GuardedSession,
  SessionClosed,
  type Verdict,
} from "eval-guard/GuardedSession"
import type { CollectOptions, Outcome } from "eval-guard/Process"
import { type Event, ModelUsage, Said } from "eval-guard/Timeline"
import { type Abortable, checked, type Closeable, lifetimeOf } from "./bridge.ts"

export interface SessionOptions extends Omit<Guard.SessionOptions, "onExpiry"> {
  /** Called once for each expiry, after the session's processes are gone. End the model's turn here. */
  readonly onExpiry?: () => unknown
}

export interface RunOptions extends Abortable, CommandOptions, Omit<CollectOptions, "timeout"> {
  /** The command is killed after this long, and its outcome then says `timedOut`. */
  readonly timeoutMillis?: number
}

/** Each member does what its namesake in `GuardedSession` does. */
export interface Session extends Closeable, Pick<GuardedSession, "id" | "workspace" | "wrap"> {
  readonly message: (origin: Origin) => Promise<void>
  readonly deadline: () => Promise<Status>
  readonly checkTool: (tool: string, args?: unknown) => Promise<Verdict>
  readonly run: (argv: ReadonlyArray<string>, options?: RunOptions) => Promise<Outcome>
  readonly readFile: (path: string, options?: Abortable) => Promise<Buffer>
  readonly writeFile: (path: string, content: string | Uint8Array, options?: Abortable) => Promise<void>
  readonly reportUsage: (usage: ModelUsage) => Promise<void>
  readonly transcribe: (said: Said) => Promise<void>
  readonly endTurn: () => Promise<void>
  readonly audit: () => Promise<Report>
  readonly timeline: () => Promise<ReadonlyArray<Event>>
}

const Argv = expecting('a list such as ["sh", "-c", "make"]', Schema.NonEmptyArray(Schema.String))
const AnyOrigin = expecting('"user", "host" or "subagent"', Schema.Literal("user", "host", "subagent"))

/** Opens a session, which is closed with the caller's scope if it has not been closed before. */
export const openSession = ({
  onExpiry,
  ...options
}: SessionOptions): Effect.Effect<Session, Guard.OpenError, Guard.Guard | Scope.Scope> =>
  Effect.gen(function* () {
    checked("workspace", Schema.NonEmptyString, options.workspace)
    const scope = yield* Effect.scopeWith((parent) => Scope.fork(parent, parent.strategy))
    const session = yield* (yield* Guard.Guard)
      .open({ ...options, onExpiry: Effect.promise(async () => void (await onExpiry?.())) })
      .pipe(
        Scope.extend(scope),
        Effect.onError(() => Scope.close(scope, Exit.void)),
      )
    const { call, close } = lifetimeOf(
      scope,
      yield* Effect.runtime(),
      () => new SessionClosed({ sessionId: session.id }),
    )
    return {
      id: session.id,
      workspace: session.workspace,
      wrap: (argv, wrapping) => session.wrap(checked("argv", Argv, argv), wrapping),
      message: async (origin) => call(session.message(checked("origin", AnyOrigin, origin))),
      deadline: () => call(session.deadline),
      checkTool: (tool, args) => call(session.checkTool(tool, args)),
      run: async (argv, { signal, timeoutMillis: timeout, ...rest } = {}) =>
        call(session.run(checked("argv", Argv, argv), timeout === undefined ? rest : { ...rest, timeout }), {
          signal,
        }),
      readFile: async (path, abortable) => Buffer.from(await call(session.readFile(path), abortable)),
      writeFile: (path, content, abortable) => call(session.writeFile(path, content), abortable),
      reportUsage: async (usage) => call(session.reportUsage(checked("usage", ModelUsage, usage))),
      transcribe: async (said) => call(session.transcribe?.(checked("said", Said, said)) ?? Effect.void),
      endTurn: () => call(session.endTurn),
      audit: () => call(session.audit),
      timeline: () => call(session.timeline),
      close,
      [Symbol.asyncDispose]: close,
    }
  })
