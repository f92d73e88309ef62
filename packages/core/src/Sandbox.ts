/**
 * The contract between eval-guard and a sandbox backend.
 *
 * Every backend keeps outside files, the network and other processes out of reach. Paths mean the same
 * inside and outside, except in an image, so callers assume no mounts. Sandboxes are siblings, never nested.
 */
import * as Phrase from "@eval-guard/base/Phrase"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Server } from "node:net"
import { say } from "./internal/phrases.ts"
import type { Command, Exit, Process } from "./Process.ts"

/** An absent limit is no limit. */
export interface Limits {
  /** Limits the heap and other private writable memory of each process. */
  readonly memoryBytes?: number
  /**
   * Limits the memory that each process really uses, if the backend has the `residentMemory` capability. A process
   * that exceeds it is killed. Unlike `memoryBytes`, it does not count what sanitizers and runtimes only reserve.
   */
  readonly residentBytes?: number
  /** Limits the memory of the whole sandbox, if the backend has the `totalMemory` capability. */
  readonly totalMemoryBytes?: number
  /** Limits the number of processes and threads in the whole sandbox. */
  readonly processes?: number
  /** A command can start threads but no other process, so that all of its CPU time is on one clock. */
  readonly singleProcess?: boolean
  /** Limits the CPU time of each process. */
  readonly cpuSeconds?: number
  /** The largest file that can be written. */
  readonly fileBytes?: number
  /** Limits the size of each of `/tmp`, `/dev/shm` and the home, if the backend has `privateTmp`. */
  readonly temporaryBytes?: number
}

/**
 * What installed software keeps in /etc and /var, without the machine's secrets. A backend with mounts shows the
 * copy, and one without shows the originals. One that does neither still finds the essentials in `readOnly`.
 */
export interface SystemFiles {
  /** A folder with `etc` and `var` in it, which never changes. */
  readonly copy: string
  /** The files and folders that the copy holds in whole, by their paths on the host. */
  readonly paths: ReadonlyArray<string>
  /** The links that lie beside those. */
  readonly links: ReadonlyArray<{ readonly path: string; readonly target: string }>
  /** Every file in the copy. One that has changed on the host after `changedAt` (epoch milliseconds) is unchecked. */
  readonly originals: ReadonlyArray<{ readonly path: string; readonly changedAt: number }>
  /** Harmless texts for withheld files, for a backend that cannot make those look absent. */
  readonly standIns: ReadonlyArray<{ readonly path: string; readonly text: string }>
}

/** Folders that are stacked into one root, in the form of overlayfs. */
export interface Stack {
  /** The lowest comes first. */
  readonly layers: ReadonlyArray<string>
  /** What is written goes into this folder's `upper`, which is a layer afterwards. By default it goes to memory. */
  readonly changes?: string | undefined
}

export type ImageMount =
  | { readonly type: "readOnly" | "writable"; readonly path: string; readonly source: string }
  /** A `private` folder is empty and in memory. A `pinned` one is the image's own, and cannot be moved or removed. */
  | { readonly type: "private" | "pinned"; readonly path: string }

/**
 * An image takes the place of the host's system. Commands are root there, or the user that `$EVAL_GUARD_USER`
 * names, and their environment gets only a missing `HOME` added.
 */
export interface ImageRoot extends Stack {
  /** Parents come first. */
  readonly mounts?: ReadonlyArray<ImageMount> | undefined
  /**
   * The id of a `Container` whose files and loopback this sandbox shares, in place of its own layers. That one's
   * processes can reach neither this one's nor its mounts, if it has pinned or mounted those paths itself.
   */
  readonly beside?: string | undefined
}

/** In an image, all that eval-guard shows a sandbox lies in this folder. */
export const OUR_FOLDER = "/.eval-guard"

/** A running sandbox in an image. */
export interface Container {
  readonly id: string
  readonly hasProcesses: boolean
}

export interface Images {
  /** Names the ids that own a layer's files on the host. It is undefined where root is an image's only user. */
  readonly ids: string | undefined
  /** Wraps an argv of our own, to run unconfined as an image's root. It finds `stack` mounted at `root`. */
  readonly asRoot: (argv: ReadonlyArray<string>, stack?: Stack) => ReadonlyArray<string>
  readonly root: string
  /** If `asRoot` cannot start its program, it prints `eval-guard: ` and why. This gives the cause and the cure. */
  readonly explain: (output: string) => SandboxUnavailable
}

/**
 * What a sandbox can reach. Paths are absolute, and those that do not exist are skipped. Where they nest,
 * the deepest decides; for one path, `hidden` beats `readOnly`, which beats `writable`.
 */
export interface Confinement {
  readonly readOnly: ReadonlyArray<string>
  readonly writable: ReadonlyArray<string>
  readonly hidden: ReadonlyArray<string>
  /** Those of the hidden paths that hold answers or our own files. The audit lists attempts on them first. */
  readonly secrets?: ReadonlyArray<string>
  readonly system?: SystemFiles
  /** Only a backend with `images` may be given one. */
  readonly image?: ImageRoot
  /** The whole environment, apart from `HOME`, `TMPDIR` and the user's name, which the backend sets. */
  readonly env: Readonly<Record<string, string>>
  readonly limits: Limits
}

export interface Capabilities {
  /** Whether `/tmp` and `/dev/shm` are private, or else unreachable. `$TMPDIR` and home stay private. */
  readonly privateTmp: boolean
  readonly ownLoopback: boolean
  /** Whether a path beneath a writable one can be hidden or read-only. If not, such a confinement is refused. */
  readonly limitsWithinWritable: boolean
  readonly totalMemory: boolean
  readonly residentMemory?: boolean
  /** Whether sessions have `listen`, and so can be given a gateway. */
  readonly gateway?: boolean
  /** The name of the mechanism that records a session's refusals, or `"none"`. */
  readonly recorder: string
}

/** Something that a program asked for and did not get. */
export interface Denial {
  readonly access: "read" | "write" | "execute" | "connect"
  /** A path with its links resolved, `address:port`, or `@name` for an abstract socket. */
  readonly target: string
  /** False when the host has nothing at the target either, so that nothing was withheld. */
  readonly existsOutside: boolean
  readonly program: string
}

export interface Recorder {
  readonly denied: (denial: Denial) => void
  /** Denials came faster than the host read them, and this many were counted but not described. */
  readonly overflowed: (count: number) => void
  /** A backend that can tell calls this when the sandbox has reached one of its limits. */
  readonly reachedLimit?: (name: "memory" | "processes") => void
  /**
   * A backend may append the line `{"from":T}` to this file when the sandbox gets its first process, and
   * `{"from":T,"to":U}` when none is left, even if the host has died. Times are epoch milliseconds.
   */
  readonly activityFile?: string
}

export interface Location {
  readonly target: string
  readonly isRefused: boolean
}

/** `pin` opens a file of any type with `O_PATH`. The other two open regular files only. */
export type OpenMode = "read" | "write" | "pin"

export interface WrapOptions {
  /** Variables for this command only. The wrapper's own environment never reaches the command. */
  readonly env?: Readonly<Record<string, string>>
  /** Further descriptors to forward, below 64. Only these and stdio are passed, since hosts leak others. */
  readonly descriptors?: ReadonlyArray<number>
  /** Asks for a record at this path, for `Session.readRecord`, with so much of each of stdout and stderr. */
  readonly record?: { readonly file: string; readonly keptBytes: number }
}

/** How a wrapped command ended. A terminal's output, and two outputs to one file, count as stdout. */
export interface CommandRecord extends Pick<Exit, "code" | "signal"> {
  /** In epoch milliseconds, by the sandbox's own clock. */
  readonly endedAt: number
  readonly stdout: string
  readonly stderr: string
}

/** One long-lived sandbox. Closing its scope ends every process in it. */
export interface Session {
  /** Waits until the sandbox has started. */
  readonly ready: Effect.Effect<void, SandboxUnavailable>
  /** False once the sandbox has ended, by its deadline or otherwise. */
  readonly isAlive: () => boolean
  /**
   * Whether something outside ended the sandbox, other than its host or its deadline. Nothing that a command
   * does may make this true. It is up to date after `flush`.
   */
  readonly wasLost?: () => boolean
  /** Whether the backend keeps `Recorder.activityFile`. If not, the sandbox always counts as active. */
  readonly notesActivity?: boolean
  /** Starts a command. If the scope closes while it runs, it is killed with its children. */
  readonly spawn: (command: Command) => Effect.Effect<Process, SandboxUnavailable, Scope.Scope>
  /**
   * The argv that runs `argv` in this sandbox, for hosts that spawn by themselves. The wrapper waits for
   * the sandbox or exits 125, forwards descriptors, terminal, directory, signals and status, and takes the
   * command with it when it is killed.
   */
  readonly wrap: (argv: ReadonlyArray<string>, options?: WrapOptions) => ReadonlyArray<string>
  /**
   * Has a server of the host's accept the connections to a port on the sandbox's 127.0.0.1, and gives that port.
   * Nothing outside the sandbox may be able to connect there. The caller closes the server.
   */
  readonly listen?: (server: Server) => Effect.Effect<number, SandboxUnavailable>
  /** Describes a sandbox in an image, while it runs. */
  readonly container?: () => Container | undefined
  /** Reads the record asked of `wrap`. It is `cutOff` if the wrapper was killed or never started. */
  readonly readRecord?: (file: string) => CommandRecord | "cutOff" | undefined
  /** Ends every process at this time (epoch milliseconds), even while the host's event loop is blocked. */
  readonly setDeadline: (at: number | undefined) => Effect.Effect<void>
  /** Waits until the recorder has been told of every denial so far. */
  readonly flush: Effect.Effect<void>
  /** Where an absolute path leads for the sandbox, and whether `open` would refuse it at this moment. */
  readonly locate: (path: string) => Effect.Effect<Location, FileFailed | SandboxUnavailable>
  /**
   * Opens a file for the host and returns its descriptor. The kernel keeps the lookup beneath the
   * writable paths or `$TMPDIR`. Writing creates missing folders and truncates the file.
   */
  readonly open: (
    path: string,
    mode: OpenMode,
  ) => Effect.Effect<number, FileRefused | FileFailed | SandboxUnavailable, Scope.Scope>
}

export interface Backend {
  /** The backend's name. An automatic choice has its final name once `capabilities` has succeeded. */
  readonly name: string
  readonly capabilities: Effect.Effect<Capabilities, SandboxUnavailable>
  /** Gives nothing, or is absent, if the backend cannot run images. It fails if this machine does not let it. */
  readonly images?: Effect.Effect<Images | undefined, SandboxUnavailable>
  /** Returns before the sandbox has started; see `Session.ready`. */
  readonly session: (
    confinement: Confinement,
    recorder?: Recorder,
  ) => Effect.Effect<Session, SandboxUnavailable, Scope.Scope>
  /** Runs one program in a sandbox of its own, with no recorder. Nothing it started outlives its exit. */
  readonly isolated: (
    confinement: Confinement,
    command: Command,
  ) => Effect.Effect<Process, SandboxUnavailable, Scope.Scope>
  /**
   * The path of an executable that makes an isolated run each time it is started, appending its arguments.
   * Whoever waits for it gets the program's status, CPU time and peak memory, or 125 if no sandbox started.
   */
  readonly executable: (
    confinement: Confinement,
    command: Command,
  ) => Effect.Effect<string, SandboxUnavailable, Scope.Scope>
  /**
   * The start of an argv that runs a program unconfined, as the leader of a process group. When the program
   * ends, its status and the time in epoch milliseconds come as a line on descriptor 3. When the other end of
   * that closes, all that the program started is killed. It is empty if the backend has no such helper.
   */
  readonly keeper?: Effect.Effect<ReadonlyArray<string>, SandboxUnavailable>
}

export class Sandbox extends Context.Tag("eval-guard/Sandbox")<Sandbox, Backend>() {}

export class SandboxUnavailable extends Schema.TaggedError<SandboxUnavailable>()("SandboxUnavailable", {
  backend: Schema.String,
  ...Phrase.Reason,
  cure: Schema.String,
  /** `cure` in translatable form, if there is one. */
  remedy: Schema.optional(Phrase.Text),
}) {
  static of(backend: string, reason: Phrase.Text, remedy: Phrase.Text): SandboxUnavailable {
    return new SandboxUnavailable({
      backend,
      ...Phrase.because(reason),
      cure: Phrase.inEnglish(remedy),
      remedy,
    })
  }
  get phrase(): Phrase.Phrase {
    return say.sandboxUnavailable({
      backend: this.backend,
      reason: this.because ?? this.reason,
      cure: this.remedy ?? this.cure,
    })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export const lacksGateway = (backend: string): SandboxUnavailable =>
  SandboxUnavailable.of(backend, say.noGateway, say.useBubblewrap)

export const lacksImages = (backend: string): SandboxUnavailable =>
  SandboxUnavailable.of(backend, say.noImages, say.useBubblewrap)

/** Gives a backend's support for images, or refuses it by name. */
export const imagesOf = (backend: Backend): Effect.Effect<Images, SandboxUnavailable> =>
  Effect.flatMap(backend.images ?? Effect.succeed(undefined), (images) =>
    images === undefined ? lacksImages(backend.name) : Effect.succeed(images),
  )

export class FileRefused extends Schema.TaggedError<FileRefused>()("FileRefused", {
  path: Schema.String,
  /** Where the path led. */
  target: Schema.String,
}) {
  override get message(): string {
    return `${this.path} is out of reach. Use a path inside the workspace or $TMPDIR.`
  }
}

/** An ordinary failure on a permitted path, such as a missing file. */
export class FileFailed extends Schema.TaggedError<FileFailed>()("FileFailed", {
  path: Schema.String,
  /** An errno name, such as `ENOENT`. */
  code: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `Cannot use ${this.path}: ${this.reason}.`
  }
}
