/** Keeps an agent from filling the disk, and tells when something else has. */
import * as Disk from "@eval-guard/base/Disk"
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import { Broken, CannotGrade } from "@eval-guard/evaluators/Kind"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { randomBytes } from "node:crypto"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { say } from "./phrases.ts"
import type { Worked } from "./turn.ts"

const MEBIBYTE = 1024 * 1024
const POLL_MILLIS = 50
/** Space that others free hides a workspace's growth, so it is also measured after this many polls. */
const POLLS_PER_MEASUREMENT = 200
/** The work must fit three times: as it is, as a snapshot, and as the copy that is graded. */
const SHARE_OF_FREE_SPACE = 1 / 4

export interface Allowance {
  readonly megabytes: number
  /** Succeeds when the workspace has outgrown its limit. */
  readonly exceeded: Effect.Effect<void>
}

/**
 * `du` counts what a scan cannot see, such as space that is allocated past a file's end. It prints a total even if some
 * files vanish meanwhile, and says whether it could see all.
 */
const measure = (workspace: string) =>
  Effect.map(
    runOnHost({ argv: ["du", "-sk", workspace], env: { ...process.env, LC_ALL: "C" }, quiet: true }),
    ({ lines }) => ({
      bytes: 1024 * (Number.parseInt(lines.findLast((line) => /^\d+\t/.test(line)) ?? "") || 0),
      isWhole: !lines.some((line) => line.endsWith("Permission denied")),
    }),
  )

/** Asking for the free space is cheap, so the workspace is measured only when that has shrunk by enough. */
const outgrowing = (
  workspace: string,
  limit: number,
  start: { readonly bytes: number; readonly free: number },
) => {
  let [last, polls] = [start, 0]
  const hasOutgrown = Effect.gen(function* () {
    const free = yield* Disk.freeBytes(workspace)
    if (last.bytes + (last.free - free) < limit && ++polls % POLLS_PER_MEASUREMENT !== 0) return false
    const { bytes, isWhole } = yield* measure(workspace)
    // All that the disk has lost may lie in a folder that the agent made unreadable.
    last = { free, bytes: isWhole ? bytes : Math.max(bytes, start.bytes + (start.free - free)) }
    return last.bytes >= limit
  })
  const pause = Effect.promise(() => setTimeout(POLL_MILLIS))
  return {
    hasOutgrown,
    exceeded: Effect.asVoid(Effect.repeat(Effect.zipRight(pause, hasOutgrown), { until: Boolean })),
  }
}

export const watchingDisk = <E, R>(
  {
    runFolder,
    workspace,
    megabytes: asked,
    reserveBytes,
  }: {
    readonly runFolder: string
    readonly workspace: string
    readonly megabytes: number
    readonly reserveBytes: number
  },
  work: (allowance: Allowance) => Effect.Effect<Worked, E, R>,
): Effect.Effect<Worked, E, R> =>
  Effect.gen(function* () {
    // This holds back room for the run's record, so that a full disk earns the agent no other go.
    const reserve = join(runFolder, "reserve")
    yield* Effect.acquireRelease(Effect.ignore(Storage.replace(reserve, randomBytes(reserveBytes))), () =>
      Effect.ignore(Storage.remove(reserve)),
    )
    const start = { bytes: (yield* measure(workspace)).bytes, free: yield* Disk.freeBytes(workspace) }
    const megabytes = Math.min(
      asked,
      Math.ceil((start.bytes + 1 + start.free * SHARE_OF_FREE_SPACE) / MEBIBYTE),
    )
    if (megabytes < Math.min(asked, 1024)) yield* Progress.step(say.diskIsShort({ megabytes }))

    const { hasOutgrown, exceeded } = outgrowing(workspace, megabytes * MEBIBYTE, start)
    let wasStopped = false
    const worked = yield* work({ megabytes, exceeded: Effect.map(exceeded, () => void (wasStopped = true)) })
    if (wasStopped || (yield* hasOutgrown)) {
      const time = new Date(yield* Clock.currentTimeMillis).toISOString()
      // What failed once the agent had taken that much is its own doing.
      return {
        ...worked,
        fault: worked.work.breached
          ? worked.fault
          : worked.unstored === undefined
            ? undefined
            : new Broken({ reason: worked.unstored }),
        timeline: [...worked.timeline, { time, type: "limit", name: "workspace" }],
      } satisfies Worked
    }
    const isFull = yield* Disk.isFull(workspace)
    return isFull ? { ...worked, fault: new CannotGrade({ reason: say.diskFilledByOthers }) } : worked
  }).pipe(Effect.scoped)
