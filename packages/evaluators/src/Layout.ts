/** The form in which a kind lays out its score for people. */
import { Text } from "@eval-guard/base/Phrase"
import * as Schema from "effect/Schema"

export interface Figure<Words = string> {
  readonly label: Words
  readonly value: Words
}

export interface Table<Words = string> {
  readonly title: Words
  readonly columns: ReadonlyArray<Words>
  /** The columns whose numbers are worth a chart. Those in one list share a scale. */
  readonly charts?: ReadonlyArray<ReadonlyArray<Words>>
  readonly rows: ReadonlyArray<ReadonlyArray<Words>>
}

export interface Summary<Words = string> {
  /** The headline numbers, most important first. */
  readonly figures: ReadonlyArray<Figure<Words>>
  readonly tables: ReadonlyArray<Table<Words>>
  /** What went wrong, a sentence each. */
  readonly notes: ReadonlyArray<Words>
}

const Texts = Schema.Array(Text)

/** The part of a summary that is stored in a result, so that it can be shown without the kind's plugin. */
export const StoredLayout = Schema.Struct({
  figures: Schema.Array(Schema.Struct({ label: Text, value: Text })),
  tables: Schema.Array(
    Schema.Struct({
      title: Text,
      columns: Texts,
      charts: Schema.optionalWith(Schema.Array(Texts), { exact: true }),
      rows: Schema.Array(Texts),
    }),
  ),
})
