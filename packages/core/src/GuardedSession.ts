/** One agent at work: its workspace, its sandbox, its deadline and its record. Subagents share their parent's. */
import type { Text } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Server } from "node:net"
import type { Refusal, Report } from "./Audit.ts"
import type { Origin, Status } from "./Deadlines.ts"
import type { WorkspaceRefused } from "./Policy.ts"
import type { CollectOptions, Outcome, Process } from "./Process.ts"
import type {
  Container,
  FileFailed,
  FileRefused,
  Location,
  SandboxUnavailable,
  WrapOptions,
} from "./Sandbox.ts"
import type { Event, ModelUsage } from "./Timeline.ts"
import type { Said } from "./Transcript.ts"

export class SessionExpired extends Schema.TaggedError<SessionExpired>()("SessionExpired", {
  sessionId: Schema.String,
}) {
  override get message(): string {
    return "The time is up. This session is stopped until the next user message."
  }
}

export class SessionClosed extends Schema.TaggedError<SessionClosed>()("SessionClosed", {
  sessionId: Schema.String,
}) {
  override get message(): string {
    return "This session is closed. Use it within the scope that opened it."
  }
}

/** Why a session has no sandbox. */
export type Unavailable =
  SessionClosed | SessionExpired | SandboxUnavailable | WorkspaceRefused | StorageError

export type Verdict = { readonly allowed: true } | { readonly allowed: false; readonly reason: string }

export interface CommandOptions extends Pick<WrapOptions, "env"> {
  /** The folder to run in, relative to the workspace (the default). `wrap` leaves the default to the host. */
  readonly cwd?: string
  /**
   * Says that the command is the agent's own program, so that its exit ends the turn. Call `endTurn` once a
   * wrapped one has ended. To keep its output, the wrapper pipes what does not go to a terminal.
   */
  readonly asAgent?: { readonly keepOutput: boolean }
}

/**
 * With the master switch off, `checkTool` allows everything and `wrap` changes nothing, so a host works as if
 * there were no guard. `spawn`, `run` and the file methods never act outside a sandbox.
 */
export interface GuardedSession {
  readonly id: string
  /** The real path of the workspace. */
  readonly workspace: string

  /**
   * Call this for every message. A user's message sets the deadline, and gives the session a new sandbox if
   * its time had run out or the forbidden paths have changed.
   */
  readonly message: (origin: Origin) => Effect.Effect<void, Unavailable>
  readonly deadline: Effect.Effect<Status>

  /** Call this before each tool call. A refusal's reason is written for the model. */
  readonly checkTool: (tool: string, args?: unknown) => Effect.Effect<Verdict>

  /** Wraps an argv for a host to spawn itself. It exits 124 after expiry, and 125 without a sandbox. */
  readonly wrap: (
    argv: ReadonlyArray<string>,
    options?: CommandOptions & Omit<WrapOptions, "record">,
  ) => ReadonlyArray<string>
  readonly spawn: (
    argv: ReadonlyArray<string>,
    options?: CommandOptions,
  ) => Effect.Effect<Process, Unavailable, Scope.Scope>
  readonly run: (
    argv: ReadonlyArray<string>,
    options?: CommandOptions & CollectOptions,
  ) => Effect.Effect<Outcome, Unavailable>

  /**
   * Has a server of the host's accept the connections to a port on the present sandbox's 127.0.0.1, and gives that
   * port. The caller closes the server. A guard of your own may leave this out, and then has no gateway.
   */
  readonly listen?: (server: Server) => Effect.Effect<number, Unavailable>

  /** Describes the present sandbox, if it is one in an image. */
  readonly container?: () => Container | undefined

  /** Reads a file of up to 64 MiB. Relative paths start at the workspace. */
  readonly readFile: (path: string) => Effect.Effect<Uint8Array, FileRefused | FileFailed | Unavailable>
  /** Writes a file, and creates any missing folders above it. */
  readonly writeFile: (
    path: string,
    content: string | Uint8Array,
  ) => Effect.Effect<void, FileRefused | FileFailed | Unavailable>

  /** Says where a path leads for the agent. Unlike `checkTool`, this and `pin` record no refusal. */
  readonly locate: (path: string) => Effect.Effect<Location, FileFailed | Unavailable>
  /**
   * Pins a path for the host's own code. While the scope is open, the returned path leads to this very file
   * or folder, whatever the agent moves or links meanwhile. Paths beneath it have no such protection.
   */
  readonly pin: (path: string) => Effect.Effect<string, FileRefused | FileFailed | Unavailable, Scope.Scope>
  /** The forbidden paths within the workspace that the sandbox hides, relative to it. A search should skip them. */
  readonly hiddenPaths: () => ReadonlyArray<string>

  /** Adds what the host refused the agent to the audit. A guard of your own may leave this out. */
  readonly reportRefusal?: (attempt: Pick<Refusal, "access" | "target" | "by">) => Effect.Effect<void>
  /** Adds to the token counts that the run reports. */
  readonly reportUsage: (usage: ModelUsage) => Effect.Effect<void>
  /** Adds to the transcript that the run keeps. A guard of your own may leave this out. */
  readonly transcribe?: (said: Said) => Effect.Effect<void>
  /** Reports that the model is at work again without a new message, as when a queued one gets its turn. */
  readonly resumeTurn: Effect.Effect<void>
  /** Reports that the model's turn has ended. Otherwise a closed session's turn ends at its last event. */
  readonly endTurn: Effect.Effect<void>
  /** Reports that the host found the guard not in force. The work then gets an `error`, and no score. */
  readonly reportBreach: (problem: Text) => Effect.Effect<void>

  /** The refusals so far, including all those of every command that has ended. */
  readonly audit: Effect.Effect<Report>
  readonly timeline: Effect.Effect<ReadonlyArray<Event>, StorageError>
}
