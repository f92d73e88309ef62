/** Installs an agent's package into the cache, once. No script of a package runs on the host. */
import * as Cache from "@eval-guard/base/Cache"
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Paths from "@eval-guard/base/Paths"
import * as Progress from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import type { Settings } from "@eval-guard/core/Settings"
import type { Sources } from "@eval-guard/core/Sources"
import * as Materials from "@eval-guard/tasks/Materials"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import { machine } from "node:os"
import { join } from "node:path"
import type { Installed } from "../Agents.ts"
import { fill } from "./agentFile.ts"

export class AgentNotInstalled extends Schema.TaggedError<AgentNotInstalled>()("AgentNotInstalled", {
  agent: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `The agent ${this.agent} could not be installed: ${this.reason.replace(/\.$/, "")}.`
  }
}

export const platform = { arch: process.arch, machine: machine() }

const NPM_INSTALL = [
  "npm",
  "install",
  "--ignore-scripts",
  "--include=optional",
  "--global=false",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--loglevel=error",
]

/** npm goes on without an optional package that it could not download, and programs often come in those. */
const checkFiles = (
  { name, definition }: Installed,
  folder: string,
): Effect.Effect<void, AgentNotInstalled> => {
  const missing = definition.command
    .filter((word) => word.startsWith("{{package}}/"))
    .find((word) => !existsSync(fill(word, { ...platform, package: folder })))
  return missing === undefined
    ? Effect.void
    : new AgentNotInstalled({
        agent: name,
        reason: `its package has no ${fill(missing, { ...platform, package: "." })}`,
      })
}

const fromNpm = (agent: Installed, specifier: string) =>
  Cache.folder(join("agents", `${specifier.replaceAll("/", "+")}-${platform.arch}`), (folder) =>
    Effect.gen(function* () {
      yield* Progress.step(`Installing ${specifier} into the cache, once`)
      const { succeeded, lines } = yield* runOnHost({
        argv: [...NPM_INSTALL, "--prefix", folder, "--", specifier],
        env: process.env,
      })
      const said = lines
        .map((line) => line.replace(/^npm (error|ERR!) ?/, ""))
        .filter(Boolean)
        .slice(0, 2)
      if (!succeeded)
        return yield* new AgentNotInstalled({ agent: agent.name, reason: `npm failed (${said.join("; ")})` })
      yield* checkFiles(agent, folder)
    }),
  )

/** Gives the folder of the agent's package, if it has one. */
export const obtainPackage = (
  agent: Installed,
  sources: Sources | undefined,
): Effect.Effect<string | undefined, AgentNotInstalled | StorageError, Settings | Scope.Scope> =>
  Effect.gen(function* () {
    const { npm, pypi, version } = agent.definition
    if (npm === undefined && pypi === undefined) return undefined
    const folder = yield* npm !== undefined
      ? fromNpm(agent, `${npm}@${version}`)
      : Effect.mapError(
          Materials.obtainPackage(`${pypi}==${version}`, sources),
          ({ message }) => new AgentNotInstalled({ agent: agent.name, reason: message }),
        )
    return yield* Effect.as(checkFiles(agent, folder), Paths.real(folder))
  })
