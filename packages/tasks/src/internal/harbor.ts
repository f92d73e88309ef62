/** Reads a task in Harbor's form into steps whose every default is settled. A task without `steps` has one. */
import * as Decoding from "@eval-guard/base/Decoding"
import type { Phrase, Text } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Manifest from "./harborManifest.ts"
import { type Layers, readIfThere } from "./layers.ts"
import { say } from "./phrases.ts"

type Variables = Readonly<Record<string, string>>

export interface Environment {
  /** The folder with the Dockerfile. With `image` and no Dockerfile, its files are copied into the workdir. */
  readonly context: string
  readonly image: string | undefined
  readonly copiesContext: boolean
  readonly workdir: string | undefined
  readonly buildSeconds: number
  readonly env: Variables
  readonly healthcheck: Manifest.Healthcheck | undefined
  readonly memoryMegabytes: number | undefined
  readonly storageMegabytes: number | undefined
}

export interface Step {
  /** The step's folder within the task's, and within a submission. It is empty for a task's only step. */
  readonly folder: string
  readonly name: string
  readonly prompt: string
  readonly minutes: number | undefined
  readonly user: string | undefined
  readonly healthcheck: Manifest.Healthcheck | undefined
  readonly artifacts: ReadonlyArray<{ readonly source: string; readonly exclude: ReadonlyArray<string> }>
  /** With less than this, no later step is taken. */
  readonly minRewards: Readonly<Record<string, number>> | undefined
  readonly verifier: {
    readonly seconds: number
    readonly env: Variables
    readonly user: string | undefined
    readonly collect: ReadonlyArray<Manifest.Collect>
    /** The verifier's own container, if it does not run in the agent's. */
    readonly separate: (Environment & { readonly holdsTests: boolean }) | undefined
  }
}

export interface HarborTask {
  readonly description: string
  readonly environment: Environment
  readonly steps: readonly [Step, ...ReadonlyArray<Step>]
  readonly scoredBy: "mean" | "final"
  readonly solutionEnv: Variables
  readonly skills: string | undefined
  /** The hosts that the task would let its agent reach. An empty list stands for all. */
  readonly askedHosts: ReadonlyArray<string> | undefined
}

const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"]
const OWN_KEYS = ["kind", "image", "repository", "python", "pytorch", "dataset", "kit"]

/** A task in our own form ignores Harbor's image. */
export const isHarborForm = ({ folders, common }: Layers): Effect.Effect<boolean, Phrase> =>
  Effect.gen(function* () {
    const [folder = "", extending] = folders
    const hasImage =
      ["Dockerfile", ...COMPOSE_FILES].some((name) => existsSync(join(folder, "environment", name))) ||
      Predicate.hasProperty(common["environment"], "docker_image")
    if (
      !hasImage ||
      extending !== undefined ||
      existsSync(join(folder, "workspace")) ||
      OWN_KEYS.some((key) => key in common)
    )
      return false
    return !(yield* readIfThere(join(folder, "tests"), "test.sh"))?.includes("EVAL_REWARD_FILE")
  })

const megabytesIn = (size: string | undefined): number | undefined =>
  size === undefined
    ? undefined
    : Math.ceil(Number.parseFloat(size) * 1024 ** ("KMG".indexOf(size.trim().slice(-1).toUpperCase()) - 1))

const environmentOf = (table: Manifest.Environment, context: string): Effect.Effect<Environment, Phrase> => {
  const unsupported = [
    COMPOSE_FILES.find((name) => existsSync(join(context, name))),
    (table.gpus ?? 0) > 0 && "gpus",
    table.tpu !== undefined && "tpu",
    (table.os ?? "linux").toLowerCase() !== "linux" && `os = "${table.os}"`,
    (table.mcp_servers ?? []).length > 0 && "mcp_servers",
  ].filter(Predicate.isString)
  if (unsupported.length > 0) return Effect.fail(say.unsupported({ names: unsupported }))
  return Effect.succeed({
    context,
    image: table.docker_image,
    copiesContext: existsSync(context) && !existsSync(join(context, "Dockerfile")),
    workdir: table.workdir,
    buildSeconds: table.build_timeout_sec ?? 600,
    env: table.env ?? {},
    healthcheck: table.healthcheck,
    memoryMegabytes: table.memory_mb ?? megabytesIn(table.memory),
    storageMegabytes: table.storage_mb ?? megabytesIn(table.storage),
  })
}

/** The first of the step's and the task's `tests/` that has an image gives it. Otherwise it is the agent's, afresh. */
const separateOf = (
  task: Manifest.HarborManifest,
  step: Partial<Manifest.Step>,
  root: string,
  folder: string,
) =>
  Effect.gen(function* () {
    const verifiers = [step.verifier, task.verifier]
    const mode = verifiers
      .map((each) => each?.environment_mode ?? (each?.environment && "separate"))
      .find(Boolean)
    if (mode !== "separate") return undefined
    const table = step.verifier?.environment ?? task.verifier?.environment ?? task.environment
    for (const [index, context] of [join(root, folder, "tests"), join(root, "tests")].entries()) {
      const image = verifiers[index]?.environment?.docker_image
      if (image === undefined && !existsSync(join(context, "Dockerfile"))) continue
      return { ...(yield* environmentOf(table, context)), image, copiesContext: false, holdsTests: true }
    }
    return {
      ...(yield* environmentOf(table, join(root, "environment"))),
      image: task.environment.docker_image,
      holdsTests: false,
    }
  })

/** Benchmarks mark their files with a comment, so that a model's training data can be searched for them. */
const withoutCanary = (text: string): string =>
  text.replace(/^(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*(?:\n|$))*/i, "").trim()

const stepOf = (
  task: Manifest.HarborManifest,
  step: Partial<Manifest.Step>,
  root: string,
): Effect.Effect<Step, Phrase> =>
  Effect.gen(function* () {
    const folder = step.name === undefined ? "" : join("steps", step.name)
    const instruction = yield* readIfThere(join(root, folder), "instruction.md")
    if (instruction === undefined)
      return yield* Effect.fail(say.lacksFile({ name: join(folder, "instruction.md") }))
    const [agent, verifier] = [
      { ...task.agent, ...step.agent },
      { ...task.verifier, ...step.verifier },
    ]
    const [artifacts, collect] = [
      [...task.artifacts, ...(step.artifacts ?? [])].map((each) =>
        Predicate.isString(each) ? { source: each, exclude: [] } : each,
      ),
      [...(task.verifier?.collect ?? []), ...(step.verifier?.collect ?? [])],
    ]
    const service = [...artifacts, ...collect].flatMap((each) =>
      "service" in each && each.service && each.service !== "main" ? [each.service] : [],
    )
    if (service.length > 0)
      return yield* Effect.fail(say.unsupported({ names: service.map((name) => `service = "${name}"`) }))
    const separate = yield* separateOf(task, step, root, folder)
    if (
      !separate?.holdsTests &&
      ![folder, ""].some((each) => existsSync(join(root, each, "tests", "test.sh")))
    )
      return yield* Effect.fail(say.lacksFile({ name: join(folder, "tests/test.sh") }))
    return {
      folder,
      name: step.name ?? "",
      prompt: withoutCanary(instruction),
      minutes: agent.timeout_sec && agent.timeout_sec / 60,
      user: agent.user,
      healthcheck: step.healthcheck,
      artifacts,
      minRewards: Predicate.isNumber(step.min_reward) ? { reward: step.min_reward } : step.min_reward,
      verifier: {
        seconds: verifier.timeout_sec ?? 600,
        env: { ...task.verifier?.env, ...step.verifier?.env },
        user: verifier.user,
        collect,
        separate,
      },
    }
  })

export const readHarbor = (root: string, table: unknown): Effect.Effect<HarborTask, Text> =>
  Effect.gen(function* () {
    const task = yield* Effect.mapError(Decoding.check(Manifest.HarborManifest, table), (problem) =>
      say.inManifest({ problem }),
    )
    const {
      environment,
      agent,
      steps: [first = {}, ...later],
    } = task
    if (new Set(task.steps.map(({ name }) => name)).size < task.steps.length)
      return yield* Effect.fail(say.twinSteps)
    const mode =
      agent?.network_mode ??
      environment.network_mode ??
      (environment.allow_internet === false ? "no-network" : "public")
    return {
      description: task.task?.description ?? "",
      environment: yield* environmentOf(environment, join(root, "environment")),
      steps: [
        yield* stepOf(task, first, root),
        ...(yield* Effect.forEach(later, (step) => stepOf(task, step, root))),
      ],
      scoredBy: task.multi_step_reward_strategy,
      solutionEnv: task.solution?.env ?? {},
      skills: environment.skills_dir,
      askedHosts:
        mode === "no-network"
          ? undefined
          : mode === "public"
            ? []
            : (agent?.allowed_hosts ?? environment.allowed_hosts),
    }
  })
