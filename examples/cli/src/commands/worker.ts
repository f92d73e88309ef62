import * as Effect from "effect/Effect"
import * as Plan from "eval-guard/Plan"
import { UsageError } from "../failure.ts"
import * as Flags from "../flags.ts"
import { services } from "../layers.ts"
import * as QueueFlags from "../queueFlags.ts"
import { define } from "../subcommand.ts"
import { HARNESSES } from "../workers.ts"

export const worker = define({
  name: "worker",
  inputs: {
    queue: QueueFlags.queue,
    config: Flags.valued(
      "config",
      "FILE",
      "The harnesses and the agents with a gateway that it may run, in the form of a plan.",
      Flags.Text,
    ),
    concurrency: QueueFlags.concurrency,
    backend: Flags.backend,
  },
  synopsis: "--queue URL",
  summary: "Run the attempts that batches put on a queue, until it is stopped.",
  details: "Without --config it runs only agents that reach nothing outside the sandbox.",
  examples: ["worker --queue redis://queue.lab:6379 --config plan.toml --concurrency 4"],
  run: ({ queue, config, concurrency, backend }) =>
    Effect.gen(function* () {
      if (queue === undefined)
        return yield* new UsageError({
          message: "Name the queue, as in: worker --queue redis://localhost:6379",
        })
      const own =
        config === undefined ? Plan.DEFAULT_WORKER_CONFIG : yield* Plan.readWorkerConfig(config, HARNESSES)
      const QueueWorker = yield* Effect.promise(() => import("eval-guard/QueueWorker"))
      return yield* QueueWorker.serve(queue, {
        ...own,
        concurrency: concurrency ?? own.concurrency,
      })
    }).pipe(Effect.provide(services(backend))),
})
