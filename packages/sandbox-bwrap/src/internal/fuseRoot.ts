/** Describes the FUSE root, which stands for all that is outside. See `native/launcher/fuse_root.h`. */
import { isWithin } from "@eval-guard/base/Paths"
import { areaAt, type Link } from "@eval-guard/sandbox-launcher/HostPaths"
import { dirname } from "node:path"
import { type Mount, type MountPlan, PRIVATE_FOLDERS } from "./mountPlan.ts"

/** Where the launcher mounts the FUSE root and its /tmp, for bubblewrap to bind. */
export const ROOT = "/dev/pts/root"
export const TMP = "/dev/pts/tmp"

/** Whether the FUSE root shows a link. In the plain private folders, bubblewrap makes the link instead. */
export const isShown = (plan: MountPlan, { path }: Link): boolean =>
  !PRIVATE_FOLDERS.some((folder) => isWithin(path, folder)) ||
  dirname(path) === "/tmp" ||
  areaAt(plan.mounts, path) !== undefined

const typeOf = ({ isFolder, access }: Mount): string => (isFolder ? "d" : access === "hidden" ? "m" : "f")

/** Lists the FUSE root's nodes. It is read-only, so every mount point must be there from the start. */
export const nodeOptions = (
  plan: MountPlan,
  files: Readonly<Record<string, string>>,
): ReadonlyArray<string> =>
  [
    ...Object.entries(files).map(([path, content]) => ["f", path, content]),
    ...["/proc", "/dev", ...PRIVATE_FOLDERS].map((path) => ["d", path, ""]),
    ...plan.mounts.map((mount) => [typeOf(mount), mount.path, ""]),
    ...plan.links.map(({ path, target }) => ["l", path, target]),
  ].flatMap((node) => ["--node", ...node])
