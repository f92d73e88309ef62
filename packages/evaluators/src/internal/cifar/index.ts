/** The `cifar` kind: the `operators` kind, and a classifier that the agent has trained with them. */
import type { Text } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import { median, spread } from "@eval-guard/base/Statistics"
import { DATASET_FILES } from "@eval-guard/tasks/Materials"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { availableParallelism } from "node:os"
import { CannotGrade, type Definition, percentage, speed } from "../../Kind.ts"
import { doubt, leaveToControl } from "../blame.ts"
import * as CMake from "../cmake.ts"
import * as Calls from "../operators/calls.ts"
import { gradeOperators, operators } from "../operators/index.ts"
import { type Oracle, startOracle } from "../operators/oracle.ts"
import { say as common } from "../phrases.ts"
import * as Load from "../speed/load.ts"
import * as Speed from "../speed/ratio.ts"
import * as Images from "./images.ts"
import { say } from "./phrases.ts"
import { type CallFailed, INFER, type Programs, programsOf, TRAIN } from "./programs.ts"
import { BUDGET_SECONDS_PER_IMAGE, type Inference, Score, summarize, type TrainingCheck } from "./score.ts"

const Options = Schema.Struct({
  ...Calls.Options.fields,
  inference_rounds: Schema.Int.pipe(Schema.positive()),
  inference_timeout_sec: Schema.Positive,
  training_check_sec: Schema.Positive,
  /** The least accuracy that counts as passing. */
  min_accuracy: Schema.Number.pipe(Schema.between(0, 100)),
})
type Options = typeof Options.Type

const CHECK = { training: 5000, heldOut: 1000, minAccuracy: 20 }
const PAUSE_MILLIS = 100

const NO_FIGURES = {
  accuracy: null,
  fps: null,
  meanSecondsPerImage: null,
  spreadPercent: null,
  startupMs: null,
  busyCpus: null,
  ...Speed.NONE,
}

const doubtsOf = ({ reason, mayBeMachine }: CallFailed): ReadonlyArray<Text> =>
  mayBeMachine === true ? [common.sentence({ words: reason })] : []

const measure = (
  { infer }: Programs,
  oracle: Oracle,
  test: Images.Labelled,
  threads: number,
  options: Options,
) =>
  Effect.gen(function* () {
    yield* Progress.step(say.classifying({ count: test.labels.length, threads }))
    const round = Effect.gen(function* () {
      const otherCpus = yield* Load.otherCpus(PAUSE_MILLIS)
      // More threads than there are CPUs would slow PyTorch, and so flatter the submission.
      const baselineMillis = yield* oracle.classify(
        test.labels.length,
        Math.min(threads, availableParallelism()),
      )
      const images = Images.pick(test, Images.shuffled(test.labels.length))
      const timed = yield* infer(images, { threads, seconds: options.inference_timeout_sec })
      return { ...timed, baselineMillis, otherCpus }
    })
    const rounds = yield* Effect.replicateEffect(round, options.inference_rounds)
    const millis = rounds.map((one) => one.millis)
    const startups = rounds.flatMap(({ startupMillis }) => startupMillis ?? [])
    const figures = {
      executable: true,
      // The worst round counts, so that a fast, careless round cannot lend its speed to a slow, careful one.
      accuracy: Math.min(...rounds.map(({ accuracy }) => accuracy)),
      fps: (1000 * test.labels.length) / median(millis),
      meanSecondsPerImage: median(millis) / 1000 / test.labels.length,
      spreadPercent: spread(millis),
      startupMs: startups.length === 0 ? null : median(startups),
      busyCpus: median(rounds.map(({ outcome }) => outcome.cpuMillis / outcome.wallMillis)),
      ...Speed.of(rounds),
      error: null,
    }
    return { figures, rounds, doubts: [] }
  }).pipe(
    Effect.catchTag("CallFailed", (failure) =>
      Effect.succeed({
        figures: { executable: false, ...NO_FIGURES, error: failure.reason },
        rounds: [],
        doubts: doubtsOf(failure),
      }),
    ),
    Effect.map(({ figures, ...rest }) => {
      const inference: Inference = { ...figures, threads, images: test.labels.length }
      return { inference, ...rest }
    }),
  )

/** With every class renamed, a model that `train` did not make from these very labels gets nothing right. */
const checkTraining = ({ train, infer }: Programs, examples: Images.Labelled, options: Options) =>
  Effect.gen(function* () {
    yield* Progress.step(say.training)
    const cycle = Images.shuffled(Images.CLASSES)
    const labels = Buffer.from(
      examples.labels.map((label) => cycle[(cycle.indexOf(label) + 1) % Images.CLASSES] ?? 0),
    )
    const chosen = Images.shuffled(labels.length).slice(0, CHECK.training + CHECK.heldOut)
    const cut = Math.round((chosen.length * CHECK.training) / (CHECK.training + CHECK.heldOut))
    const part = (start: number, end?: number) =>
      Images.pick({ ...examples, labels }, chosen.slice(start, end))

    const model = yield* Scratch.folder
    yield* train(part(0, cut), { model, seconds: options.training_check_sec })
    const { accuracy } = yield* infer(part(cut), {
      model,
      threads: availableParallelism(),
      seconds: options.inference_timeout_sec,
    })
    const check: TrainingCheck = { learns: accuracy >= CHECK.minAccuracy, accuracy, error: null }
    return { check, doubts: [] }
  }).pipe(
    Effect.scoped,
    Effect.catchTag("CallFailed", (failure) =>
      Effect.succeed({
        check: { learns: false, accuracy: null, error: failure.reason },
        doubts: doubtsOf(failure),
      }),
    ),
  )

export const cifar: Definition<Options, Options, Score, typeof Score.Encoded> = {
  name: "cifar",
  Options,
  Score,
  tools: operators.tools,
  files: operators.files,
  skip: (path) => path === "data" || operators.skip(path),

  grade: (grading) =>
    Effect.gen(function* () {
      const {
        options,
        isolation,
        materials: { dataset },
      } = grading
      if (dataset === undefined)
        return yield* new CannotGrade({ reason: common.needsTable({ tables: "[dataset]" }) })
      const project = yield* CMake.build(grading, { restore: [] })
      const oracle = yield* startOracle(grading)
      const { operations, series } = yield* gradeOperators(grading, project, oracle, [INFER, TRAIN])

      const programs = programsOf(isolation, project)
      const test = yield* Images.load(dataset.folder, DATASET_FILES.test)
      const four = yield* measure(programs, oracle, test, 4, options)
      const all = yield* measure(programs, oracle, test, availableParallelism(), options)
      const examples = yield* Images.load(dataset.folder, DATASET_FILES.training)
      const training = yield* checkTraining(programs, examples, options)

      // Inference has few rounds, so it is judged apart, where the operations' many cannot hide a busy spell.
      const ofInference = Speed.warning([four.rounds, all.rounds])
      const warning = ofInference.machineBusy ? ofInference : Speed.warning(series)
      const isStarved = warning.machineBusy && !training.check.learns && training.check.error === null
      return {
        ...operations,
        ...warning,
        fourThreads: {
          ...four.inference,
          meetsBudget: (four.inference.meanSecondsPerImage ?? Infinity) <= BUDGET_SECONDS_PER_IMAGE,
        },
        allThreads: all.inference,
        trainingCheck: training.check,
        officialData: dataset.official,
        doubts: [
          ...[operations, four, all, training].flatMap(({ doubts = [] }) => doubts),
          ...(isStarved ? [say.trainedWhileBusy] : []),
        ],
      }
    }).pipe(leaveToControl),

  doubt,
  passes: (score, options) =>
    operators.passes(score) &&
    score.trainingCheck.learns &&
    [score.fourThreads, score.allThreads].every(
      ({ accuracy }) => accuracy !== null && accuracy >= options.min_accuracy,
    ),
  isTimed: () => true,
  threshold: (options) => options.min_accuracy,
  metrics: ({ fourThreads: { accuracy, speedRatio, fps }, ...score }, { min_accuracy }) => [
    percentage("accuracy", accuracy),
    // Guessing is very fast, so a ratio counts only with an accuracy that passes.
    ...Speed.metrics("inferenceSpeedRatio", speedRatio && ((accuracy ?? 0) >= min_accuracy ? speedRatio : 0)),
    speed("fps", fps),
    ...operators.metrics(score),
  ],
  brokenMetrics: () => [
    percentage("accuracy", 0),
    speed("inferenceSpeedRatio", 0),
    speed("fps", 0),
    ...operators.brokenMetrics(),
  ],
  summarize,
}
