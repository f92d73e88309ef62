/** Runs the submission's `infer` and `train`. Each call has a folder and a sandbox of its own. */
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import type { Isolation } from "../../Kind.ts"
import { isOwnFile, mayBeMachine } from "../blame.ts"
import type { Project } from "../cmake.ts"
import { failureOf, runTimed } from "../stopwatch.ts"
import type { Labelled } from "./images.ts"
import { say } from "./phrases.ts"

export const [INFER, TRAIN] = ["build/infer", "build/train"]

/** A call gave no answer. The failure is reported, and grading goes on. */
export class CallFailed extends Data.TaggedError("CallFailed")<{
  readonly reason: Phrase
  readonly mayBeMachine?: boolean
}> {}

export const programsOf = (isolation: Isolation, { root }: Project) => {
  const handOut = (files: Readonly<Record<string, Buffer>>) =>
    Effect.gen(function* () {
      const folder = yield* Scratch.inMemory(
        Object.values(files).reduce((bytes, file) => bytes + 2 * file.length, 0),
      )
      yield* Effect.forEach(Object.entries(files), ([name, content]) =>
        Storage.replace(join(folder, name), content),
      )
      return folder
    })

  const call = (
    program: string,
    flags: Readonly<Record<string, string | number>>,
    access: { readonly readOnly: ReadonlyArray<string>; readonly writable: ReadonlyArray<string> },
    watch: Parameters<typeof runTimed>[2],
  ) =>
    Effect.gen(function* () {
      const argv = [
        join(root, program),
        ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]),
      ]
      const env = { NN_THREADS: `${flags["threads"]}` }
      const timed = yield* runTimed(
        isolation,
        { argv, env, cwd: root, ...access, readOnly: [root, ...access.readOnly] },
        watch,
      )
      const failure = failureOf(timed)
      return failure === undefined
        ? timed
        : yield* new CallFailed({
            reason: say.programFailed({ program, failure }),
            mayBeMachine: mayBeMachine(timed.outcome),
          })
    })

  return {
    /** `model` names a folder that the grader made. Without it, the submission's own model is used. */
    infer: (
      { images, labels }: Labelled,
      {
        threads,
        seconds,
        model,
      }: { readonly threads: number; readonly seconds: number; readonly model?: string },
    ) =>
      Effect.gen(function* () {
        const [given, answers] = [yield* handOut({ images }), yield* Scratch.folder]
        const flags = {
          model: model ?? join(root, "model"),
          images: join(given, "images"),
          out: join(answers, "classes"),
          threads,
        }
        // The submission's folder is never granted by name: it could be a link to anywhere.
        const access = { readOnly: model === undefined ? [given] : [given, model], writable: [answers] }
        const timed = yield* call(INFER, flags, access, { inputs: [flags.images], seconds })

        const classes = yield* Effect.mapError(
          Storage.readBytes(flags.out, { maxBytes: labels.length, followLink: false }),
          (error) =>
            new CallFailed({
              reason: say.outputUnusable({ program: INFER, reason: error.because ?? error.reason }),
              mayBeMachine: !isOwnFile(error),
            }),
        )
        if (classes.length < labels.length)
          return yield* new CallFailed({
            reason: say.tooFewClasses({ program: INFER, classes: classes.length, images: labels.length }),
          })
        return {
          ...timed,
          accuracy: (100 * labels.filter((label, i) => classes[i] === label).length) / labels.length,
        }
      }).pipe(Effect.scoped),

    train: (examples: Labelled, { seconds, model }: { readonly seconds: number; readonly model: string }) =>
      Effect.flatMap(handOut({ ...examples }), (given) =>
        call(
          TRAIN,
          {
            images: join(given, "images"),
            labels: join(given, "labels"),
            model,
            threads: availableParallelism(),
            seconds,
          },
          { readOnly: [given], writable: [model] },
          { inputs: [], seconds: 2 * seconds + 10 },
        ),
      ).pipe(Effect.scoped),
  }
}
export type Programs = ReturnType<typeof programsOf>
