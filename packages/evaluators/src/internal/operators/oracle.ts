/** The dialogue with `oracle.py`, which runs PyTorch in a sandbox of its own. */
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Process from "@eval-guard/core/Process"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as fs from "node:fs/promises"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { CannotGrade, type Grading, NoVerdict } from "../../Kind.ts"
import * as AwakeTime from "../awakeTime.ts"
import { say as common } from "../phrases.ts"
import { SCRIPTS } from "../scripts.ts"
import { say } from "./phrases.ts"

export const THREADS = { NN_THREADS: `${availableParallelism()}` }

const ROOM_BYTES = 1024 ** 3

/** Were freed memory given back to the kernel, PyTorch's times would be mostly page faults, and far less steady. */
const KEEP_MEMORY = { MALLOC_MMAP_MAX_: "0", MALLOC_TRIM_THRESHOLD_: `${ROOM_BYTES}` }

/** Threads that spun while they waited would count as other work, and would cripple PyTorch beside a busy core. */
const SLEEP_WHEN_IDLE = { OMP_WAIT_POLICY: "PASSIVE" }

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
  }),
)
export type Judged = typeof Judged.Type

const Times = Schema.Struct({ fileMillis: Schema.Number, memoryMillis: Schema.Number })

const Shared = Schema.Struct({ arguments: Schema.Array(Schema.String), outputs: Schema.Array(Schema.String) })

/** Starts the oracle. Its `folder` must have empty `in/`, `out/`, `pytorch/` and `shared/` before each `prepare`. */
export const startOracle = ({ task, materials: { pytorch }, scratch, isolation }: Grading<unknown>) =>
  Effect.gen(function* () {
    if (pytorch === undefined)
      return yield* new CannotGrade({ reason: common.needsTable({ tables: "[pytorch]" }) })
    yield* Progress.step(say.startingPyTorch)
    const [code, folder] = [join(scratch, "oracle"), yield* Scratch.inMemory(ROOM_BYTES)]
    yield* TaskFiles.copy(task, "tests", code)
    for (const name of ["oracle.py", "classifier.py"])
      yield* Storage.attempt("write", code, () => fs.copyFile(join(SCRIPTS, name), join(code, name)))

    const python = yield* isolation.spawn({
      argv: [pytorch.executable, "-S", "-B", join(code, "oracle.py")],
      cwd: code,
      readOnly: [code, ...pytorch.prefixes, ...pytorch.importPath],
      writable: [folder],
      env: { ...THREADS, ...KEEP_MEMORY, ...SLEEP_WHEN_IDLE, PYTHONPATH: pytorch.importPath.join(":") },
    })
    const complaints = yield* Effect.forkScoped(Process.capture(python.stderr, 8192))
    const lines = yield* Mailbox.fromStream(python.stdout.pipe(Stream.decodeText(), Stream.splitLines))

    // The submission can fill the memory or the folder that the oracle needs, so a control judges its failure.
    const failure = Effect.gen(function* () {
      yield* python.kill("SIGKILL")
      const { text } = yield* Fiber.join(complaints)
      return yield* new NoVerdict({ reason: say.noAnswer({ version: pytorch.version }), output: text })
    })
    const hear = <A, I>(reply: Schema.Schema<A, I>): Effect.Effect<A, NoVerdict> =>
      lines.take.pipe(
        Effect.flatMap(Schema.decodeUnknown(Schema.parseJson(reply))),
        AwakeTime.within(task.verifier.timeoutSeconds, () => undefined),
        Effect.orElse(() => failure),
      )
    const ask = <A, I>(request: object, reply: Schema.Schema<A, I>): Effect.Effect<A, NoVerdict> =>
      Effect.zipRight(python.write(`${JSON.stringify({ ...request, folder })}\n`), hear(reply))

    return {
      ...(yield* hear(Greeting)),
      folder,
      prepare: (request: { readonly operation: string; readonly case: number; readonly seed: number }) =>
        ask({ ask: "prepare", ...request }, Prepared),
      /** Judges the outputs that lie in a part of the folder, by the case that was last prepared. */
      judge: (part: "out" | "shared/out") => ask({ ask: "judge", part }, Judged),
      /** Times PyTorch on that case. */
      time: ask({ ask: "time" }, Times),
      /** Fills `shared/` with blank files for that case. */
      share: ask({ ask: "share" }, Shared),
      /** Gives the milliseconds that the baseline of `classifier.py` takes. */
      classify: (images: number, threads: number) => ask({ ask: "classify", images, threads }, Schema.Number),
    }
  })

export type Oracle = Effect.Effect.Success<ReturnType<typeof startOracle>>
