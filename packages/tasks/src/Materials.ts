/** The third-party code that a task names: fetched at its pins, once, into the cache. */
import * as Decoding from "@eval-guard/base/Decoding"
import { because } from "@eval-guard/base/Phrase"
import type { StorageError } from "@eval-guard/base/Storage"
import { InvalidSettings, Settings } from "@eval-guard/core/Settings"
import { Sources, type standing } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Cifar from "./internal/cifar/cache.ts"
import * as Git from "./internal/git.ts"
import { findInterpreter, type Interpreter } from "./internal/interpreter.ts"
import * as Kit from "./internal/kit/cache.ts"
import { say } from "./internal/phrases.ts"
import * as Pip from "./internal/pip.ts"
import * as PyTorch from "./internal/pytorch.ts"
import type { SourceError } from "./SourceError.ts"
import type { Task } from "./Task.ts"

export { FILES as DATASET_FILES, IMAGE_BYTES } from "./internal/cifar/archive.ts"
export {
  ARCHIVE as KIT_ARCHIVE,
  COMPILER as KIT_COMPILER,
  unpack as unpackKit,
} from "./internal/kit/archive.ts"
export type { Files as KitFiles } from "./internal/kit/cache.ts"
export { PIP_INDEXES } from "./internal/pip.ts"

/** Cache folders, safe from pruning while the scope is open. They hold answers: never write to them. */
export interface Materials {
  readonly repository?: { readonly start: string; readonly reference: string }
  readonly python?: Interpreter & { readonly environment: string }
  readonly dataset?: Cifar.Data
  readonly kit?: Kit.Files
  /** The host's Python, for a kit's referee. Only `obtainForGrading` sets it. */
  readonly refereePython?: Interpreter
  /** The host's PyTorch, or one in the cache. Only `obtainForGrading` sets it. */
  readonly pytorch?: PyTorch.Installation
}

export type MaterialsError = SourceError | InvalidSettings | StorageError

const withSettings = (sources: Sources) =>
  Effect.gen(function* () {
    const given = yield* Effect.mapError(
      Decoding.check(Sources, sources),
      (problem) => new InvalidSettings(because(problem)),
    )
    const settings = yield* (yield* Settings).current
    const chosen = <Key extends keyof typeof standing>(key: Key) => given[key] ?? settings[key]
    const through = (proxy: string) => ({ proxy, stallSeconds: chosen("stallSeconds") })
    return {
      remote: given.remote ?? "",
      python: chosen("python"),
      pipIndex: chosen("pipIndex"),
      cifarMirror: chosen("cifarMirror"),
      git: through(chosen("gitProxy")),
      pip: through(chosen("pipProxy")),
      cifar: through(chosen("cifarProxy")),
    }
  })

/** Gets what installing a task needs. It contacts no remote or index for what the cache already has. */
export const obtain = (
  { repository, python, dataset, kit, folder }: Task,
  sources: Sources = {},
): Effect.Effect<Materials, MaterialsError, Settings | Scope.Scope> =>
  Effect.gen(function* () {
    // Every choice is checked before the first download.
    const chosen = yield* withSettings(sources)
    const remote = repository && (yield* Git.chooseRemote(repository.remotes, chosen.remote, folder))
    const kitRemote = kit && (yield* Git.chooseRemote(kit.remotes, chosen.remote, folder))
    const interpreter = python && (yield* findInterpreter(python, chosen.python))
    const index = python && (yield* Pip.chooseIndex(chosen.pipIndex))

    let materials: Materials = {}
    if (repository && remote) {
      const tree = (commit: string) => Git.treeOf(commit, { ...remote, ...chosen.git })
      const [start, reference] = [
        yield* tree(repository.commit),
        yield* tree(repository.reference_commit ?? repository.commit),
      ]
      materials = { repository: { start, reference } }
    }
    if (python && interpreter) {
      const environment = yield* Pip.environmentFor(interpreter, python.requirements, {
        url: index ?? "",
        ...chosen.pip,
      })
      materials = { ...materials, python: { ...interpreter, environment } }
    }
    if (dataset)
      materials = { ...materials, dataset: yield* Cifar.obtain(dataset, chosen.cifarMirror, chosen.cifar) }
    if (kit && kitRemote)
      materials = { ...materials, kit: yield* Kit.obtain(kit, { ...kitRemote, ...chosen.git }) }
    return materials
  })

const KIT_PYTHON = { min_version: "3.10", withoutVenv: true }

export const obtainForGrading = (
  task: Task,
  sources: Sources = {},
): Effect.Effect<Materials, MaterialsError, Settings | Scope.Scope> =>
  Effect.gen(function* () {
    const { python, pipIndex, pip } = yield* withSettings(sources)
    const referee = task.kit && { refereePython: yield* findInterpreter(KIT_PYTHON, python) }
    const materials = { ...(yield* obtain(task, sources)), ...referee }
    if (task.pytorch === undefined) return materials
    const road = { url: yield* Pip.chooseIndex(pipIndex), ...pip }
    return { ...materials, pytorch: yield* PyTorch.obtain(task.pytorch, python, road) }
  })

/** Gives a cached virtual environment with one package and all that it needs. Run only its `bin/python`. */
export const obtainPackage = (
  requirement: string,
  sources: Sources = {},
): Effect.Effect<string, MaterialsError, Settings | Scope.Scope> =>
  Effect.gen(function* () {
    const { python, pipIndex, pip } = yield* withSettings(sources)
    const road = { url: yield* Pip.chooseIndex(pipIndex), ...pip }
    return yield* Pip.environmentWith(yield* findInterpreter({ min_version: "3.10" }, python), {
      contents: ["with its dependencies", requirement],
      step: say.installingPackage({ requirement }),
      populate: (install) => install(["--", requirement], road),
    })
  })

/** Maps each host program that `obtain` needs to a check, which describes it and downloads nothing. */
export const prerequisites = (
  { repository, python, pytorch, kit }: Task,
  sources: Sources = {},
): Readonly<Record<string, Effect.Effect<string, MaterialsError, Settings>>> => ({
  ...((repository ?? kit) && { git: Git.findGit }),
  ...((python ?? kit) && {
    python: withSettings(sources).pipe(
      Effect.flatMap((chosen) => findInterpreter(python ?? KIT_PYTHON, chosen.python)),
      Effect.map(({ version, executable }) => `${version} at ${executable}`),
    ),
  }),
  ...(pytorch && {
    pytorch: Effect.flatMap(withSettings(sources), (chosen) => PyTorch.describe(pytorch, chosen.python)),
  }),
})

/** One of the `Sources` that makes a difference to a task. */
export interface Choice {
  readonly key: Exclude<keyof Sources, "stallSeconds">
  /** The values that are known by name, the default first. Any other value is the user's own. */
  readonly known: ReadonlyArray<string>
}

/** Lists the sources that a host should let the user choose for a task, from the task's data alone. */
export const choices = ({ repository, python, pytorch, dataset, kit }: Task): ReadonlyArray<Choice> => {
  const offer = (key: Choice["key"], known: object = {}): Choice => ({ key, known: Object.keys(known) })
  const remotes = (repository ?? kit)?.remotes
  return [
    ...(remotes ? [offer("remote", remotes), offer("gitProxy")] : []),
    ...(dataset ? [offer("cifarMirror", dataset.mirrors), offer("cifarProxy")] : []),
    ...(python || pytorch ? [offer("pipIndex", Pip.PIP_INDEXES), offer("pipProxy"), offer("python")] : []),
  ]
}
