import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { Catalog } from "eval-guard/Catalog"
import * as Flags from "../flags.ts"
import { readingServices } from "../layers.ts"
import { define } from "../subcommand.ts"
import { columns, report, tell } from "../terminal.ts"

export const tasks = define({
  name: "tasks",
  inputs: { json: Flags.json },
  synopsis: "",
  summary: "List the tasks.",
  details: "The setting taskDirs adds your own. A path to a task's folder works wherever an id does.",
  examples: ["tasks", "tasks --json"],
  run: ({ json }) =>
    Effect.gen(function* () {
      const listing = yield* (yield* Catalog).list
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
      return 0
    }).pipe(Effect.provide(readingServices)),
})
