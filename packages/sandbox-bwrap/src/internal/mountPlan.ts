/** Pure functions that decide which mounts implement a confinement. */
import { isWithin } from "@eval-guard/base/Paths"
import { type Area, areaAt, inOrder, type Link, type Place } from "@eval-guard/sandbox-launcher/HostPaths"
import { dirname } from "node:path"

export const PRIVATE_HOME = "/home/sandbox"
export const PRIVATE_FOLDERS: ReadonlyArray<string> = ["/tmp", "/dev/shm", PRIVATE_HOME]

export interface Mount extends Area {
  readonly isFolder: boolean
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
