/** Limits for a sandbox as a whole. They need a cgroup v2 that was handed over to us. */
import type { Limits } from "@eval-guard/core/Sandbox"
import * as Option from "effect/Option"
import { readFileSync, statSync } from "node:fs"
import { dirname, join } from "node:path"

const textOf = (path: string): string =>
  Option.getOrElse(Option.liftThrowable(() => readFileSync(path, "utf8"))(), () => "")

const offersControllers = (folder: string): boolean =>
  ["memory", "pids"].every((name) =>
    textOf(join(folder, "cgroup.subtree_control")).split(/\s/).includes(name),
  )

/** Finds a cgroup delegated to this user. Root owns them all, so it has to name one in the settings. */
export const findDelegated = (uid: number): string | undefined => {
  const own = /^0::(\/.+)$/m.exec(textOf("/proc/self/cgroup"))?.[1]
  // A cgroup with processes in it can give no controllers to children.
  const parent = own === undefined ? undefined : dirname(join("/sys/fs/cgroup", own))
  return uid !== 0 && parent !== undefined && offersControllers(parent) && statSync(parent).uid === uid
    ? parent
    : undefined
}

export const cgroupOptions = (
  parent: string | undefined,
  { totalMemoryBytes, processes }: Limits,
): ReadonlyArray<string> =>
  parent === undefined || totalMemoryBytes === undefined
    ? []
    : [
        "--cgroup",
        parent,
        ...[
          `memory.max=${Math.ceil(totalMemoryBytes)}`,
          "memory.swap.max=0",
          `pids.max=${processes ?? "max"}`,
        ].flatMap((setting) => ["--set", setting]),
      ]
