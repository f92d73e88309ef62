/** What an agent is handed besides its workspace: its prompt, its program and ripgrep. An image sees them in our folder. */
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Ripgrep from "@eval-guard/base/Ripgrep"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import type { ImageGrant } from "@eval-guard/core/Policy"
import type { SessionOptions } from "@eval-guard/core/Guard"
import { OUR_FOLDER } from "@eval-guard/core/Sandbox"
import { shown } from "@eval-guard/images/Container"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { chmodSync } from "node:fs"
import { dirname, join } from "node:path"
import * as HostRuntime from "./hostRuntime.ts"
import type { Confined, Prepared } from "./preparation.ts"

export interface Handout {
  /** A folder that the sandbox can read. */
  readonly folder: string
  /** Where the sandbox sees that folder, the prompt, the agent's package and the folder of the agent's file. */
  readonly inside: {
    readonly folder: string
    readonly prompt: string
    readonly package: string
    readonly agent: string
  }
  /** Takes the place of the first word of an installed agent's command, if the sandbox lacks that program. */
  readonly runtime: ReadonlyArray<string> | undefined
  readonly options: Pick<SessionOptions, "habits" | "image" | "searchPath"> & {
    readonly readOnly: ReadonlyArray<string>
  }
  /** Writes files into the folder, by their paths there. */
  readonly write: (files: Readonly<Record<string, string>>) => Effect.Effect<void, Storage.StorageError>
}

const PROMPT = "prompt.md"

export const makeHandout = (agent: Confined, prepared: Prepared, image: ImageGrant | undefined) =>
  Effect.gen(function* () {
    const [folder, installed] = [yield* Scratch.folder, agent.kind === "installed" ? agent : undefined]
    const [agentFolder, tools] = [
      dirname(installed?.file ?? "/"),
      installed === undefined ? [] : Option.toArray(Ripgrep.locate()).map(dirname),
    ]
    const habits = installed && (installed.definition.routine ?? {})
    const write: Handout["write"] = (files) =>
      Effect.gen(function* () {
        yield* Effect.forEach(Object.entries(files), ([path, text]) =>
          Storage.replace(join(folder, path), text),
        )
        // In an image the agent may be another user. The folders above this one keep the host's other users out.
        if (image !== undefined)
          yield* runOnHost({ argv: ["chmod", "-R", "a+rX", folder], env: process.env, quiet: true })
      })
    const own = [...Option.toArray(Option.fromNullable(prepared.package)), ...(installed?.included ?? [])]
    if (image === undefined) {
      const inside = {
        folder,
        prompt: join(folder, PROMPT),
        package: prepared.package ?? "",
        agent: agentFolder,
      }
      return {
        folder,
        inside,
        write,
        runtime: undefined,
        options: { habits, searchPath: tools, readOnly: [folder, ...own, ...tools] },
      } satisfies Handout
    }

    const at = (...parts: ReadonlyArray<string>): string => join(OUR_FOLDER, ...parts)
    const inside = {
      folder: at("handout"),
      prompt: at("handout", PROMPT),
      package: at("package"),
      agent: at("agent", agentFolder),
    }
    const [program] = installed?.definition.command ?? []
    if (prepared.package !== undefined) chmodSync(prepared.package, 0o755)
    const runtime =
      program === "node"
        ? yield* HostRuntime.node
        : program === "{{package}}/bin/python" && prepared.package !== undefined
          ? yield* HostRuntime.python(
              { host: prepared.package, inside: inside.package },
              join(folder, "venv"),
            )
          : undefined
    const mounts = [
      shown("handout", folder),
      ...own.map((path) => shown(path === prepared.package ? "package" : join("agent", path), path)),
      ...tools.map((path) => shown("tools", path)),
      ...(runtime?.mounts ?? []),
    ]
    const options = {
      habits,
      readOnly: [],
      searchPath: tools.map(() => at("tools")),
      image: { ...image, mounts: [...(image.mounts ?? []), ...mounts] },
    }
    return { folder, inside, write, runtime: runtime?.argv, options } satisfies Handout
  })

export const writePrompt = ({ write }: Handout, prompt: string): Effect.Effect<void, Storage.StorageError> =>
  write({ [PROMPT]: `${prompt}\n` })
