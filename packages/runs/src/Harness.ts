/** A program that drives a model. It runs outside the sandbox, since it must reach that model. */
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"

export interface Handout {
  readonly workspace: string
  readonly prompt: string
  readonly model: string | null
  /** For files of the harness's own. No agent can reach it, and it goes when the work ends. */
  readonly folder: string
}

export interface Launch {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
}

/** It is started with the host's environment, the run's variables, and the prompt on stdin. */
export interface Harness {
  readonly kind: "harness"
  /** What the stored run calls it. */
  readonly name: string
  /** True for one that opens a guarded session before it calls its model. A run in which it opened none is an `error`. */
  readonly alwaysOpensSession?: boolean
  readonly launch: (handout: Handout) => Effect.Effect<Launch, StorageError>
}

/** By this status a harness says that the fault is not the agent's, as when the model cannot be reached. */
export const NOT_THE_AGENTS_FAULT = 75

const withoutKeys = (command: string): string =>
  command.replace(
    /([\w-]*(?:key|token|secret|password)(?:=|\s+(?<=-\S+\s+)))("[^"]*"|'[^']*'|\S+)/gi,
    "$1***",
  )

/** A line for `sh`. It does not start in the workspace, where it might load configuration that the agent wrote. */
export const shell = (command: string, cwd: string = process.cwd()): Harness => ({
  kind: "harness",
  name: withoutKeys(command),
  launch: () => Effect.succeed({ argv: ["/bin/sh", "-c", command], cwd }),
})
