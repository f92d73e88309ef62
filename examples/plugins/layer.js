// A layer: the usual evaluator, which also appends each result to results.jsonl in the state folder.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Evaluator, orDefault } from "eval-guard/Evaluator"
import { Locations } from "eval-guard/Locations"
import { appendFile } from "node:fs/promises"
import { join } from "node:path"

const logging = Layer.effect(
  Evaluator,
  Effect.map(Effect.all([Evaluator, Locations]), ([inner, { state }]) => ({
    ...inner,
    evaluate: (request) =>
      Effect.tap(inner.evaluate(request), (result) =>
        Effect.promise(() => appendFile(join(state, "results.jsonl"), `${JSON.stringify(result)}\n`)),
      ),
  })),
)

/** @type {import("eval-guard/Plugins").Plugin} */
export default { layers: [Layer.provide(logging, orDefault)] }
