/** The keys of a suite's file, which says how to make tasks of a benchmark's repository. */
import { expecting } from "@eval-guard/base/Decoding"
import * as Schema from "effect/Schema"
import { Addresses, Commit, InnerPath } from "../manifest.ts"

export class InvalidSuite extends Schema.TaggedError<InvalidSuite>()("InvalidSuite", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `The suite ${this.file} cannot be used: ${this.reason.replace(/\.$/, "")}.`
  }
}

const Texts = expecting("a list of texts", Schema.Array(Schema.String))
const table = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.Struct(fields).annotations({ identifier: "a table" })

/** Each folder in `path` becomes a task. */
const Folders = table({
  path: InnerPath,
  /** A JSON file in each folder, whose values are placeholders. */
  fields: Schema.optional(InnerPath),
  editable: Schema.optionalWith(Texts, { default: () => [] }),
  /** The patterns of the files that go to each folder of the task. The first that matches takes a file. */
  copy: Schema.Record({ key: InnerPath, value: Texts }).annotations({ identifier: "a table" }),
})
export type Folders = typeof Folders.Type

/** Each line of the JSON Lines file at `path` becomes a task, which is named after its field `name`. */
const Records = table({ path: InnerPath, name: Schema.String })
export type Records = typeof Records.Type

export const SuiteFile = Schema.Struct({
  description: Schema.optionalWith(Schema.String, { default: () => "" }),
  prefix: Schema.optionalWith(Schema.String, { default: () => "" }),
  /** The programs that the tasks need on the PATH. */
  needs: Schema.optionalWith(Texts, { default: () => [] }),
  templates: Texts,
  skip: Schema.optionalWith(Texts, { default: () => [] }),
  repository: table({ commit: Commit, remotes: Addresses }),
  folders: Schema.optional(Folders),
  records: Schema.optional(Records),
})
export type SuiteFile = typeof SuiteFile.Type
