/** Paths as people type them, and as the kernel sees them. */
import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join, resolve } from "node:path"

/** Expands a leading `~` and drops a trailing slash. */
export const absolute = (path: string): string =>
  resolve(path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path)

/** Resolves the links in as much of an absolute path as exists. */
export const real = (path: string): string => {
  if (!isAbsolute(path)) return real(`${process.cwd()}/${path}`)
  // Checking for existence first is several times as fast as catching an exception.
  for (let known = path; known !== dirname(known); known = dirname(known)) {
    try {
      if (existsSync(known)) return resolve(realpathSync.native(known), `.${path.slice(known.length)}`)
    } catch {
      // The path was removed after the check.
    }
  }
  return resolve(path)
}

/** Whether `path` is `folder` or lies beneath it, by spelling alone. */
export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`)

export const isExecutable = (path: string): boolean => {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** Finds a program. Relative entries of the search path are skipped, since an agent may write there. */
export const which = (program: string, searchPath: string): string | undefined =>
  searchPath
    .split(":")
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, program))
    .find(isExecutable)
