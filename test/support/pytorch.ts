import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Materials from "@eval-guard/tasks/Materials"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { repository } from "./files.ts"
import { everything } from "./layers.ts"

const kept = join(repository, ".tools", "pytorch")

/** A Python with the real PyTorch. The product installs it on first use, into a cache that outlives the tests. */
export const pythonWithPyTorch = () =>
  Effect.flatMap(Catalog, ({ find }) => find("neural-fp32")).pipe(
    Effect.flatMap((task) => Materials.obtainForGrading(task)),
    Effect.map(({ pytorch }) => join(pytorch.prefixes[0], "bin", "python3")),
    Effect.scoped,
    Effect.provide(everything({ state: join(kept, "state"), cache: join(kept, "cache") })),
    Effect.runPromise,
  )
