/** What a disk that fills up during the work means for the run. */
import * as Disk from "@eval-guard/base/Disk"
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Storage from "@eval-guard/base/Storage"
import { CannotGrade } from "@eval-guard/evaluators/Kind"
import * as Effect from "effect/Effect"
import { randomBytes } from "node:crypto"
import { join } from "node:path"
import { say } from "./phrases.ts"
import type { Worked } from "./work.ts"

const RESERVE_BYTES = 256 * 1024

/** `du` counts what a scan cannot see, such as space that is allocated past a file's end. */
const bytesTakenBy = (workspace: string): Effect.Effect<number> =>
  Effect.map(runOnHost({ argv: ["du", "-sk", workspace], env: process.env, quiet: true }), ({ succeeded, lines }) =>
    succeeded ? 1024 * Number.parseInt(lines.at(-1) ?? "") : Infinity,
  )

/**
 * Holds back room for the run's record, so that an agent cannot earn another go by filling the disk. If something else
 * has filled it, the agent could not write, and the work has a fault.
 */
export const watchingDisk = <E, R>(
  runFolder: string,
  workspace: string,
  work: Effect.Effect<Worked, E, R>,
): Effect.Effect<Worked, E, R> =>
  Effect.gen(function* () {
    const reserve = join(runFolder, "reserve")
    yield* Effect.acquireRelease(Effect.ignore(Storage.replace(reserve, randomBytes(RESERVE_BYTES))), () =>
      Effect.ignore(Storage.remove(reserve)),
    )
    const freeBefore = yield* Disk.freeBytes(workspace)
    const worked = yield* work
    const byOthers = (yield* Disk.isFull(workspace)) && (yield* bytesTakenBy(workspace)) < freeBefore / 2
    return byOthers ? { ...worked, fault: new CannotGrade({ reason: say.diskFilledByOthers }) } : worked
  }).pipe(Effect.scoped)
