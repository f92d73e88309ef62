/** Finds a Python that has PyTorch, or installs a pinned release into the cache. */
import { runOnHost } from "@eval-guard/base/HostCommand"
import { redact } from "@eval-guard/base/Passwords"
import * as Progress from "@eval-guard/base/Progress"
import type { StorageError } from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { join } from "node:path"
import { SourceError } from "../SourceError.ts"
import { candidates, findInterpreter } from "./interpreter.ts"
import type { PyTorchNeeds } from "./manifest.ts"
import { say } from "./phrases.ts"
import * as Pip from "./pip.ts"

const Installation = Schema.Struct({
  version: Schema.String,
  /** The real program. It finds PyTorch through `importPath`. */
  executable: Schema.String,
  importPath: Schema.Array(Schema.String),
  prefixes: Schema.Array(Schema.String),
})
export type Installation = typeof Installation.Type

const PYTHON = { min_version: "3.10" }

// The script reads torch's metadata, since importing torch takes seconds.
const ASK = [
  "import importlib.metadata as m, json, os, sys",
  "assert sys.version_info >= (3, 10)",
  "print(json.dumps(dict(version=m.version('torch'), executable=os.path.realpath(sys.executable),",
  "  importPath=[p for p in sys.path if os.path.isabs(p)], prefixes=[sys.prefix, sys.base_prefix])))",
].join("\n")

const decodeAnswer = Schema.decodeUnknownOption(Schema.parseJson(Installation))

const inspect = (python: string): Effect.Effect<Option.Option<Installation>> =>
  Effect.map(
    runOnHost({ argv: [python, "-c", ASK], env: process.env, stallSeconds: 30, quiet: true }),
    ({ lines }) => Option.filter(decodeAnswer(lines.at(-1)), ({ version }) => Number.parseInt(version) >= 2),
  )

const findOnHost = (choice: string): Effect.Effect<Installation | undefined> =>
  Effect.gen(function* () {
    for (const python of candidates(choice)) {
      const found = yield* inspect(python)
      if (Option.isSome(found)) return found.value
    }
    return undefined
  })

const install = ({ version, cpu_index }: PyTorchNeeds, choice: string, road: Pip.Road) =>
  Effect.flatMap(findInterpreter(PYTHON, choice), (interpreter) =>
    Pip.environmentWith(interpreter, {
      contents: [`torch==${version}`],
      step: say.installingPyTorch({ version }),
      populate: (pip, python) => {
        const attempt = (build: string, url: string) =>
          pip(["--no-compile", `torch==${build}`], { ...road, url })
        const fromCpuIndex = (failure: SourceError) =>
          cpu_index === undefined
            ? Effect.fail(failure)
            : Effect.zipRight(
                Progress.step(say.tryingIndex({ index: redact(cpu_index) })),
                attempt(`${version}+cpu`, cpu_index),
              )
        const withCuda = Effect.zipRight(Progress.step(say.installingCuda), attempt(version, road.url))
        // Sandboxes cannot write bytecode. Compiling only what is imported takes a fraction of the time.
        const compile = runOnHost({
          argv: [python, "-I", "-c", "import torch._dynamo"],
          env: process.env,
          quiet: true,
        })
        return attempt(`${version}+cpu`, road.url).pipe(
          Effect.catchAll(fromCpuIndex),
          Effect.orElse(() => withCuda),
          Effect.zipLeft(compile),
        )
      },
    }),
  )

/** Finds or installs PyTorch. `choice` names a Python, or is empty to try all those on PATH. */
export const obtain = (
  needs: PyTorchNeeds,
  choice: string,
  road: Pip.Road,
): Effect.Effect<Installation, SourceError | StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const onHost = yield* findOnHost(choice)
    if (onHost !== undefined) return onHost
    const environment = yield* install(needs, choice, road)
    return yield* Effect.mapError(Effect.flatten(inspect(join(environment, "bin", "python"))), () =>
      SourceError.of(say.noPyTorch({ environment }), say.deleteToRemake),
    )
  })

/** Describes the PyTorch that `obtain` would use, and installs nothing. */
export const describe = (needs: PyTorchNeeds, choice: string): Effect.Effect<string, SourceError> =>
  Effect.flatMap(findOnHost(choice), (found) =>
    found === undefined
      ? Effect.as(
          findInterpreter(PYTHON, choice),
          `${needs.version}, which the first evaluation puts into the cache`,
        )
      : Effect.succeed(`${found.version} in ${found.prefixes[0]}`),
  )
