/** The `Sandbox` for machines without user namespaces: Landlock, a seccomp filter, and a broker for the rest. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import { type Backend, type Confinement, Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { inOrder, placesOf } from "@eval-guard/sandbox-launcher/HostPaths"
import * as Launcher from "@eval-guard/sandbox-launcher/Launcher"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { say } from "./internal/phrases.ts"
import { findLimitWithinWritable, rulesFor } from "./internal/rules.ts"
import { systemRules } from "./internal/systemRules.ts"

export const NAME = "landlock"

export interface Options extends Launcher.Options {
  /** The highest Landlock ABI to use, so that the backend behaves as on an older kernel. */
  readonly maxAbi?: number
}

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `d:/dev/${name}`)

/** Without these no user has a name. Where a recorder holds the calls, programs get stand-ins instead. */
const ACCOUNTS = ["/etc/passwd", "/etc/group", "/etc/nsswitch.conf"]

const unavailable = (reason: Text, cure: Text): SandboxUnavailable =>
  SandboxUnavailable.of(NAME, reason, cure)

const diagnose = (output: string): SandboxUnavailable =>
  unavailable(output.trim() || say.silent, say.runDoctor)

const plan = (abi: number, user: Launcher.Host["user"], confinement: Confinement) =>
  Effect.gen(function* () {
    const readOnly = ["/proc", ...ACCOUNTS, ...confinement.readOnly]
    const areas = inOrder(placesOf({ ...confinement, readOnly }))
    const limited = findLimitWithinWritable(areas)
    if (limited !== undefined) {
      return yield* unavailable(say.cannotProtect({ path: limited.path }), say.moveOut)
    }
    const privateFolder = yield* Scratch.folder
    const rules = [...DEVICES, ...rulesFor(areas), ...systemRules(user, confinement.system)].flatMap(
      (rule) => ["--rule", rule],
    )
    return {
      args: ["--landlock", `${abi}`, "--private", privateFolder, ...rules, "--"],
      env: { GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1", PIP_CONFIG_FILE: "/dev/null" },
      areas: [...areas, { path: privateFolder, access: "writable" }],
    } satisfies Launcher.Plan
  })

const inspect = (
  host: Launcher.Host,
  options: Options,
): Effect.Effect<Launcher.Mechanism, SandboxUnavailable> => {
  if (host.landlock === 0) {
    return unavailable(say.missing, say.upgradeKernel)
  }
  if (!host.listener) {
    return unavailable(say.listenerTaken, say.useBwrap)
  }
  const recorder = options.recorder === "none" || options.recorder === "writes" ? options.recorder : "seccomp"
  return Effect.succeed({
    capabilities: { privateTmp: false, ownLoopback: false, limitsWithinWritable: false, recorder },
    plan: (confinement) => plan(Math.min(host.landlock, options.maxAbi ?? Infinity), host.user, confinement),
  })
}

export const make = (options: Options = {}): Effect.Effect<Backend> =>
  Launcher.make({ name: NAME, diagnose, inspect: (host) => inspect(host, options) }, options)

export const layer: Layer.Layer<Sandbox> = Layer.effect(Sandbox, make())
