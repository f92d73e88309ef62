/** Turns a failure to start into its likely cause and cure. Nothing is decided from these guesses. */
import type { Text } from "@eval-guard/base/Phrase"
import { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { say } from "./phrases.ts"

export const BACKEND_NAME = "bwrap"

export const unavailable = (reason: Text, cure: Text): SandboxUnavailable =>
  SandboxUnavailable.of(BACKEND_NAME, reason, cure)

const knownFailures: ReadonlyArray<{ readonly sign: RegExp; readonly cause: Text; readonly cure: Text }> = [
  {
    sign: /RTM_NEWADDR|setting up uid map/,
    cause: say.appArmor,
    cure: say.addProfile,
  },
  {
    sign: /mount an overlay|bind the launcher/,
    cause: say.noOverlay,
    cure: say.allowOverlay,
  },
  {
    sign: /mount \/?proc/,
    cause: say.container,
    cure: say.leaveContainer,
  },
  {
    sign: /namespace/i,
    cause: say.noNamespaces,
    cure: say.allowNamespaces,
  },
  {
    sign: /Unknown option/,
    cause: say.tooOld,
    cure: say.upgrade,
  },
  {
    sign: /kernel lacks|seccomp filter/,
    cause: say.oldKernel,
    cure: say.upgradeKernel,
  },
]

export const diagnose = (output: string): SandboxUnavailable => {
  const said = output.trim().replaceAll("\n", "; ")
  const known = knownFailures.find(({ sign }) => sign.test(said))
  if (known !== undefined) return unavailable(say.diagnosed({ cause: known.cause, output: said }), known.cure)
  return unavailable(said === "" ? say.silent : said, say.runDoctor)
}
