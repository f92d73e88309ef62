/** Keeps a passed self-test in the cache, for an hour at most, and only while all that it depended on stays the same. */
import { Locations, ownPackage } from "@eval-guard/base/Locations"
import { which } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import type { Memory } from "@eval-guard/core/SelfTest"
import type { Values } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { hash } from "node:crypto"
import { readFileSync, readlinkSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const HOUR_MILLIS = 3_600_000

const KERNEL = [
  "sys/kernel/random/boot_id",
  "sys/user/max_user_namespaces",
  "sys/kernel/unprivileged_userns_clone",
  "sys/kernel/apparmor_restrict_unprivileged_userns",
  "sys/kernel/yama/ptrace_scope",
  "self/attr/current",
]

const read = Option.liftThrowable((path: string) => readFileSync(path, "latin1"))
const namespaceOf = Option.liftThrowable((name: string) => readlinkSync(`/proc/self/ns/${name}`))
const stampOf = Option.liftThrowable((path: string) => {
  const { ino, ctimeMs } = statSync(path)
  return [ino, ctimeMs]
})

const circumstances = (settings: Values, state: string): string =>
  JSON.stringify([
    [Math.floor(Date.now() / HOUR_MILLIS), settings, state, process.env["PATH"]],
    KERNEL.map((path) => read(`/proc/${path}`)),
    ["user", "mnt", "pid", "net"].map(namespaceOf),
    Option.map(read("/proc/self/status"), (text) => text.match(/^(Uid|Gid|Cap|NoNewPrivs|Seccomp).*/gm)),
    [
      fileURLToPath(import.meta.url),
      join(ownPackage.root, "native", "build", process.arch, "launcher"),
      which("bwrap", process.env["PATH"] ?? "") ?? "",
    ].map(stampOf),
  ])

export const memoryOf = (backend: string, settings: Values): Effect.Effect<Memory> =>
  Effect.map(Locations, ({ state, cache }) => {
    const [file, key] = [
      join(cache, "code", `self-test-${backend}`),
      hash("sha256", circumstances(settings, state)),
    ]
    return {
      recalls: Effect.sync(() => Option.contains(read(file), key)),
      keep: Effect.ignore(Storage.show(file, key)),
    }
  })
