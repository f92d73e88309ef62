/**
 * DSH's file operations, for one guarded session.
 *
 * DSH opens files by name, which a link could divert. So its code only ever gets names that cannot be diverted:
 * a pinned file to read, or a private copy to change. The model meets DSH's own decoding, editing and messages.
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { GuardedSession } from "eval-guard/GuardedSession"
import * as Scratch from "eval-guard/Scratch"
import * as fs from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import type { Expectation, FileMethods, FileSystem, Target, Written } from "./dsh.ts"
import type { Internals } from "./found.ts"

export type Work<A> = Effect.Effect<A, Error, Scope.Scope>

export type FileOperations = {
  readonly [Name in keyof FileMethods]: (
    ...args: Parameters<FileMethods[Name]>
  ) => Work<Awaited<ReturnType<FileMethods[Name]>>>
}

export const isAbsent = (error: Error): boolean =>
  Predicate.hasProperty(error, "code") && (error.code === "ENOENT" || error.code === "ENOTDIR")

const orAbsent = <A>(work: Work<A>): Work<A | undefined> =>
  Effect.catchIf(work, isAbsent, () => Effect.succeed(undefined))

const call = <A>(operation: () => Promise<A>): Effect.Effect<A, Error> =>
  Effect.tryPromise({
    try: operation,
    catch: (error) => (error instanceof Error ? error : new Error(String(error))),
  })

const oneChangeAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

/** `unguarded` is DSH's file system as it would be without the plugin. */
export const fileOperations = (
  session: GuardedSession,
  unguarded: FileSystem,
  fileError: Internals["fileError"],
): FileOperations => {
  const absolute = (path: string, cwd = unguarded.config.cwd): string => resolve(cwd, path)

  const pinned = <A>(target: Target, read: (file: Target) => Promise<A>): Work<A> =>
    Effect.flatMap(session.pin(target.targetKey), (targetKey) => call(() => read({ ...target, targetKey })))

  const stat: FileOperations["stat"] = (target) => orAbsent(pinned(target, (file) => unguarded.stat(file)))

  const change = (
    target: Target,
    expected: Expectation | undefined,
    apply: (copy: Target) => Promise<Written>,
  ): Work<Written> =>
    Effect.gen(function* () {
      const refuse = (reason: string, code: string) =>
        Effect.fail(fileError(`cannot change "${target.displayPath}": ${reason}`, code))
      const found = yield* stat(target)
      if (expected?.kind === "createIfAbsent" && found !== undefined)
        return yield* refuse("it exists, and must be read first", "FS_NOT_OBSERVED")
      if (expected?.version !== undefined && expected.version !== found?.version)
        return yield* refuse("it has changed since it was read", "FS_STALE_VERSION")

      const copy = join(yield* Scratch.folder, "copy")
      if (found !== undefined) {
        const content = yield* session.readFile(target.targetKey)
        yield* call(() => fs.writeFile(copy, content))
      }
      const outcome = yield* call(() => apply({ ...target, targetKey: copy }))
      yield* session.writeFile(target.targetKey, yield* call(() => fs.readFile(copy)))
      return { ...outcome, version: (yield* stat(target))?.version ?? outcome.version }
    }).pipe(oneChangeAtATime)

  return {
    // What is out of reach looks absent, so that DSH's search for instructions and skills goes on.
    resolve: (path, options) => {
      const displayPath = absolute(path, options?.cwd)
      return Effect.flatMap(session.locate(displayPath), ({ target, isRefused }) =>
        isRefused
          ? Effect.fail(fileError(`"${displayPath}" is out of reach`, "FS_NOT_FOUND"))
          : Effect.succeed({ targetKey: target, displayPath }),
      )
    },
    stat,
    lstat: (path, options) => {
      const place = absolute(path, options?.cwd)
      if (place === session.workspace) return stat({ targetKey: place, displayPath: place })
      const lookIn = (folder: string) => call(() => unguarded.lstat(join(folder, basename(place))))
      return orAbsent(Effect.flatMap(session.pin(dirname(place)), lookIn))
    },
    readText: (target, signal) => pinned(target, (file) => unguarded.readText(file, signal)),
    readBytes: (target, signal, limit) => pinned(target, (file) => unguarded.readBytes(file, signal, limit)),
    // The pin must last until the last chunk, so it belongs to the stream.
    streamText: (target, signal) =>
      pinned(target, (file) => unguarded.streamText(file, signal)).pipe(
        Effect.map((chunks) => Stream.fromAsyncIterable(chunks, (error) => error)),
        Stream.unwrapScoped,
        Stream.toAsyncIterable,
        Effect.succeed,
      ),
    listDir: ({ targetKey, displayPath }) =>
      Effect.gen(function* () {
        const folder = yield* session.pin(targetKey)
        const names = (yield* call(() => fs.readdir(folder))).toSorted((a, b) => a.localeCompare(b))
        return yield* Effect.forEach(names, (name) => {
          const target = { targetKey: join(targetKey, name), displayPath: join(displayPath, name) }
          return Effect.map(Effect.option(Effect.scoped(stat(target))), (info) => ({
            name,
            type: "other",
            target,
            ...Option.getOrUndefined(info),
          }))
        })
      }),
    writeText: (target, content, expected, signal) =>
      change(target, expected, (copy) => unguarded.writeText(copy, content, undefined, signal)),
    editText: (target, edit, expected, signal) =>
      change(target, expected, (copy) => unguarded.editText(copy, edit, undefined, signal)),
  }
}
