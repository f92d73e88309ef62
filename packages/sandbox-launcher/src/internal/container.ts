/** Finds a container's processes beneath its supervisor. See `native/launcher/container.h`. */
import type { Container } from "@eval-guard/core/Sandbox"
import * as Option from "effect/Option"
import { readFileSync } from "node:fs"

const readChildren = Option.liftThrowable((pid: string) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"),
)

const firstChildOf = (pid: string | undefined): string | undefined =>
  pid && (Option.getOrUndefined(readChildren(pid))?.split(" ")[0] || undefined)

export const containerOf = (supervisor: number): Container | undefined => {
  const holder = firstChildOf(firstChildOf(`${supervisor}`))
  return holder === undefined
    ? undefined
    : { id: holder, hasProcesses: firstChildOf(firstChildOf(holder)) !== undefined }
}
