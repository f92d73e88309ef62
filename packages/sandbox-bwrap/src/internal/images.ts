/** Sandboxes in an image. The launcher makes them itself, since two must be able to share one root. */
import { isWithin } from "@eval-guard/base/Paths"
import type { Confinement, ImageRoot, Images, SandboxUnavailable, Stack } from "@eval-guard/core/Sandbox"
import { placesOf } from "@eval-guard/sandbox-launcher/HostPaths"
import type { Host, Plan } from "@eval-guard/sandbox-launcher/Launcher"
import * as Effect from "effect/Effect"
import { spawnSync } from "node:child_process"
import { diagnose, unavailable } from "./diagnosis.ts"
import { subordinateIds } from "./ids.ts"
import { planMounts } from "./mountPlan.ts"
import { say } from "./phrases.ts"

const ROOT = "/dev/pts/image"

/** The recorder hears of the names that the image lacks in these folders, and at its top. */
const WATCHED = ["/tmp", "/var/tmp", "/home", "/root", "/tests"]

const LETTERS = { readOnly: "r", writable: "w", private: "p", hidden: "h", pinned: "k" }

const stackOptions = (ids: string | undefined, { layers, changes }: Stack): ReadonlyArray<string> => [
  ...(ids === undefined ? [] : ["--ids", ids]),
  ...layers.flatMap((layer) => ["--layer", layer]),
  ...(changes === undefined ? [] : ["--changes", changes]),
]

/** AppArmor lets the namespace be made, and then refuses what it is for. */
const explain = (output: string, launcher: string): SandboxUnavailable => {
  const { because, reason, remedy, cure } = diagnose(output)
  return unavailable(because ?? reason, say.appArmorForImages({ cure: remedy ?? cure, launcher }))
}

/** Tries a user namespace and an overlay once. Where the further ids are refused, root alone may still work. */
export const findImages = ({ launcher, user }: Host): Effect.Effect<Images, SandboxUnavailable> => {
  const attempt = (ids: string | undefined) =>
    Effect.suspend(() => {
      const asRoot: Images["asRoot"] = (argv, stack = { layers: [] }) => [
        launcher,
        "as-root",
        ...stackOptions(ids, stack),
        "--",
        ...argv,
      ]
      const [program = "", ...args] = asRoot([launcher, "probe"], { layers: ["/dev/shm"] })
      const { status, stderr } = spawnSync(program, args, { encoding: "utf8" })
      return status === 0
        ? Effect.succeed({ ids, asRoot, root: ROOT, explain: diagnose })
        : explain(stderr ?? "", launcher)
    })
  let found: Images | undefined
  return Effect.suspend(() => {
    if (found !== undefined) return Effect.succeed(found)
    const ids = subordinateIds(user)
    const first = ids === undefined ? attempt(ids) : Effect.orElse(attempt(ids), () => attempt(undefined))
    return Effect.tap(first, (images) => void (found = images))
  })
}

export const planImage = (
  { launcher, user }: Host,
  { ids }: Images,
  confinement: Confinement,
  image: ImageRoot,
  hasFuseRoot: boolean,
): Plan => {
  const planned = planMounts(placesOf(confinement)).mounts
  const shown = planned.filter(({ access }) => access !== "hidden")
  // What is not mounted is hidden anyway.
  const areas = planned.filter(({ path }) => shown.some((mount) => isWithin(path, mount.path)))
  const mounts = [
    ...areas.map(({ access, path }) => [LETTERS[access], path, path]),
    ...(image.mounts ?? []).map((mount) => [
      LETTERS[mount.type],
      "source" in mount ? mount.source : "",
      mount.path,
    ]),
  ]
  const { temporaryBytes } = confinement.limits
  const watched = WATCHED.filter((path) => path !== "/tests" || mounts.some((mount) => mount[2] === path))
  return {
    args: [
      hasFuseRoot
        ? ["--fuse-root", "container", ...watched.flatMap((path) => ["--node", "d", path, ""])]
        : [],
      ["--", launcher, "contain", ...stackOptions(ids, image)],
      hasFuseRoot ? ["--recorded"] : [],
      user.uid === 0 ? ["--host-is-root"] : [],
      image.beside === undefined ? [] : ["--beside", image.beside],
      temporaryBytes === undefined ? [] : ["--size", `${Math.ceil(temporaryBytes)}`],
      mounts.flatMap((mount) => ["--mount"].concat(mount)),
      ["--"],
    ].flat(),
    env: {},
    areas: [{ path: image.changes === undefined ? "/tmp" : "/", access: "writable" }, ...areas],
  }
}
