/** The `warehouse` kind: make a program faster without changing one byte of its output. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { statSync } from "node:fs"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { Broken, CannotGrade, type Grading, type Definition, speed } from "../../Kind.ts"
import { doubt, leaveToControl } from "../blame.ts"
import { findEntry } from "../contest/entry.ts"
import { say as contest } from "../contest/phrases.ts"
import { blameKit, compile, tools } from "../contest/programs.ts"
import { MEBIBYTE } from "../isolation.ts"
import { measure } from "./measure.ts"
import { say } from "./phrases.ts"
import { Options, Score, score, summarize, type Trial } from "./score.ts"

const Manifest = Schema.parseJson(
  Schema.Record({ key: Schema.String, value: Schema.Struct({ digest: Schema.String }) }),
)

const readAs = <A>(
  schema: Schema.Schema<A, string>,
  path: string,
): Effect.Effect<A, CannotGrade | Storage.StorageError> =>
  Effect.flatMap(Storage.readText(path, { maxBytes: MEBIBYTE }), (text) =>
    Effect.mapError(
      Schema.decode(schema)(text),
      () => new CannotGrade({ reason: say.invalidFile({ path }) }),
    ),
  )

const grade = (grading: Grading<Options>) =>
  Effect.gen(function* () {
    const { options, scratch, full, isolation } = grading
    const { kit, path, particulars } = yield* findEntry(grading, options.submission)
    if (!statSync(path).isDirectory())
      return yield* new Broken({ reason: say.notFolder({ path: particulars.submission }) })
    const hidden = join(kit.root, options.hidden)
    const manifest = yield* readAs(Manifest, join(hidden, "manifest.json"))

    yield* Progress.step(say.building)
    const build = (sources: string, what: Text, role: string) =>
      Effect.zipRight(Tree.copy(sources, join(scratch, role)), compile(isolation, join(scratch, role), what))
    const [program, baseline] = yield* Effect.all(
      [
        build(path, particulars.submission, "program"),
        blameKit(build(join(kit.folder, options.baseline), contest.theBaseline, "baseline")),
      ],
      { concurrency: 2 },
    )

    const trials: Array<Trial> = []
    for (const name of full ? Object.keys(manifest) : options.workloads) {
      const digest = manifest[name]?.digest
      if (digest === undefined) return yield* new CannotGrade({ reason: say.noWorkload({ name }) })
      const [original, input] = [join(hidden, `${name}.in`), join(scratch, "input")]
      yield* Storage.attempt("copy", original, () => fs.copyFile(original, input))
      yield* Progress.step(say.running({ name }))
      trials.push(yield* measure(grading, { program, baseline }, { name, input, digest }))
    }
    return score(trials, particulars)
  }).pipe(leaveToControl)

export const warehouse: Definition<Options, Options, Score, typeof Score.Encoded> = {
  name: "warehouse",
  Options,
  Score,
  tools,
  skip: (path) => /(^|\/)\.git$/.test(path),
  grade,
  doubt,
  // The reference is the start, which is the baseline. A figure far from 1 would mean that the clock is wrong.
  passes: ({ speedupGeomean }, { tolerance }) =>
    speedupGeomean !== null && Math.max(speedupGeomean, 1 / speedupGeomean) <= tolerance,
  unfitBecause: ({ speedupGeomean, machineBusy }) =>
    speedupGeomean !== null && machineBusy === true
      ? `it was so busy that the baseline measured ${speedupGeomean.toFixed(2)} times its own speed`
      : undefined,
  isContest: true,
  isTimed: () => true,
  metrics: ({ speedupGeomean }) => [speed("speedupGeomean", speedupGeomean)],
  brokenMetrics: () => [speed("speedupGeomean", 0)],
  summarize,
}
