import * as Effect from "effect/Effect"
import * as Agents from "eval-guard/Agents"
import * as Flags from "../flags.ts"
import { define } from "../subcommand.ts"
import { columns, report } from "../terminal.ts"

const describe = ({
  name,
  file,
  hash,
  definition: { title, npm, pypi, version, api },
}: Agents.Installed) => ({
  name,
  title: title ?? name,
  package: npm ?? pypi ?? null,
  version: version ?? null,
  api,
  file,
  hash,
})

export const agents = define({
  name: "agents",
  inputs: { files: Flags.words, json: Flags.json },
  synopsis: "[FILE...]",
  summary: "List the agents that run as they ship, or check your own agent files.",
  details: "Each name, and the path of an agent file, works with `run --agent` and in a plan.",
  examples: ["agents", "agents ./my-agent.toml --json"],
  run: ({ files, json }) =>
    Effect.gen(function* () {
      const found = yield* files.length === 0
        ? Agents.list
        : Effect.forEach(files, (file) => Agents.find(file))
      yield* report(json, found.map(describe), (rows) =>
        columns([
          ["NAME", "API", "PACKAGE", "VERSION", "TITLE"],
          ...rows.map((row) => [row.name, row.api, row.package ?? "-", row.version ?? "-", row.title]),
        ]),
      )
      return 0
    }),
})
