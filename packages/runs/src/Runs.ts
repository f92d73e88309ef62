/** The stored record of each run: one agent's attempt at one task, with its evidence. */
import { isId, newId, newestFirst } from "@eval-guard/base/Ids"
import { Locations } from "@eval-guard/base/Locations"
import * as Lock from "@eval-guard/base/Lock"
import * as Phrase from "@eval-guard/base/Phrase"
import * as Services from "@eval-guard/base/Services"
import * as SharedFiles from "@eval-guard/base/SharedFiles"
import * as Storage from "@eval-guard/base/Storage"
import * as Timeline from "@eval-guard/core/Timeline"
import * as Transcript from "@eval-guard/core/Transcript"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { existsSync, lstatSync } from "node:fs"
import { rename } from "node:fs/promises"
import { join } from "node:path"
import { say } from "./internal/phrases.ts"
import { Changes, Run, type State } from "./Run.ts"

export class UnknownRun extends Schema.TaggedError<UnknownRun>()("UnknownRun", { id: Schema.String }) {
  get phrase(): Phrase.Phrase {
    return say.unknownRun({ id: this.id })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export class RunBusy extends Schema.TaggedError<RunBusy>()("RunBusy", { id: Schema.String }) {
  get phrase(): Phrase.Phrase {
    return say.runBusy({ id: this.id })
  }
  override get message(): string {
    return this.phrase.text
  }
}

export interface Details {
  readonly timeline: ReadonlyArray<Timeline.Event>
  /** What was said to the model and by it. It is absent unless the host reported that. */
  readonly transcript?: ReadonlyArray<Transcript.Entry> | undefined
  /** The agent's diff, or null if there is no snapshot to compare. */
  readonly changes: Changes | null
  /** The end of what a harness printed. It is read from the harness's log, and is not stored with the rest. */
  readonly harnessOutput?: string
}

export interface Filter {
  readonly task?: string | undefined
  /** The most runs to list. The default is 20. */
  readonly limit?: number | undefined
}

export type Listed = Run & { readonly state: State }

type Lookup<A> = Effect.Effect<A, UnknownRun | Storage.StorageError>

export interface Service {
  readonly newId: Effect.Effect<string>
  /** Locks a run until the scope closes. Whoever writes a run must hold this lock. */
  readonly hold: (id: string) => Effect.Effect<void, RunBusy | Storage.StorageError, Scope.Scope>
  readonly save: (run: Run) => Effect.Effect<void, Storage.StorageError>
  readonly saveDetails: (id: string, details: Details) => Effect.Effect<void, Storage.StorageError>
  /** Moves a run's folder from another machine into the store. `task` is the task's id or folder here. */
  readonly receive: (folder: string, task: string) => Effect.Effect<Run, Storage.StorageError>
  readonly get: (id: string) => Lookup<Listed>
  /** Finds a run by its id, by an ending that only its id has, or as `last`. */
  readonly find: (reference: string) => Lookup<Listed>
  /** Lists runs, newest first. */
  readonly list: (filter?: Filter) => Effect.Effect<ReadonlyArray<Listed>, Storage.StorageError>
  readonly details: (id: string) => Effect.Effect<Details, Storage.StorageError>
  /** Where a run's files are. */
  readonly folder: (id: string) => string
  /** Where a run's snapshot is, if it has one. */
  readonly submission: (id: string) => string
}

export class Runs extends Context.Tag("eval-guard/Runs")<Runs, Service>() {}

/** Says whether a run's finished work is still only in its workspace, since storing it failed or was cut off. */
export const awaitsSnapshot = ({ workEndedAt, snapshot, marks, workspace }: Run): boolean =>
  workEndedAt !== undefined && snapshot === undefined && marks === null && existsSync(workspace)

const HARNESS_BYTES_SHOWN = 4096

const runDocument = Storage.document(Run)
const detailsDocument = Storage.document(
  Schema.Struct({
    timeline: Schema.Array(Timeline.Event),
    transcript: Schema.optional(Schema.Array(Transcript.Entry)),
    changes: Schema.NullOr(Changes),
  }),
)

/** An older run has `passed` only among its marks, and its threshold is not known. */
const withVerdict = (run: Run): Run => ({
  ...run,
  result: run.result && { passed: run.marks?.passed ?? null, threshold: null, ...run.result },
})

const make = (parent: string): Service => {
  const folder = (id: string): string => join(parent, encodeURIComponent(id))
  const lockOf = (id: string): string => `${folder(id)}.lock`
  const read = (id: string): Lookup<Run> =>
    Effect.flatMap(
      isId(id) ? runDocument.read(join(folder(id), "run.json")) : Effect.succeedNone,
      Effect.mapBoth({ onSuccess: withVerdict, onFailure: () => new UnknownRun({ id }) }),
    )

  const get: Service["get"] = (id) =>
    Effect.gen(function* () {
      // The lock is checked first, so that a run that ends just now is not taken for a dead one.
      const isHeld = yield* Lock.isHeld(lockOf(id))
      const run = yield* read(id)
      const unfinished = isHeld ? "running" : run.work === null ? "interrupted" : "ungraded"
      return { ...run, state: run.result?.status ?? unfinished }
    })

  return {
    folder,
    submission: (id) => join(folder(id), "submission"),
    newId: Effect.map(Clock.currentTimeMillis, newId),
    hold: (id) =>
      Effect.flatMap(Lock.tryAcquire(lockOf(id)), (held) => (held ? Effect.void : new RunBusy({ id }))),
    save: (run) => runDocument.write(join(folder(run.id), "run.json"), run),
    saveDetails: (id, details) => detailsDocument.write(join(folder(id), "details.json"), details),
    receive: (from, task) =>
      Effect.gen(function* () {
        const file = join(from, "run.json")
        const found = Option.getOrUndefined(yield* runDocument.read(file))
        if (found === undefined || !isId(found.id))
          return yield* new Storage.StorageError({
            action: "read",
            path: file,
            ...Phrase.because(say.notRun),
          })
        // Its workspace is a folder of the other machine, so nothing may be graded from there.
        const run = {
          ...Struct.omit(found, "workEndedAt"),
          grading: { task, seed: found.grading.seed, full: found.grading.full },
        }
        const own = Option.getOrUndefined(yield* runDocument.read(join(folder(run.id), "run.json")))
        if (own !== undefined && (own.marks !== null || run.marks === null)) return own
        yield* Storage.remove(folder(run.id))
        yield* runDocument.write(file, run)
        yield* Storage.makeFolder(parent)
        yield* Storage.attempt("store", folder(run.id), () => rename(from, folder(run.id)))
        const submission = join(folder(run.id), "submission")
        if (lstatSync(submission, { throwIfNoEntry: false })?.isDirectory())
          yield* SharedFiles.share(submission, new Date(run.startedAt))
        return run
      }),
    get,
    find: (reference) =>
      Effect.flatMap(Storage.list(parent), (names) => {
        const ids = names.filter(isId)
        const [id, ...others] =
          reference === "last" ? ids.slice(-1) : ids.filter((each) => each.endsWith(reference))
        return id === undefined || others.length > 0 ? new UnknownRun({ id: reference }) : get(id)
      }),
    list: ({ task, limit } = {}) =>
      newestFirst(parent, get, {
        limit,
        mentioning: { file: "run.json", text: task },
        where: (run) => task === undefined || run.task === task,
      }),
    details: (id) =>
      Effect.zipWith(
        detailsDocument.read(join(folder(id), "details.json")),
        Effect.option(Storage.readBytes(join(folder(id), "harness.log"), { maxBytes: 32 * 1024 * 1024 })),
        (stored, log): Details => ({
          ...Option.getOrElse(stored, () => ({ timeline: [], changes: null })),
          ...(Option.isSome(log) && { harnessOutput: log.value.subarray(-HARNESS_BYTES_SHOWN).toString() }),
        }),
      ),
  }
}

export const layer: Layer.Layer<Runs> = Layer.effect(
  Runs,
  Effect.map(Locations, ({ state }) => make(join(state, "runs"))),
)

export const orDefault = Services.orDefault(Runs, layer)
