/** Checks that the scores of an export follow from its submissions. It cannot show who wrote those. */
import { Locations } from "@eval-guard/base/Locations"
import * as Paths from "@eval-guard/base/Paths"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { SelfTest } from "@eval-guard/core/SelfTest"
import type { Sources } from "@eval-guard/core/Sources"
import type { Evaluator } from "@eval-guard/evaluators/Evaluator"
import type { Run } from "@eval-guard/runs/Run"
import * as Runs from "@eval-guard/runs/Runs"
import type { Catalog } from "@eval-guard/tasks/Catalog"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import type { BatchSummary } from "./BatchSummary.ts"
import { checkBatch } from "./internal/archive/checkBatch.ts"
import { type Checked, checkRun } from "./internal/archive/checkRun.ts"
import {
  hashesOfRun,
  MANIFEST,
  type Manifest,
  manifestFile,
  SUMMARY,
  summaryOf,
} from "./internal/archive/manifest.ts"
import { openTasks, type Options as TaskOptions } from "./internal/archive/tasks.ts"
import { unpack } from "./internal/archive/unpack.ts"

export type { Checked }

export interface Options extends TaskOptions {
  readonly sources?: Sources | undefined
  /** How many gradings run at a time. The default is the number of processors. */
  readonly concurrency?: number | undefined
}

export interface Verification {
  readonly passed: boolean
  /** As `Export` gave it. */
  readonly digest: string
  readonly runs: ReadonlyArray<Checked>
  /** What differs in the tasks, in the summary, and in the files of runs. */
  readonly differences: ReadonlyArray<string>
  /** A batch's summary, as worked out from the runs. */
  readonly summary?: BatchSummary
}

const mayBeLink = (path: string): boolean => /^(runs\/[^/]+\/submission|tasks\/[^/]+)\/./s.test(path)

const readRuns = (root: string, manifest: Manifest) =>
  Effect.gen(function* () {
    const store = yield* Runs.Runs
    const [changed, runs] = yield* Effect.partition(manifest.runs, ({ id, hashes }) =>
      Effect.gen(function* () {
        const [record, submission] = yield* hashesOfRun(id, store.folder(id))
        if (submission !== hashes[1]) return yield* Effect.fail({ message: "Its submission has changed." })
        if (record !== hashes[0]) return yield* Effect.fail({ message: "Its record has changed." })
        const run: Run = yield* store.get(id)
        return run.id === id ? run : yield* Effect.fail({ message: "It has another run's record." })
      }).pipe(Effect.mapError(({ message }) => `The run ${id} is not as it was exported. ${message}`)),
    )
    return { runs, differences: changed }
  }).pipe(Effect.provide(Runs.layer), Effect.provideService(Locations, { state: root, cache: root }))

/** Stores nothing. Only the user's own settings choose plugins, interpreters and the sandbox. */
export const verify = (
  file: string,
  { sources, concurrency = availableParallelism(), ...options }: Options = {},
): Effect.Effect<Verification, SandboxUnavailable | Storage.StorageError, Catalog | Evaluator | SelfTest> =>
  Effect.gen(function* () {
    const [root, path] = [yield* Scratch.folder, Paths.absolute(file)]
    yield* Progress.step("Checking the hashes")
    const paths = yield* unpack(path, root, mayBeLink)
    const manifest = Option.getOrUndefined(yield* manifestFile.read(join(root, MANIFEST)))
    if (manifest === undefined || manifest.runs.length === 0)
      return yield* Storage.StorageError.of(
        "verify",
        path,
        new Error(`it is no export, since no ${MANIFEST} lists its runs`),
      )
    const [{ runs, ...files }, { taskOf, covers, ...tasks }] = [
      yield* readRuns(root, manifest),
      yield* openTasks(root, manifest, options),
    ]
    const digest = yield* Tree.hashFile(join(root, MANIFEST))
    const hashed = new Set([
      MANIFEST,
      ...(manifest.batch ? [SUMMARY] : []),
      ...manifest.runs.map(({ id }) => `runs/${id}`),
    ])
    const stray = paths.find((each) => !hashed.has(each.split("/", 2).join("/")) && !covers(each))
    const changed = [...files.differences, ...tasks.differences]
    if (changed.length === 0 && stray !== undefined) changed.push(`${stray} was not exported.`)
    if (changed.length > 0) return { passed: false, digest, runs: [], differences: changed }

    const summary = manifest.batch && summaryOf(manifest.batch, runs)
    const differences =
      manifest.batch && summary ? yield* checkBatch(root, manifest.batch, runs, summary) : []
    yield* (yield* SelfTest).passed
    let finished = 0
    const checked = yield* Effect.forEach(
      runs,
      (run) =>
        checkRun(run, { submission: join(root, "runs", run.id, "submission"), taskOf, sources }).pipe(
          Effect.provideService(Progress.Progress, () => Effect.void),
          Effect.tap(({ detail }) => Progress.step(`${++finished}/${runs.length} ${run.task}: ${detail}`)),
        ),
      { concurrency },
    )
    const passed =
      differences.length === 0 &&
      checked.every(({ outcome }) => outcome === "same" || outcome === "notGradedAgain")
    return { passed, digest, runs: checked, differences, ...(summary && { summary }) }
  }).pipe(Effect.scoped)
