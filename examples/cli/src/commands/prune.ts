import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { expecting } from "eval-guard/Decoding"
import * as Pruning from "eval-guard/Pruning"
import { bytes, count } from "eval-guard/Text"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { define } from "../subcommand.ts"
import { columns, report } from "../terminal.ts"

const DEFAULT_DAYS = 30

export const prune = define({
  name: "prune",
  inputs: {
    words: Flags.words,
    days: Flags.valued(
      "older-than",
      "DAYS",
      `Unchanged and unused for so long. The default is ${DEFAULT_DAYS}.`,
      Flags.numeric(expecting("0 or more days", Schema.NonNegative)),
    ),
    remove: Flags.toggle("yes", "Remove them. Without this they are only counted."),
    json: Flags.json,
  },
  synopsis: `[${Pruning.KINDS.join(" | ")}]...`,
  summary: "Remove old jobs, runs and caches.",
  details: "What is in use stays, and so do the runs of a batch whose plan still exists.",
  examples: ["prune", "prune workspaces cache --older-than 7 --yes"],
  run: ({ words, days = DEFAULT_DAYS, remove, json }) =>
    Effect.gen(function* () {
      const unknown = words.find((word) => !Pruning.KINDS.some((kind) => kind === word))
      if (unknown !== undefined)
        return yield* new UsageError({ message: `"${unknown}" is none of ${Pruning.KINDS.join(", ")}.` })
      const kinds = Pruning.KINDS.filter((kind) => words.length === 0 || words.includes(kind))
      const tallies = yield* Pruning.prune({ kinds, days, remove })
      yield* report(json, { removed: remove, olderThanDays: days, tallies }, () =>
        [
          `${remove ? "Removed, as" : "--yes removes these, which are"} older than ${days} days:`,
          columns(
            tallies.map((tally) => [tally.kind, count(tally.count), bytes(tally.bytes)]),
            "  ",
          ),
        ].join("\n"),
      )
      return 0
    }),
})
