import * as Effect from "effect/Effect"
import * as Flags from "../flags.ts"
import { submit } from "../jobs.ts"
import { services } from "../layers.ts"
import { define } from "../subcommand.ts"
import { oneTask } from "../suites.ts"
import * as TaskFlags from "../taskFlags.ts"

export const evaluate = define({
  name: "evaluate",
  inputs: {
    dir: Flags.dir,
    task: Flags.valued("task", "TASK", "The task, where the folder was not installed from here.", Flags.Text),
    seed: TaskFlags.seed,
    full: Flags.full,
    sources: TaskFlags.sources,
    detach: Flags.detach,
    backend: Flags.backend,
    json: Flags.json,
  },
  synopsis: "DIR",
  summary: "Grade a workspace, without changing it.",
  details: "Exits 0 whatever the score, and 1 when there is no score.",
  examples: ["evaluate ~/work/try-1", "evaluate ./from-a-colleague --task neural-cpp --seed 7 --json"],
  run: ({ dir, backend, detach, json, ...request }) =>
    Effect.gen(function* () {
      const task = request.task && (yield* oneTask(request.task, request.sources))
      return yield* submit({ kind: "evaluate", workspace: dir, ...request, task }, { detach, json })
    }).pipe(Effect.provide(services(backend))),
})
