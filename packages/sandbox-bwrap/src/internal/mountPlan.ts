/** Pure functions that decide which mounts implement a confinement. */
import { isWithin } from "@eval-guard/base/Paths"
import type { SystemFiles } from "@eval-guard/core/Sandbox"
import { type Area, areaAt, inOrder, type Link, type Place } from "@eval-guard/sandbox-launcher/HostPaths"
import { dirname } from "node:path"

export const PRIVATE_HOME = "/home/sandbox"
export const PRIVATE_FOLDERS: ReadonlyArray<string> = ["/tmp", "/dev/shm", PRIVATE_HOME]

/** Where the copy of the system's files is mounted. `native/launcher/caller.c` leaves this out of what it reports. */
const SYSTEM_COPY = "/run/eval-guard/system"

export interface Mount extends Area {
  readonly isFolder: boolean
  /** The host's path, if it is not the same. */
  readonly source?: string
}

export interface MountPlan {
  /** Parents come before what is beneath them. */
  readonly mounts: ReadonlyArray<Mount>
  readonly links: ReadonlyArray<Link>
}

const isVisible = (mount: Mount | undefined): boolean => mount !== undefined && mount.access !== "hidden"

const foldersBetween = (top: string, path: string): ReadonlyArray<string> =>
  dirname(path) === top ? [] : [...foldersBetween(top, dirname(path)), dirname(path)]

/** Inside a private folder, the way to a mount is made read-only, so that it looks like any other outside. */
const coverFor = (path: string): ReadonlyArray<Mount> =>
  PRIVATE_FOLDERS.filter((folder) => isWithin(dirname(path), folder))
    .flatMap((folder) => foldersBetween(folder, path).slice(0, 1))
    .map((cover) => ({ path: cover, access: "hidden", isFolder: true }))

/** Makes the folders above a restricted path mount points, so they cannot be renamed to carry it away. */
const pinsFor = (parent: Mount, path: string): ReadonlyArray<Mount> =>
  parent.access === "writable"
    ? foldersBetween(parent.path, path).map((pin) => ({ ...parent, path: pin }))
    : []

export const planMounts = (places: ReadonlyArray<Place>): MountPlan => {
  const mounts: Array<Mount> = []
  for (const { path, access, isFolder } of inOrder(places)) {
    const parent = areaAt(mounts, path)
    if (access === (parent?.access ?? "hidden")) continue
    mounts.push(...(parent === undefined ? coverFor(path) : pinsFor(parent, path)), {
      path,
      access,
      isFolder,
    })
  }

  const links = new Map<string, Link>()
  for (const link of places.flatMap((place) => place.links)) {
    const parent = areaAt(mounts, link.path)
    if (parent === undefined) mounts.unshift(...coverFor(link.path))
    if (!isVisible(parent)) links.set(link.path, link)
  }
  return { mounts, links: [...links.values()] }
}

/**
 * Adds the system's files as links into their copy, since a mount for each would take longer than all the rest. A
 * folder from which something is withheld stays one of the root's own, where the recorder hears of every lookup.
 */
export const withSystemFiles = (plan: MountPlan, system: SystemFiles | undefined): MountPlan => {
  if (system === undefined) return plan
  const links = [...system.paths.map((path) => ({ path, target: SYSTEM_COPY + path })), ...system.links]
  const linked = new Set(links.map(({ path }) => path))
  const isLinked = (path: string): boolean => path !== "/" && (linked.has(path) || isLinked(dirname(path)))
  const mounts = plan.mounts.filter(({ path }) => !isLinked(path))
  const nearby = mounts.filter(({ path }) => /^\/(etc|var|$)/.test(path))
  return {
    mounts: [...mounts, { path: SYSTEM_COPY, source: system.copy, access: "readOnly", isFolder: true }],
    links: [
      ...plan.links.filter(({ path }) => !isLinked(path)),
      ...links.filter(({ path }) => areaAt(nearby, path) === undefined),
    ],
  }
}
