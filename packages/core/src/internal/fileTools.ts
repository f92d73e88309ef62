/** Reading and writing for tools that run in the host, with their refusals on record. */
import { errorCode, explainError } from "@eval-guard/base/Errno"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { existsSync, fstatSync, readFile, writeFile } from "node:fs"
import { isAbsolute } from "node:path"
import { promisify } from "node:util"
import type * as Activity from "../Activity.ts"
import type { Log } from "../Audit.ts"
import { FileFailed, FileRefused, type Location, type SandboxUnavailable, type Session } from "../Sandbox.ts"
import type { Note } from "../Timeline.ts"
import type { PathArgument } from "./tools.ts"

const MAX_READ_BYTES = 64 * 1024 * 1024

export type FileError = FileRefused | FileFailed | SandboxUnavailable

export interface FileTools {
  readonly read: (path: string) => Effect.Effect<Uint8Array, FileError>
  readonly write: (path: string, content: string | Uint8Array) => Effect.Effect<void, FileError>
  readonly locate: (path: string) => Effect.Effect<Location, FileFailed | SandboxUnavailable>
  readonly pin: (path: string) => Effect.Effect<string, FileError, Scope.Scope>
  /** Checks a tool's path argument early, for a clear message. The kernel still decides at the open. */
  readonly check: (argument: PathArgument, tool: string) => Effect.Effect<void, FileError>
}

export const fileTools = (
  sandbox: Session,
  workspace: string,
  log: Log,
  note: Note,
  { during }: Activity.Log,
): FileTools => {
  // This avoids `path.join`, which would fold `link/..` without looking at the link.
  const fromWorkspace = (path: string): string => (isAbsolute(path) ? path : `${workspace}/${path}`)

  const use = <A>(path: string, access: "read" | "write", operation: (fd: number) => Promise<A>) =>
    sandbox.open(fromWorkspace(path), access).pipe(
      Effect.tapError((error) => Effect.sync(() => record(error, access, "file tool"))),
      Effect.flatMap((fd) =>
        Effect.uninterruptible(
          Effect.tryPromise({
            try: () => operation(fd),
            catch: (error) =>
              new FileFailed({ path, code: errorCode(error) ?? "EFBIG", reason: explainError(error) }),
          }),
        ),
      ),
      Effect.tap(() => note({ type: access, path })),
      Effect.scoped,
    )

  const record = (error: FileError, access: "read" | "write", by: string): void => {
    if (error._tag === "FileRefused") log.refused({ access, target: error.target, by })
    // A file that is missing inside but exists outside is a host file that the private /tmp hides.
    if (error._tag === "FileFailed" && error.code === "ENOENT" && existsSync(error.path)) {
      log.refused({ access, target: error.path, by })
    }
  }

  return {
    read: (path) =>
      use(path, "read", async (fd) => {
        if (fstatSync(fd).size > MAX_READ_BYTES) throw new Error(`it is larger than ${MAX_READ_BYTES} bytes`)
        return promisify(readFile)(fd)
      }),
    write: (path, content) =>
      Effect.scoped(
        Effect.zipRight(
          during,
          use(path, "write", (fd) => promisify(writeFile)(fd, content)),
        ),
      ),
    locate: (path) => sandbox.locate(fromWorkspace(path)),
    pin: (path) => Effect.map(sandbox.open(fromWorkspace(path), "pin"), (fd) => `/proc/self/fd/${fd}`),
    check: ({ path, access }, tool) =>
      Effect.scoped(sandbox.open(fromWorkspace(path), "pin")).pipe(
        Effect.tapError((error) => Effect.sync(() => record(error, access, tool))),
        // An ordinary failure, such as a file that does not exist yet, is left for the tool to report.
        Effect.catchTag("FileFailed", () => Effect.void),
      ),
  }
}
