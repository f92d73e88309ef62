/** The downloads of one task's verifier and reference, kept in the cache so that grading needs no network. */
import * as Cache from "@eval-guard/base/Cache"
import { Locations } from "@eval-guard/base/Locations"
import * as Storage from "@eval-guard/base/Storage"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { join } from "node:path"

const Answer = Schema.Struct({
  status: Schema.Int,
  headers: Schema.Record({ key: Schema.String, value: Schema.String }),
  /** The SHA-256 of the body, by which all recordings share it. */
  body: Schema.String,
})
export type Answer = typeof Answer.Type

export interface Recording {
  /** The keys are a request's method and URL, and the hash of its `Accept` and its body. */
  readonly answers: Map<string, Answer>
  /** While this is set, what is missing is downloaded and added. */
  isOpen: boolean
  /** Whether the reference passes only in the container in which it ran. It is undefined until that is known. */
  needsLive?: boolean | undefined
}

/** `validate` provides the recording that it is making. */
export class InTheMaking extends Context.Reference<InTheMaking>()("eval-guard/Recording", {
  defaultValue: (): Recording | undefined => undefined,
}) {}

const document = Storage.document(
  Schema.Struct({
    needsLive: Schema.optional(Schema.Boolean),
    answers: Schema.Map({ key: Schema.String, value: Answer }),
  }),
)

const entryOf = (taskHash: string): Effect.Effect<string> =>
  Effect.map(Locations, ({ cache }) => join(cache, "downloads", "tasks", taskHash))

export const bodyKey = (hash: string): string => join("downloads", "bodies", hash)

/** A task that was never validated here has an empty recording. */
export const of = (taskHash: string): Effect.Effect<Recording, Storage.StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const [making, entry] = [yield* InTheMaking, yield* entryOf(taskHash)]
    if (making !== undefined) return making
    const stored = (yield* Cache.use(entry))
      ? yield* document.read(join(entry, "recording.json"))
      : Option.none()
    return { answers: new Map(), isOpen: false, ...Option.getOrUndefined(stored) }
  })

export const save = (
  taskHash: string,
  { answers, needsLive }: Recording,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.flatMap(entryOf(taskHash), (entry) =>
    Effect.zipRight(
      document.write(join(entry, "recording.json"), { answers, needsLive }),
      Effect.scoped(Cache.use(entry)),
    ),
  ).pipe(Effect.asVoid)
