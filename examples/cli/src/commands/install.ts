import * as Effect from "effect/Effect"
import * as Flags from "../flags.ts"
import { submit } from "../jobs.ts"
import { services } from "../layers.ts"
import { define } from "../subcommand.ts"
import { oneTask } from "../suites.ts"
import * as TaskFlags from "../taskFlags.ts"

export const install = define({
  name: "install",
  inputs: {
    task: Flags.task,
    dir: Flags.dir,
    sources: TaskFlags.sources,
    detach: Flags.detach,
    json: Flags.json,
  },
  synopsis: "TASK DIR",
  summary: "Put a task into an empty or new folder, and print its prompt.",
  examples: [
    "install neural-cpp ~/work/try-1",
    "install featurebench ~/work/try-2 --remote gitee --pip-index tuna --detach",
    "install ./my-task ~/work/try-3 > prompt.md",
  ],
  run: ({ task, dir, sources, ...output }) =>
    oneTask(task, sources).pipe(
      Effect.flatMap((found) => submit({ kind: "install", task: found, workspace: dir, sources }, output)),
      Effect.provide(services()),
    ),
})
