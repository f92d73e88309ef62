/** What every sandbox in an image is given. */
import { ownPackage } from "@eval-guard/base/Locations"
import type { ImageGrant } from "@eval-guard/core/Policy"
import { type ImageMount, type ImageRoot, OUR_FOLDER } from "@eval-guard/core/Sandbox"
import { join } from "node:path"
import type { Image } from "./Image.ts"

/** The variable that names the user of a command. */
export const USER = "EVAL_GUARD_USER"

export const isRoot = (user: string): boolean => /^((root|0)(:(root|0))?)?$/.test(user)

/** Shows one of the host's files or folders to an image, as `name` in our folder there. */
export const shown = (name: string, source: string): ImageMount => ({
  type: "readOnly",
  source,
  path: join(OUR_FOLDER, name),
})

const APT_CONFIG = shown("apt.conf", join(ownPackage.root, "packages", "images", "assets", "apt.conf"))

export const grantOf = (
  { layers, config }: Pick<Image, "layers" | "config">,
  { mounts = [], ...root }: Omit<ImageRoot, "layers"> = {},
): ImageGrant => ({
  ...root,
  layers,
  mounts: [{ type: "private", path: OUR_FOLDER }, APT_CONFIG, ...mounts],
  env: { APT_CONFIG: APT_CONFIG.path, ...config.env, [USER]: config.user },
})
