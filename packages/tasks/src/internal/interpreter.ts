/** Finds a Python that suits a task. */
import { runOnHost } from "@eval-guard/base/HostCommand"
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { SourceError } from "../SourceError.ts"
import type { PythonNeeds } from "./manifest.ts"
import { say } from "./phrases.ts"

export interface Interpreter {
  /** The real program, behind any shim, link or virtual environment. */
  readonly executable: string
  /** The full version, such as "3.12.1". */
  readonly version: string
  /** The path of the interpreter's own pip wheel. It can be empty only with `withoutVenv`. */
  readonly pipWheel: string
}

type Versions = Pick<PythonNeeds, "min_version" | "max_version"> & { readonly withoutVenv?: boolean }

const NAMES = ["python3", "python", ...Array.from({ length: 11 }, (_, age) => `python3.${20 - age}`)]

// Distributions move the wheel out of `ensurepip`, and Debian packages the two together, apart from Python.
const ASK = [
  "import glob, importlib.util as u, json, os, platform, sys, sysconfig",
  "spec = u.find_spec('ensurepip')",
  "folders = [os.path.dirname(spec.origin) + '/_bundled', sysconfig.get_config_var('WHEEL_PKG_DIR'), '/usr/share/python-wheels'] if spec and spec.origin else []",
  "wheels = [w for f in folders if f for w in sorted(glob.glob(glob.escape(f) + '/pip-*.whl'), reverse=True)]",
  "print(json.dumps([os.path.realpath(sys._base_executable), platform.python_version(), wheels[0] if wheels else '']))",
].join("\n")

const decodeAnswer = Schema.decodeUnknownOption(
  Schema.parseJson(Schema.Tuple(Schema.String, Schema.String, Schema.String)),
)

const compare = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true })

const describe = ({ min_version: least, max_version: most }: Versions): Phrase =>
  most === undefined ? say.pythonFrom({ least }) : say.pythonBetween({ least, most })

/** Describes an interpreter, or fails with why it does not suit. */
const inspect = (program: string, needs: Versions): Effect.Effect<Interpreter, Phrase> =>
  Effect.gen(function* () {
    const { lines } = yield* runOnHost({
      argv: [program, "-I", "-c", ASK],
      env: process.env,
      stallSeconds: 30,
      quiet: true,
    })
    const [executable, version, pipWheel] = yield* Effect.mapError(decodeAnswer(lines.at(-1)), () =>
      say.notPython({ program }),
    )
    const minor = version.split(".", 2).join(".")
    if (compare(minor, needs.min_version) < 0 || compare(minor, needs.max_version ?? minor) > 0) {
      return yield* Effect.fail(say.otherPython({ program, version }))
    }
    if (pipWheel === "" && !needs.withoutVenv) return yield* Effect.fail(say.noVenv({ program, minor }))
    return { executable, version, pipWheel }
  })

const locate = (name: string): string | undefined =>
  name.includes("/")
    ? [Paths.absolute(name)].find(Paths.isExecutable)
    : Paths.which(name, process.env["PATH"] ?? "")

/** `choice` is a name or a path. If it is empty, every Python on PATH is a candidate. */
export const candidates = (choice: string): ReadonlyArray<string> =>
  (choice === "" ? NAMES : [choice]).flatMap((name) => locate(name) ?? [])

/** Finds the first candidate interpreter that suits. */
export const findInterpreter = (needs: Versions, choice: string): Effect.Effect<Interpreter, SourceError> =>
  Effect.gen(function* () {
    const faults: Array<Phrase> = []
    for (const program of candidates(choice)) {
      const found = yield* Effect.either(inspect(program, needs))
      if (Either.isRight(found)) return found.right
      faults.push(found.left)
    }
    const fault = faults[0] ?? say.pythonMissing({ program: choice || "python3" })
    return yield* SourceError.of(say.needsPython({ python: describe(needs), fault }), say.namePython)
  })
