/** The FUSE file system that stands for all that is outside. See `native/launcher/fuse_root.h`. Pure. */
import { isWithin } from "@eval-guard/base/Paths"
import { areaAt, type Link } from "@eval-guard/sandbox-launcher/HostPaths"
import { dirname } from "node:path"
import { type Mount, type MountPlan, PRIVATE_FOLDERS } from "./mountPlan.ts"

/** Where the launcher mounts it, and its /tmp, for bubblewrap to bind. */
export const ROOT = "/dev/pts/root"
export const TMP = "/dev/pts/tmp"

/** The other private folders are plain ones, on which bubblewrap makes what it needs. */
export const isShown = (plan: MountPlan, { path }: Link): boolean =>
  areaAt(plan.mounts, path) !== undefined ||
  dirname(path) === "/tmp" ||
  !PRIVATE_FOLDERS.some((folder) => isWithin(path, folder))

const typeOf = ({ isFolder, access }: Mount): string => (isFolder ? "d" : access === "hidden" ? "m" : "f")

/** It cannot be written, so every mount point must be there from the start. */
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
