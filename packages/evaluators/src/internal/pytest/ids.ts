/** The tests that count. The denominator never comes from a run. */
import * as Decoding from "@eval-guard/base/Decoding"
import type { Text } from "@eval-guard/base/Phrase"
import * as Storage from "@eval-guard/base/Storage"
import type { Task } from "@eval-guard/tasks/Task"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { CannotGrade } from "../../Kind.ts"
import { say } from "./phrases.ts"

export const IDS = "tests/ids.json"

const MAX_LIST_BYTES = 64 * 1024 * 1024

const TestId = Schema.Trim.pipe(Schema.pattern(/^[^:]+\.py::./))

/** Where the list came from. */
const source = Schema.optional(Schema.String)

const isDistinct = (ids: ReadonlyArray<string>): true | string => {
  const repeated = ids.toSorted().find((id, index, sorted) => sorted[index + 1] === id)
  return repeated === undefined || `${repeated} is listed twice`
}

const TestIds = Schema.Struct({
  source,
  failToPass: Schema.NonEmptyArray(TestId),
  passToPass: Schema.Array(TestId),
}).pipe(Schema.filter(({ failToPass, passToPass }) => isDistinct([...failToPass, ...passToPass])))
export type TestIds = typeof TestIds.Type

const ExtendedIds = Schema.Struct({ source, ids: Schema.NonEmptyArray(TestId) }).pipe(
  Schema.filter(({ ids }) => isDistinct(ids)),
)

const read =
  <A, I>(list: string, schema: Schema.Schema<A, I>, invalid: (values: { problem: Text }) => Text) =>
  (task: Task): Effect.Effect<A, CannotGrade | Storage.StorageError> =>
    Effect.flatMap(Storage.readText(TaskFiles.locate(task, list), { maxBytes: MAX_LIST_BYTES }), (text) =>
      Effect.mapError(
        Decoding.check(Schema.parseJson(schema), text),
        (problem) => new CannotGrade({ reason: invalid({ problem }) }),
      ),
    )

export const readIds = read(IDS, TestIds, say.invalidIds)
export const readExtendedIds = read("tests/extended.json", ExtendedIds, say.invalidExtendedIds)

export const fileOf = (id: string): string => id.slice(0, id.indexOf("::"))

export const filesOf = (ids: ReadonlyArray<string>): ReadonlyArray<string> => [...new Set(ids.map(fileOf))]
