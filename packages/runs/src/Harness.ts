/** A program that drives a model. It runs outside the sandbox, since it must reach that model. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"

export { watchedFetch } from "./internal/providerFetch.ts"
export { type ModelCall, type ProviderWatch, watchProvider } from "./internal/providerWatch.ts"

export interface Handout {
  readonly workspace: string
  readonly prompt: string
  readonly model: string | null
  /** A folder for the harness's own files. No agent can reach it, and it is removed when the work ends. */
  readonly folder: string
}

export interface Launch {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
}

/** A harness is started with the host's environment, the run's variables, and the prompt on stdin. */
export interface Harness {
  readonly kind: "harness"
  /** The harness's name in the stored run. */
  readonly name: string
  /** Set this if the harness always opens a guarded session. A run in which it opens none is an `error`. */
  readonly alwaysOpensSession?: boolean
  readonly launch: (handout: Handout) => Effect.Effect<Launch, StorageError>
}

/** A harness exits with this status when the agent is not at fault, as when the model is unreachable. */
export const NOT_THE_AGENTS_FAULT = 75

const withoutKeys = (command: string): string =>
  command.replace(
    /([\w-]*(?:key|token|secret|password)(?:=|\s+(?<=-\S+\s+)))("[^"]*"|'[^']*'|\S+)/gi,
    "$1***",
  )

/** Makes a harness of a `sh` command. It starts in `cwd`, so that it loads no agent's configuration. */
export const shell = (command: string, cwd: string = process.cwd()): Harness => ({
  kind: "harness",
  name: withoutKeys(command),
  launch: () => Effect.succeed({ argv: ["/bin/sh", "-c", command], cwd }),
})
