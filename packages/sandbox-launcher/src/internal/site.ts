import type { Text } from "@eval-guard/base/Phrase"
import { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Native } from "./native.ts"
import { say } from "./phrases.ts"

/** The native launcher, together with the backend that uses it. */
export interface Site {
  readonly backend: string
  readonly native: Native
  /** Explains a start that failed, from what it printed. */
  readonly diagnose: (output: string) => SandboxUnavailable
}

export const unavailable = (
  { backend }: Pick<Site, "backend">,
  reason: Text,
  cure: Text,
): SandboxUnavailable => SandboxUnavailable.of(backend, reason, cure)

export const ended = (site: Site): SandboxUnavailable => unavailable(site, say.ended, say.openAnother)

export const assignments = (env: Readonly<Record<string, string>> = {}): ReadonlyArray<string> =>
  Object.entries(env).map(([name, value]) => `${name}=${value}`)
