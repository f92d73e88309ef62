/** Finds the host's ids that can stand for an image's further users and groups. */
import type { Host } from "@eval-guard/sandbox-launcher/Launcher"
import * as Option from "effect/Option"
import { existsSync, readFileSync } from "node:fs"

const NEEDED = 65_535
/** Root needs no entry in /etc/subuid, and takes ids far above those that are given out there. */
const FIRST_FOR_ROOT = 1_900_000_000

const read = Option.liftThrowable((file: string) => readFileSync(file, "utf8"))

const rowsOf = (file: string): ReadonlyArray<ReadonlyArray<string>> =>
  Option.getOrElse(read(file), () => "")
    .split("\n")
    .map((line) => line.trim().split(/:|\s+/))

/** In a container, the host itself may have only a few ids. */
const exists = (kind: string, first: number): boolean =>
  rowsOf(`/proc/self/${kind}_map`).some(
    ([from, , count]) => Number(from) <= first && first + NEEDED <= Number(from) + Number(count),
  )

const firstOf = (kind: "uid" | "gid", { name, uid }: Host["user"]): number | undefined => {
  if (uid === 0) return exists(kind, FIRST_FOR_ROOT) ? FIRST_FOR_ROOT : undefined
  const row = rowsOf(`/etc/sub${kind}`).find(
    ([owner, first, count]) =>
      [name, `${uid}`].includes(owner ?? "") && Number(count) >= NEEDED && exists(kind, Number(first)),
  )
  return row !== undefined && existsSync(`/usr/bin/new${kind}map`) ? Number(row[1]) : undefined
}

/** Gives them as the launcher's `--ids` takes them. */
export const subordinateIds = (user: Host["user"]): string | undefined => {
  const [uid, gid] = [firstOf("uid", user), firstOf("gid", user)]
  return uid === undefined || gid === undefined ? undefined : `${uid}:${gid}`
}
