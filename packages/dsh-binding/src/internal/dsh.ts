/** The parts of DSH that the plugin touches, as 0.1.0-rc.8 has them. `versions.ts` holds what differs later. */
import * as Context from "effect/Context"
import type { IncomingMessage, ServerResponse } from "node:http"
import type { Readable } from "node:stream"

export interface Agent {
  readonly id: string
  readonly status: "idle" | "running"
  readonly session: { readonly header: unknown }
  readonly cancel: (cause: { readonly kind: "hook"; readonly reason: string }) => void
}

export interface Message {
  readonly source: { readonly kind: string }
}

export interface ToolCall {
  readonly name: string
  readonly arguments: unknown
  readonly agent?: Agent
}

interface Named {
  readonly name: string
}

interface Prompt {
  readonly tools: ReadonlyArray<Named>
  readonly sections: ReadonlyArray<Named>
}

export interface SystemPrompt {
  assemble: (context?: { readonly agent?: Agent }) => Promise<Prompt>
}

export type Step =
  { readonly kind: "reject" } | { readonly kind: "enter"; readonly messages: ReadonlyArray<Message> }
type Gate = { readonly kind: "allow" | "ask" } | { readonly kind: "deny"; readonly reason: string }

export interface Events {
  "agent/disposed": () => void
  "agent/inbox/inserted": (event: { readonly agent: Agent; readonly message: Message }) => void
  "agent/pre-step": (
    event: { readonly agent: Agent; readonly step: number },
    next: () => Promise<Step>,
  ) => Promise<Step>
  "session/event": (session: Agent["session"], event: unknown) => void
  "tools/pre-execute": (call: ToolCall, next: () => Promise<Gate>) => Promise<Gate>
}

export interface SpawnSpec {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly env?: Readonly<Record<string, string | undefined>>
  readonly [option: string]: unknown
}

export interface OutputReader {
  readFrom: (offset: number) => { readonly text: string; readonly spillPath?: string }
}

export interface Running {
  readonly done: Promise<unknown>
  readonly terminate: () => unknown
}

export interface Subprocess extends Running {
  readonly collected: { readonly stdout?: OutputReader; readonly stderr?: OutputReader }
}

export interface Terminal extends Running {
  readonly output: Readable
  readonly write: (text: string) => Promise<void>
  inspectForeground: () => Promise<
    { readonly processGroupId: number; readonly inputWaiting: boolean } | undefined
  >
  signalForeground: (signal: string) => Promise<number>
}

export interface Subprocesses {
  spawn: (spec: SpawnSpec) => Subprocess
  spawnTerminal: (spec: SpawnSpec) => Promise<Terminal>
}

export interface SandboxProvider {
  confine: (argv: ReadonlyArray<string>, policy: { readonly mode: string }) => unknown
}

export interface Target {
  /** The path with its links resolved. */
  readonly targetKey: string
  readonly displayPath: string
}

export interface FileInfo {
  readonly version: string
  readonly type: string
  readonly size?: number
}

export interface Written {
  readonly version: string
}

/** Without a `kind`, or with `replaceIfVersion`, the file must have the `version`. */
export interface Expectation {
  readonly kind?: "createIfAbsent" | "replaceIfVersion"
  readonly version?: string
}

type Options = { readonly cwd?: string }

export interface FileMethods {
  resolve: (path: string, options?: Options) => Promise<Target>
  stat: (target: Target, signal?: AbortSignal) => Promise<FileInfo | undefined>
  lstat: (path: string, options?: Options, signal?: AbortSignal) => Promise<FileInfo | undefined>
  readText: (target: Target, signal?: AbortSignal) => Promise<string>
  streamText: (target: Target, signal?: AbortSignal) => Promise<AsyncIterable<string>>
  readBytes: (target: Target, signal: AbortSignal | undefined, maxBytes: number) => Promise<Uint8Array>
  listDir: (
    target: Target,
    signal?: AbortSignal,
  ) => Promise<ReadonlyArray<Named & { readonly target: Target }>>
  writeText: (
    target: Target,
    content: string,
    expected?: Expectation,
    signal?: AbortSignal,
  ) => Promise<Written>
  editText: (target: Target, edit: unknown, expected?: Expectation, signal?: AbortSignal) => Promise<Written>
}

export interface FileSystem extends FileMethods {
  readonly config: { readonly cwd: string }
}

export interface SpillStore {
  saveText: (spill: { readonly suggestedName: string; readonly content: string }) => Promise<unknown>
}

export interface Skill {
  readonly resourceBase?: { readonly kind: string; readonly path?: string }
}

export interface Skills {
  snapshot: (options?: Options) => Promise<{ readonly skills: ReadonlyArray<Skill> }>
  get: (name: string, options?: Options) => Promise<Skill | undefined>
}

export interface ToolExecution extends ToolCall {
  readonly callId: string
  readonly calls: ReadonlyArray<object>
  readonly signal: AbortSignal
}

export type ToolMode = "modeFor" | "selectExecutor"

export interface ToolRuntime extends Partial<Record<ToolMode, (scope?: unknown) => unknown>> {
  readonly guard: (veto: (call: ToolCall) => string | undefined) => () => void
  readonly execute: (execution: ToolExecution) => Promise<unknown>
}

export interface BackgroundJobs {
  readonly list: (caller: Agent | string) => ReadonlyArray<{
    readonly id: string
    readonly status: string
    readonly ownerSession?: string
    readonly owner?: string
  }>
  readonly kill: (id: string, caller: Agent | string, reason: string) => unknown
}

/** The services that only DSH's web profile has. */
export interface WebContext {
  readonly effect: (start: () => () => unknown) => void
  readonly webServer: {
    readonly register: (route: {
      readonly kind: "exact"
      readonly path: string
      readonly handler: (request: IncomingMessage, response: ServerResponse) => Promise<void>
    }) => () => void
  }
  readonly connection: {
    readonly fetch?: {
      readonly register: (route: {
        readonly path: string
        readonly methods: ReadonlyArray<string>
        readonly requestBody: "buffered"
        readonly fetch: (request: Request) => Promise<Response>
      }) => () => void
    }
  }
}

export interface PluginContext {
  readonly effect: (start: () => () => unknown) => void
  readonly provide: (service: string, value: object) => unknown
  readonly inject: (services: ReadonlyArray<string>, use: (context: WebContext) => void) => void
  readonly on: <Name extends keyof Events>(
    name: Name,
    listener: Events[Name],
    options: { readonly prepend: boolean },
  ) => () => unknown
  readonly get: (name: "jobs") => BackgroundJobs | undefined
  readonly agents: {
    readonly list: () => ReadonlyArray<Agent>
    readonly get: (id: string) => Agent | undefined
    /** This reads Node's async context, which Effect's fibers do not follow: call it before entering one. */
    readonly currentInitiator: () => Agent | undefined
    readonly withInitiator: <A>(agent: Agent, operation: () => A) => A
    readonly withoutInitiator: <A>(operation: () => A) => A
  }
  readonly tools: ToolRuntime
  readonly subprocess: Subprocesses
  readonly fs: FileSystem
}

export class Dsh extends Context.Tag("eval-guard/dsh/Dsh")<Dsh, PluginContext>() {}
