/** The dialogue with `oracle.py`, which runs PyTorch in a sandbox of its own. */
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as fs from "node:fs/promises"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { CannotGrade, type Grading } from "../../Kind.ts"
import { say as common } from "../phrases.ts"
import { SCRIPTS } from "../scripts.ts"
import { say } from "./phrases.ts"

export const THREADS = { NN_THREADS: `${availableParallelism()}` }

const Operation = Schema.Struct({
  name: Schema.String,
  subcommand: Schema.String,
  threshold: Schema.Number,
  cases: Schema.Int,
})
export type Operation = typeof Operation.Type

const Greeting = Schema.Struct({ version: Schema.String, operations: Schema.NonEmptyArray(Operation) })

const Prepared = Schema.Struct({
  arguments: Schema.Array(Schema.String),
  inputs: Schema.Array(Schema.String),
  flops: Schema.Number,
})

const Judged = Schema.Union(
  /** An output of the wrong size. `bytes` is null for one that is no readable file. */
  Schema.Struct({ output: Schema.String, bytes: Schema.NullOr(Schema.Int), expected: Schema.Int }),
  Schema.Struct({
    /** The error of each output, or null for an output that is not finite. */
    errors: Schema.Record({ key: Schema.String, value: Schema.NullOr(Schema.Number) }),
    pytorchMillis: Schema.NullOr(Schema.Number),
  }),
)

/** Starts the oracle. `folder` must have empty `in/`, `out/` and `pytorch/` before each `prepare`. */
export const startOracle = (
  { task, materials: { pytorch }, scratch, isolation }: Grading<unknown>,
  folder: string,
) =>
  Effect.gen(function* () {
    if (pytorch === undefined)
      return yield* new CannotGrade({ reason: common.needsTable({ tables: "[pytorch]" }) })
    const code = join(scratch, "oracle")
    yield* TaskFiles.copy(task, "tests", code)
    yield* Storage.attempt("write", code, () =>
      fs.copyFile(join(SCRIPTS, "oracle.py"), join(code, "oracle.py")),
    )

    const python = yield* isolation.spawn({
      argv: [pytorch.executable, "-S", "-B", join(code, "oracle.py")],
      cwd: code,
      readOnly: [code, ...pytorch.prefixes, ...pytorch.importPath],
      writable: [folder],
      env: { ...THREADS, PYTHONPATH: pytorch.importPath.join(":") },
    })
    const complaints = yield* Effect.forkScoped(Process.capture(python.stderr, 8192))
    const lines = yield* Mailbox.fromStream(python.stdout.pipe(Stream.decodeText(), Stream.splitLines))

    const failure = Effect.gen(function* () {
      yield* python.kill("SIGKILL")
      const { text } = yield* Fiber.join(complaints)
      return yield* new CannotGrade({ reason: say.noAnswer({ version: pytorch.version }), output: text })
    })
    const hear = <A, I>(reply: Schema.Schema<A, I>): Effect.Effect<A, CannotGrade> =>
      lines.take.pipe(
        Effect.flatMap(Schema.decodeUnknown(Schema.parseJson(reply))),
        Effect.timeout(Duration.seconds(task.verifier.timeoutSeconds)),
        Effect.orElse(() => failure),
      )
    const ask = <A, I>(request: object, reply: Schema.Schema<A, I>): Effect.Effect<A, CannotGrade> =>
      Effect.zipRight(python.write(`${JSON.stringify({ ...request, folder })}\n`), hear(reply))

    return {
      ...(yield* hear(Greeting)),
      prepare: (request: { readonly operation: string; readonly case: number; readonly seed: number }) =>
        ask(request, Prepared),
      /** Judges the outputs of the case that was last prepared. */
      judge: ask({}, Judged),
    }
  })
