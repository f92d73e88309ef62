/** A task is a folder: `task.toml`, `instruction.md`, `workspace/`, and the hidden `tests/` and `solution/`. */
import * as Decoding from "@eval-guard/base/Decoding"
import * as Paths from "@eval-guard/base/Paths"
import * as Phrase from "@eval-guard/base/Phrase"
import { sum } from "@eval-guard/base/Statistics"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { basename } from "node:path"
import { type HarborTask, isHarborForm, readHarbor } from "./internal/harbor.ts"
import { readLayers } from "./internal/layers.ts"
import {
  type Dataset,
  type Kit,
  Manifest,
  type PythonNeeds,
  type PyTorchNeeds,
  type Repository,
} from "./internal/manifest.ts"
import { say } from "./internal/phrases.ts"

export type { Environment, HarborTask, Step } from "./internal/harbor.ts"
export { InnerPath } from "./internal/manifest.ts"

export interface Task {
  /** The name of the task's folder. */
  readonly id: string
  readonly folder: string
  /** The folders of the tasks that this one extends, and last its own. Later files replace earlier ones. */
  readonly folders: ReadonlyArray<string>
  readonly title: string
  readonly description: string
  /** The title and description in other languages, keyed by a code such as `zh`. */
  readonly translations: Readonly<Record<string, { readonly title?: string; readonly description?: string }>>
  /** The name of the kind that grades the task. */
  readonly kind: string
  readonly prompt: string
  readonly timeLimitMinutes: number
  readonly timeLimitEnabled: boolean
  /** Limits on what runs while grading. */
  readonly verifier: {
    readonly timeoutSeconds: number
    readonly memoryMegabytes: number
    readonly env: Readonly<Record<string, string>>
  }
  /** These paths are put back as the task gave them before grading, and are read-only during it. */
  readonly protected?: ReadonlyArray<string> | undefined
  /** The repository that the starting files come from. Those of `workspace/` are laid over them. */
  readonly repository: Repository | undefined
  /** What the workspace's `.venv` holds. */
  readonly python: PythonNeeds | undefined
  /** The PyTorch that grading needs, if any. */
  readonly pytorch: PyTorchNeeds | undefined
  /** A dataset whose training images go into the workspace's `data/`. */
  readonly dataset: Dataset | undefined
  /** A contest's kit. Its files and those of `workspace/` are installed as one `workspace.zip`. */
  readonly kit: Kit | undefined
  /** The name of an image, or a folder `./NAME` with a Dockerfile. Its programs replace the machine's. */
  readonly image?: string | undefined
  /** This is there if the task is in Harbor's form. Its work is then a layer over its image, not a workspace. */
  readonly harbor?: HarborTask | undefined
  /** The table of `task.toml` that is named after the kind. The kind decodes it. */
  readonly options: unknown
}

export class InvalidTask extends Schema.TaggedError<InvalidTask>()("InvalidTask", {
  folder: Schema.String,
  ...Phrase.Reason,
}) {
  static of(folder: string, reason: Phrase.Text): InvalidTask {
    return new InvalidTask({ folder, ...Phrase.because(reason) })
  }
  get phrase(): Phrase.Phrase {
    return say.invalidTask({ folder: this.folder, reason: this.because ?? this.reason })
  }
  override get message(): string {
    return this.phrase.text
  }
}

/** The time that an agent gets unless told otherwise, or undefined for no limit. */
export const minutes = (task: Task): number | undefined =>
  task.timeLimitEnabled ? task.timeLimitMinutes : undefined

/** What no sandbox that works on the task may read. */
export const secrets = (
  task: Task,
): { readonly hidden: ReadonlyArray<string>; readonly hiddenPackages: ReadonlyArray<string> } => ({
  hidden: task.folders,
  hiddenPackages: task.python === undefined ? [] : [task.python.package],
})

const DEFAULT_MINUTES = 90
const DEFAULT_MEGABYTES = 4096

const fromHarbor = (id: string, folder: string, harbor: HarborTask): Task => {
  const { steps, environment, description } = harbor
  const limits = steps.flatMap(({ minutes: each }) => each ?? [])
  return {
    id,
    folder,
    folders: [folder],
    title: id,
    description,
    translations: {},
    kind: "harbor",
    prompt: steps.map(({ prompt }) => prompt).join("\n\n"),
    timeLimitMinutes: limits.length === steps.length ? sum(limits) : DEFAULT_MINUTES,
    timeLimitEnabled: limits.length === steps.length,
    verifier: {
      timeoutSeconds: sum(steps.map(({ verifier }) => verifier.seconds)),
      memoryMegabytes: environment.memoryMegabytes ?? DEFAULT_MEGABYTES,
      env: {},
    },
    repository: undefined,
    python: undefined,
    pytorch: undefined,
    dataset: undefined,
    kit: undefined,
    harbor,
    options: {},
  }
}

export const load = (path: string): Effect.Effect<Task, InvalidTask> =>
  Effect.gen(function* () {
    const folder = Paths.real(Paths.absolute(path))
    const invalid = (reason: Phrase.Text): InvalidTask => InvalidTask.of(folder, reason)
    const [id, layers] = [basename(Paths.absolute(path)), yield* Effect.mapError(readLayers(folder), invalid)]
    const { folders, kind, common, options, instruction } = layers
    if (yield* Effect.mapError(isHarborForm(layers), invalid))
      return fromHarbor(id, folder, yield* Effect.mapError(readHarbor(folder, common), invalid))

    const { agent, verifier, ...manifest } = yield* Effect.mapError(
      Decoding.check(Manifest, common),
      (problem) => invalid(say.inManifest({ problem })),
    )
    if (instruction === undefined) return yield* invalid(say.lacksFile({ name: "instruction.md" }))
    const prompt = instruction.trim()
    if (prompt === "") return yield* invalid(say.emptyPrompt)
    if (manifest.image && (manifest.python ?? manifest.pytorch ?? manifest.kit))
      return yield* invalid(say.imageAlone)

    const limit = Option.map(Option.fromNullable(agent?.timeout_sec), (seconds) => seconds / 60)
    return {
      id,
      folder,
      folders,
      title: manifest.title ?? id,
      description: manifest.description ?? "",
      translations: manifest.translations ?? {},
      kind,
      prompt,
      timeLimitMinutes: Option.getOrElse(limit, () => DEFAULT_MINUTES),
      timeLimitEnabled: agent?.timeout_enabled ?? Option.isSome(limit),
      verifier: {
        timeoutSeconds: verifier?.timeout_sec ?? 600,
        memoryMegabytes: verifier?.memory_mb ?? DEFAULT_MEGABYTES,
        env: verifier?.env ?? {},
      },
      protected: manifest.protected,
      repository: manifest.repository,
      python: manifest.python,
      pytorch: manifest.pytorch,
      dataset: manifest.dataset,
      kit: manifest.kit,
      image: manifest.image,
      options,
    }
  })
