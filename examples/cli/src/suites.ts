/** How subcommands take a suite, or one task of it. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Catalog } from "eval-guard/Catalog"
import * as Evaluator from "eval-guard/Evaluator"
import type { Sources } from "eval-guard/Sources"
import * as Suite from "eval-guard/Suite"
import { UsageError } from "./failure.ts"
import { group, numeric, repeated, Text, valued } from "./flags.ts"

export const selection = group({
  include: repeated("include", "PATTERN", "Of a suite, only the tasks whose ids match.", Text),
  exclude: repeated("exclude", "PATTERN", "Of a suite, not the tasks whose ids match.", Text),
  sample: valued("sample", "N", "Of a suite, so many tasks, drawn by the seed.", numeric(Suite.Sample)),
  seed: valued("seed", "N", "The seed of the sample. The default is 1.", numeric(Evaluator.Seed)),
})

/** Gives the folders of a suite's tasks. A task of the catalog comes before a suite of the same name. */
export const tasksOf = (reference: string, options: Suite.Options) =>
  Effect.if(
    Effect.flatMap(Catalog, ({ find }) => Effect.isSuccess(find(reference))),
    {
      onTrue: () => Effect.succeedNone,
      onFalse: () => Suite.find(reference, options),
    },
  )

/** Gives the reference as it is, or the folder of the task if it is written as `SUITE/NAME`. */
export const oneTask = (reference: string, sources: Sources) =>
  Effect.gen(function* () {
    const [task = reference, ...others] = Option.getOrElse(yield* tasksOf(reference, { sources }), () => [])
    if (others.length === 0) return task
    return yield* new UsageError({
      message: `${reference} is a suite of ${others.length + 1} tasks. Name one of them, or put the suite into a plan for \`eval-guard batch\`.`,
    })
  }).pipe(Effect.scoped)

export const refuseSelection = ({ include = [], exclude = [], sample, seed }: Suite.Selection) =>
  include.length + exclude.length > 0 || (sample ?? seed) !== undefined
    ? Effect.fail(new UsageError({ message: "--include, --exclude, --sample and --seed need a suite." }))
    : Effect.void
