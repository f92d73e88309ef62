import * as Effect from "effect/Effect"
import * as Starter from "eval-guard/Starter"
import * as Flags from "../flags.ts"
import { define } from "../subcommand.ts"
import { columns, report } from "../terminal.ts"

const PARTS = [
  ["instruction.md", "the prompt"],
  ["workspace/", "the starting files"],
  ["tests/test.sh", "writes the reward"],
  ["solution/solve.sh", "makes the reference"],
  ["task.toml", "the time limits"],
]

export const init = define({
  name: "init",
  inputs: { dir: Flags.dir, json: Flags.json },
  synopsis: "DIR",
  summary: "Write a new task into an empty or new folder.",
  examples: ["init my-task"],
  run: ({ dir, json }) =>
    Effect.gen(function* () {
      const folder = yield* Starter.write(dir)
      yield* report(json, { folder }, () =>
        [
          `Wrote a task in ${folder}. Make these your own:`,
          columns(PARTS, "  "),
          "Then prove it with `eval-guard validate DIR --strict`.",
        ].join("\n"),
      )
      return 0
    }),
})
