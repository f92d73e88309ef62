/** What the program in `main.ts` is asked, and what it answers. Paths of archives are the host's. */
import * as Schema from "effect/Schema"

export type Order =
  /** Fills an empty folder with a layer. Only an agent's own keeps its set-uid bits, for as long as it is graded. */
  | {
      readonly action: "restore"
      readonly archive: string
      readonly maxBytes: number
      readonly keepsSetId?: boolean
    }
  /** Writes a whole layer, with its whiteouts and extended attributes. */
  | { readonly action: "save"; readonly archive: string; readonly maxBytes: number }
  /** Takes the set-uid bits off a layer's files. */
  | { readonly action: "disarm" }
  /** Writes what a Dockerfile's COPY names: each file by its name, and each folder's contents. */
  | {
      readonly action: "select"
      readonly archive: string
      readonly patterns: ReadonlyArray<string>
      readonly ignore?: string
    }
  /** Writes these paths as they are named, and skips those that do not exist. */
  | {
      readonly action: "collect"
      /** A link that leaves its path through one of these names is left out. */
      readonly noLinksThrough: ReadonlyArray<string>
      readonly archive: string
      readonly maxBytes: number
      readonly paths: ReadonlyArray<{ readonly source: string; readonly exclude: ReadonlyArray<string> }>
    }
  /** Adds an archive's files to a root. With `asFile`, its one file becomes `into`, unless that is a folder. */
  | {
      readonly action: "add"
      readonly archive?: string
      readonly into: string
      readonly maxBytes: number
      readonly asFile?: boolean
      readonly owner?: string | undefined
      readonly mode?: number | undefined
    }

const Done = Schema.Struct({
  /** The hash of the names, modes and contents that were written. */
  hash: Schema.optional(Schema.String),
  /** All that was selected is one file. */
  isOneFile: Schema.optional(Schema.Boolean),
})
export type Done = typeof Done.Type

/** `isOwn` says that the archive or the layer is to blame, and not the machine. */
export const Answer = Schema.Union(
  Schema.Struct({ problem: Schema.String, isOwn: Schema.Boolean }),
  Schema.Struct({ done: Schema.Literal(true), ...Done.fields }),
)
export type Answer = typeof Answer.Type
