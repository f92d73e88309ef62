import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Struct from "effect/Struct"
import { Catalog } from "eval-guard/Catalog"
import * as Suite from "eval-guard/Suite"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { readingServices } from "../layers.ts"
import { define } from "../subcommand.ts"
import { refuseSelection, selection } from "../suites.ts"
import * as TaskFlags from "../taskFlags.ts"
import { columns, print, report, tell } from "../terminal.ts"

const listSuite = (suite: string, options: Suite.Options) =>
  Effect.gen(function* () {
    const folders = yield* Suite.find(suite, options)
    if (Option.isNone(folders))
      return yield* new UsageError({
        message: `"${suite}" is no suite. \`eval-guard tasks\` lists those that are built in.`,
      })
    const [failures, tasks] = yield* Effect.partition(folders.value, (yield* Catalog).find)
    return { tasks, problems: failures.map(({ message }) => message) }
  }).pipe(Effect.scoped)

export const tasks = define({
  name: "tasks",
  inputs: { words: Flags.words, selection, sources: TaskFlags.sources, json: Flags.json },
  synopsis: "[SUITE]",
  summary: "List the tasks, or those of a suite.",
  details: "The setting taskDirs adds your own. A path to a task's folder works wherever an id does.",
  examples: ["tasks", "tasks --json", "tasks humaneval --sample 10"],
  run: ({ words: [suite, extra], selection: chosen, sources, json }) =>
    Effect.gen(function* () {
      if (extra !== undefined) return yield* new UsageError({ message: `tasks does not expect "${extra}".` })
      if (suite === undefined) yield* refuseSelection(chosen)
      const listing = yield* suite === undefined
        ? (yield* Catalog).list
        : listSuite(suite, { ...chosen, sources })
      yield* Effect.forEach(listing.problems, tell)
      const listed = listing.tasks.map((task) => ({
        ...Struct.pick(
          task,
          "id",
          "title",
          "description",
          "kind",
          "timeLimitMinutes",
          "timeLimitEnabled",
          "folder",
        ),
        remotes: (task.repository ?? task.kit)?.remotes ?? {},
      }))
      yield* report(json, listed, (rows) =>
        columns([
          ["ID", "KIND", "TIME LIMIT", "REMOTES", "TITLE"],
          ...rows.map(({ id, kind, title, remotes, timeLimitMinutes, timeLimitEnabled }) => [
            id,
            kind,
            `${Number(timeLimitMinutes.toFixed(2))} min, ${timeLimitEnabled ? "on" : "off"}`,
            Object.keys(remotes).join(" "),
            title,
          ]),
        ]),
      )
      if (suite === undefined && !json) {
        const suites = (yield* Suite.shipped).map(({ name, description }) => [name, description])
        yield* print(`\n${columns([["SUITE", "TASKS"], ...suites])}`)
      }
      return 0
    }).pipe(Effect.provide(readingServices)),
})
