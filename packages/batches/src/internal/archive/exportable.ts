/** What keeps runs from being exported. */
import type { Listed } from "@eval-guard/runs/Runs"
import * as Staleness from "@eval-guard/runs/Staleness"
import type { Task } from "@eval-guard/tasks/Task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { createReadStream, existsSync, statSync } from "node:fs"
import { buffer } from "node:stream/consumers"

export class CannotExport extends Schema.TaggedError<CannotExport>()("CannotExport", {
  reason: Schema.String,
}) {
  override get message(): string {
    return `Nothing was exported. ${this.reason}`
  }
}

export const refuseUnsettled = (runs: ReadonlyArray<Listed>, tasks: ReadonlyArray<Task>) =>
  Effect.gen(function* () {
    const [mark, byId] = [
      yield* Staleness.markerWith((task: Task) => Effect.succeed(task)),
      new Map(tasks.map((task) => [task.id, task])),
    ]
    for (const { id, state, result, task: name } of runs) {
      const task = byId.get(name)
      if (state === "running") return yield* new CannotExport({ reason: `The run ${id} is still at work.` })
      if (task && result && result.status !== "error" && (yield* mark(result, task)).stale)
        return yield* new CannotExport({
          reason: `${name} has changed since the run ${id} was graded, so nobody could check that score. \`eval-guard runs regrade ${id}\` grades it by the task as it is now.`,
        })
    }
  })

const GZIP = Buffer.of(0x1f, 0x8b)

/** An export replaces an earlier one, and nothing else. */
export const refuseToReplace = (path: string): Effect.Effect<void, CannotExport> =>
  Effect.tryPromise(async () => {
    if (!existsSync(path)) return true
    const status = statSync(path)
    return (
      status.isFile() && (status.size === 0 || GZIP.equals(await buffer(createReadStream(path, { end: 1 }))))
    )
  }).pipe(
    Effect.orElseSucceed(() => false),
    Effect.flatMap((isFree) =>
      isFree
        ? Effect.void
        : new CannotExport({ reason: `${path} exists, and is no archive. Name another file.` }),
    ),
  )
