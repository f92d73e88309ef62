/** The process of a detached job. It reads its order from stdin and composes its own layers. */
import * as Jobs from "@eval-guard/runs/Jobs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { text } from "node:stream/consumers"
import { layerFrom } from "../GuardRuntime.ts"
import * as Runtime from "../Runtime.ts"

const { id, request, setup } = Schema.decodeSync(Jobs.Order)(await text(process.stdin))

// If a backend or a plugin cannot be loaded here, a minimal `Jobs` records that as the job's failure.
const services = Layer.provide(Runtime.defaults, layerFrom(setup)).pipe(
  Layer.catchAll((error) =>
    Jobs.layer.pipe(
      Layer.provide(Layer.succeed(Jobs.Handler, { perform: () => Effect.fail(error), cleanUp: Effect.void })),
      Layer.provide(layerFrom({ ...setup, backend: "bwrap", settings: {} })),
    ),
  ),
)

const fiber = Effect.flatMap(Jobs.Jobs, (jobs) => jobs.takeUp(id, request)).pipe(
  Effect.provide(services),
  Effect.runFork,
)
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => fiber.unsafeInterruptAsFork(fiber.id()))
fiber.addObserver(() => process.exit())
