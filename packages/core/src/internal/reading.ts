/** Reads the host's files where one that is absent, or closed to us, is as good as an empty one. */
import * as Option from "effect/Option"
import { existsSync, lstatSync, readdirSync, readFileSync, type Stats } from "node:fs"

/** Most paths are absent, and checking first is several times as fast as catching an exception. */
const reading =
  <A>(read: (path: string) => A, otherwise: A) =>
  (path: string): A =>
    existsSync(path) ? Option.getOrElse(Option.liftThrowable(read)(path), () => otherwise) : otherwise

export const namesIn = reading<ReadonlyArray<string>>((folder) => readdirSync(folder), [])
export const textOf = reading((file) => readFileSync(file, "utf8"), "")
export const bytesOf = reading<Buffer>((file) => readFileSync(file), Buffer.alloc(0))

export const statusOf = (path: string): Stats | undefined => {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** Whether every user may read it, and enter it if it is a folder. */
export const isPublic = (status: Stats): boolean => {
  const needed = status.isDirectory() ? 0o005 : 0o004
  return (status.mode & needed) === needed
}
