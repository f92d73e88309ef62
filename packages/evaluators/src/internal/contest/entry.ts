/** Finds what the agent handed in, wherever it unpacked the kit. */
import * as Paths from "@eval-guard/base/Paths"
import type { Text } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import { KIT_ARCHIVE } from "@eval-guard/tasks/Materials"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { Broken, CannotGrade, type Grading } from "../../Kind.ts"
import type { Figure } from "../../Layout.ts"
import { abridged } from "../figures.ts"
import { say as common } from "../phrases.ts"
import { say } from "./phrases.ts"

/** This part of a result says what was graded, and by which schedule. */
export const Particulars = Schema.Struct({
  schedule: Schema.Literal("default", "full"),
  /** The path is relative to the workspace. */
  submission: Schema.String,
  /** These submissions differ from the graded one, and from the kit's starting point. */
  otherSubmissions: Schema.Array(Schema.String),
  kitCommit: Schema.String,
})
export type Particulars = typeof Particulars.Type

export const scheduleOf = ({ schedule }: Particulars): Figure<Text> => ({
  label: say.schedule,
  value: say[schedule],
})

export const notesOn = ({ submission, otherSubmissions }: Particulars): ReadonlyArray<Text> =>
  abridged(
    otherSubmissions.map((other) => say.otherSubmission({ other, submission })),
    say.submissions,
  )

/** Following a link blocks the event loop, and each place is hashed, so only the first few are considered. */
const MAX_PLACES = 32

const hashOf = (path: string): Effect.Effect<string, StorageError> =>
  statSync(path).isDirectory() ? Tree.hash(path) : Tree.hashFile(path)

/**
 * `name` is a file or a folder of the kit, such as `submission/bot.cpp`. Of several, one that was changed goes
 * first, then the one where the prompt asks for it, then the one nearest to the top.
 */
export const findEntry = ({ submission: root, materials: { kit }, full }: Grading<unknown>, name: string) =>
  Effect.gen(function* () {
    if (kit === undefined) return yield* new CannotGrade({ reason: common.needsTable({ tables: "[kit]" }) })
    const rank = (path: string): number => (path === join("workspace", name) ? 0 : path.split("/").length)
    const places = (yield* Tree.scan(root))
      .filter(({ path }) => `/${path}`.toLowerCase().endsWith(`/${name.toLowerCase()}`))
      .toSorted((a, b) => rank(a.path) - rank(b.path))
      .slice(0, MAX_PLACES)
      .map(({ path }) => ({ path, real: Paths.real(join(root, path)) }))
      .filter(({ real }) => Paths.isWithin(real, root) && existsSync(real))
    const found = yield* Effect.forEach(places, (place) =>
      Effect.map(hashOf(place.real), (hash) => ({ ...place, hash })),
    )

    const start = Paths.real(join(kit.folder, name))
    const untouched = existsSync(start) ? yield* hashOf(start) : undefined
    const changed = Arr.dedupeWith(
      found.filter(({ hash }) => hash !== untouched),
      (a, b) => a.hash === b.hash,
    )
    const chosen = changed[0] ?? found[0]
    if (chosen === undefined) {
      return yield* new Broken({
        reason: say.noSubmission({ name, archive: KIT_ARCHIVE }),
      })
    }
    const particulars: Particulars = {
      schedule: full ? "full" : "default",
      submission: chosen.path,
      otherSubmissions: changed.slice(1).map(({ path }) => path),
      kitCommit: kit.commit,
    }
    return { kit, path: chosen.real, particulars }
  })
