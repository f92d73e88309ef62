/** Looks up on the host what the paths of a confinement really are. */
import { isWithin, real } from "@eval-guard/base/Paths"
import type { Confinement } from "@eval-guard/core/Sandbox"
import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs"
import { dirname, join, resolve } from "node:path"

/** The text of /etc/nsswitch.conf. With no source of password hashes, libc does not open /etc/shadow unasked. */
export const NAME_SERVICES = "passwd: files\ngroup: files\nshadow: none\ngshadow: none\nhosts: files dns\n"

export type Access = "writable" | "readOnly" | "hidden"

export interface Link {
  readonly path: string
  readonly target: string
}

export interface Area {
  /** An absolute path with all of its links resolved. */
  readonly path: string
  readonly access: Access
}

/** The deepest area that holds `path`, in a list where parents come before what is beneath them. */
export const areaAt = <A extends Area>(areas: ReadonlyArray<A>, path: string): A | undefined =>
  areas.findLast((area) => isWithin(path, area.path))

/** Keeps the last area given for each path, and sorts parents before what is beneath them. */
export const inOrder = <A extends Area>(areas: ReadonlyArray<A>): ReadonlyArray<A> =>
  [...new Map(areas.map((area) => [area.path, area])).values()].toSorted(
    (a, b) => a.path.length - b.path.length,
  )

export interface Place extends Area {
  readonly isFolder: boolean
  readonly owner: number
  /** The links that lead from the caller's spelling to `path`. */
  readonly links: ReadonlyArray<Link>
}

const linksOnTheWay = (path: string): ReadonlyArray<Link> => {
  if (path === "/") return []
  const parent = real(dirname(path))
  const here = join(parent, path.slice(path.lastIndexOf("/") + 1))
  const earlier = linksOnTheWay(dirname(path))
  if (!lstatSync(here).isSymbolicLink()) return earlier
  const target = readlinkSync(here)
  return [...earlier, { path: here, target }, ...linksOnTheWay(resolve(parent, target))]
}

const locate = (spelling: string, access: Access): ReadonlyArray<Place> => {
  if (!existsSync(spelling)) return []
  try {
    const path = realpathSync.native(spelling)
    const stats = statSync(path)
    const links = path === spelling || access === "hidden" ? [] : linksOnTheWay(spelling)
    return [{ path, access, isFolder: stats.isDirectory(), owner: stats.uid, links }]
  } catch {
    return []
  }
}

/** The read-only paths that `system` does not already stand for. */
const besideSystemFiles = ({ readOnly, system }: Confinement): ReadonlyArray<string> => {
  const shown = new Set([...(system?.paths ?? []), ...(system?.links ?? []).map(({ path }) => path)])
  return readOnly.filter((path) => !shown.has(path))
}

/**
 * Resolves a confinement's paths, other than its system files, with stricter access later. A spelling that
 * passes a link in a writable folder is dropped: the sandbox could have aimed that link.
 */
export const placesOf = (confinement: Confinement): ReadonlyArray<Place> => {
  const paths = { ...confinement, readOnly: besideSystemFiles(confinement) }
  const places = (["writable", "readOnly", "hidden"] as const).flatMap((access) =>
    paths[access].flatMap((spelling) => locate(spelling, access)),
  )
  const writable = places.filter((place) => place.access === "writable")
  const isTrusted = (link: Link): boolean => !writable.some((place) => isWithin(link.path, place.path))
  return places.filter((place) => place.links.every(isTrusted))
}
