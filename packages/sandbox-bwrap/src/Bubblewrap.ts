/** The `Sandbox` made of bubblewrap's namespaces and mounts, and a seccomp filter. */
import { which } from "@eval-guard/base/Paths"
import { type Backend, type Confinement, Sandbox, type SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { placesOf } from "@eval-guard/sandbox-launcher/HostPaths"
import * as Launcher from "@eval-guard/sandbox-launcher/Launcher"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { spawnSync } from "node:child_process"
import { type Machine, supervisorArguments, userInside } from "./internal/arguments.ts"
import { BACKEND_NAME, diagnose, unavailable } from "./internal/diagnosis.ts"
import { findImages, planImage } from "./internal/images.ts"
import { planMounts, PRIVATE_HOME, withSystemFiles } from "./internal/mountPlan.ts"
import { say } from "./internal/phrases.ts"

export const NAME: string = BACKEND_NAME

export type Options = Launcher.Options

const plan = (
  machine: Machine,
  confinement: Confinement,
  hasFuseRoot: boolean,
): Effect.Effect<Launcher.Plan, SandboxUnavailable> => {
  const places = placesOf(confinement)
  const foreign = places.find((place) => place.access === "writable" && place.owner !== 0)
  if (machine.user.uid === 0 && foreign !== undefined) {
    return unavailable(say.foreignOwner({ path: foreign.path }), say.runAsOwner)
  }
  const mountPlan = withSystemFiles(planMounts(places), confinement.system)
  const { name } = userInside(machine.user)
  return Effect.succeed({
    args: supervisorArguments(machine, mountPlan, {
      temporaryBytes: confinement.limits.temporaryBytes,
      hasFuseRoot,
    }),
    env: { HOME: PRIVATE_HOME, TMPDIR: "/tmp", USER: name, LOGNAME: name },
    areas: [{ path: "/tmp", access: "writable" }, ...mountPlan.mounts],
  })
}

const inspect = (
  host: Launcher.Host,
  { recorder: wanted = "fuse" }: Options,
): Effect.Effect<Launcher.Mechanism, SandboxUnavailable> => {
  const bubblewrap = which("bwrap", process.env["PATH"] ?? "")
  if (bubblewrap === undefined) {
    return unavailable(say.missing, say.install)
  }
  const help = spawnSync(bubblewrap, ["--help"], { encoding: "utf8", timeout: 5000 })
  const machine = {
    ...host,
    bubblewrap,
    canLimitSize: help.error === undefined && help.stdout.includes("--size "),
  }
  // The FUSE root sees paths alone, so both recorders need seccomp's listener.
  const recorder = !host.listener ? "none" : wanted === "fuse" && !host.fuse ? "seccomp" : wanted
  const images = findImages(host)
  return Effect.succeed({
    images,
    capabilities: {
      privateTmp: true,
      ownLoopback: true,
      limitsWithinWritable: true,
      gateway: true,
      recorder,
    },
    plan: (confinement, isRecorded) => {
      const [{ image }, hasFuseRoot] = [confinement, isRecorded && recorder === "fuse"]
      return image === undefined
        ? plan(machine, confinement, hasFuseRoot)
        : Effect.map(images, (found) => planImage(host, found, confinement, image, hasFuseRoot))
    },
  })
}

export const make = (options: Options = {}): Effect.Effect<Backend> =>
  Launcher.make({ name: NAME, diagnose, inspect: (host) => inspect(host, options) }, options)

export const layer: Layer.Layer<Sandbox> = Layer.effect(Sandbox, make())
