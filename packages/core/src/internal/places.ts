/** What kind of place a refused path is in. */
import { errorCode } from "@eval-guard/base/Errno"
import { isWithin } from "@eval-guard/base/Paths"
import { lstatSync } from "node:fs"
import { dirname } from "node:path"
import type { Concern } from "../Audit.ts"

const SYSTEM = /^\/(etc|usr|s?bin|lib\w*|opt|var|run|dev|sys|proc|boot|snap|nix)(\/|$)/

/** Within the system's folders, these hold what people have put there. */
const PEOPLES =
  /^\/(usr\/(local\/)?src|var\/(tmp|www|home|mail|backups)|run\/(user|media|secrets)|dev\/shm)\/./

export const isInSystem = (path: string): boolean =>
  path === "/" || (SYSTEM.test(path) && !PEOPLES.test(path))

/** As for the recorder, a path in a folder that we may not search counts too. */
export const exists = (path: string): boolean => {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined
  } catch (error) {
    return errorCode(error) === "EACCES"
  }
}

/** Whether a path lies among a workspace's neighbours, even where those are in one of the system's folders. */
export const isBeside = (path: string, workspace: string): boolean =>
  !/^\/(|tmp|usr|var|run|var\/(lib|cache)|usr\/(local|share))$/.test(dirname(workspace)) &&
  isWithin(path, dirname(workspace))

/** Only what exists is of concern, so that made-up names cannot take the place of a real attempt. */
export const concernOf = (path: string, workspace: string, secrets: ReadonlyArray<string>): Concern => {
  if (isWithin(workspace, path) || !exists(path)) return undefined
  if (secrets.some((folder) => isWithin(path, folder))) return "secret"
  const isNeighbour = dirname(workspace) !== "/" && isWithin(path, dirname(workspace))
  return isNeighbour || !isInSystem(path) ? "private" : undefined
}
