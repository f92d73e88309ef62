/** The task's hidden C++ programs: compiled apart from the submission, then linked with its library. */
import * as Cache from "@eval-guard/base/Cache"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Process from "@eval-guard/core/Process"
import type { SandboxUnavailable } from "@eval-guard/core/Sandbox"
import * as TaskFiles from "@eval-guard/tasks/TaskFiles"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import * as fs from "node:fs/promises"
import { availableParallelism } from "node:os"
import { dirname, join } from "node:path"
import {
  Broken,
  CannotGrade,
  type Grading,
  type IsolatedCommand,
  type Isolation,
  NoVerdict,
} from "../../Kind.ts"
import { failedBuild, mayBeMachine } from "../blame.ts"
import { quote } from "../quote.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"

export interface Programs {
  /** Serves expected products. */
  readonly oracle: string
  /** Serves products by the candidate's library. */
  readonly driver: string
  /** Serves the products that the candidate's speed is compared with. */
  readonly baseline: string
  /** Runs the core test that its argument names. */
  readonly core: string
  /** Symbols that the programs call and nothing defines. Calling one crashes, and fails only that test. */
  readonly undefinedSymbols: ReadonlyArray<string>
}

type Failure = CannotGrade | NoVerdict | SandboxUnavailable | Storage.StorageError

/** Each program has a folder to itself, and its sandbox holds nothing else. */
export const command = (program: string, ...args: ReadonlyArray<string>): IsolatedCommand => ({
  argv: [program, ...args],
  cwd: dirname(program),
  readOnly: [dirname(program)],
})

const copy = (from: string, to: string): Effect.Effect<void, Storage.StorageError> =>
  Storage.attempt("copy", from, () => fs.cp(from, to, { recursive: true, dereference: true }))

const gxx = (isolation: Isolation, folder: string, args: ReadonlyArray<string>) =>
  isolation.run({ argv: ["g++", "-pthread", ...args], cwd: folder, env: { LC_ALL: "C" }, writable: [folder] })

/** Compiles the task's own code, and gives what the compiler printed. */
const compilerIn =
  (isolation: Isolation, folder: string, failure: (fields: { readonly ending: Phrase }) => Phrase) =>
  (args: ReadonlyArray<string>): Effect.Effect<string, Failure> =>
    Effect.gen(function* () {
      const outcome = yield* gxx(isolation, folder, ["-std=c++17", "-march=native", "-Iinclude", ...args])
      if (outcome.code === 0) return outcome.stdout.text
      const explanation = {
        reason: failure({ ending: Process.ending(outcome) }),
        output: outcome.stderr.text,
      }
      return yield* mayBeMachine(outcome) ? new NoVerdict(explanation) : new CannotGrade(explanation)
    })

const keyOf = (...facts: ReadonlyArray<unknown>): string =>
  createHash("sha256").update(JSON.stringify(facts)).digest("hex")

/** Gives a cached folder with `oracle`, and with `driver.o` and `core.o`, which lack only the library. */
const compile = ({
  task,
  scratch,
  isolation,
}: Grading<unknown>): Effect.Effect<
  { readonly compiled: string; readonly macros: string },
  Failure,
  Scope.Scope
> =>
  Effect.gen(function* () {
    const sources = join(scratch, "sources")
    const run = compilerIn(isolation, sources, say.testsDoNotCompile)

    yield* TaskFiles.copy(task, "tests", sources)
    yield* TaskFiles.copy(task, "workspace/include", join(sources, "include"))
    const coreSources = (yield* Storage.list(join(sources, "core"))).filter((name) => name.endsWith(".cpp"))
    const recipes = {
      // The tests form one translation unit, since parsing the headers again would take most of the time.
      "core.o": ["-c", "channel.cpp", ...coreSources.flatMap((name) => ["-include", `core/${name}`])],
      "driver.o": ["-r", "-nostdlib", "-O3", "channel.cpp", "matrix/serve.cpp", "matrix/driver.cpp"],
      oracle: ["-O3", "-fno-trapping-math", "channel.cpp", "matrix/serve.cpp", "matrix/oracle.cpp"],
    }

    // The predefined macros name the compiler's version and the processor's extensions.
    const macros = yield* run(["-dM", "-E", "-xc++", "/dev/null"])
    const key = keyOf(yield* Tree.hash(sources), recipes, macros)
    const compiled = yield* Cache.folder(`tensor/programs/${key}`, (folder) =>
      Effect.forEach(
        Object.entries(recipes),
        ([name, args]) =>
          Effect.zipRight(run([...args, "-o", name]), copy(join(sources, name), join(folder, name))),
        { concurrency: availableParallelism(), discard: true },
      ),
    )
    return { compiled, macros }
  })

/** Gives the cached program that joins the driver with the library in the task's folder `name`. */
const compileBaseline = (
  { task, scratch, isolation }: Grading<unknown>,
  name: string,
  { driver, macros }: { readonly driver: string; readonly macros: string },
): Effect.Effect<string, Failure, Scope.Scope> =>
  Effect.gen(function* () {
    const sources = join(scratch, "baseline-sources")
    yield* TaskFiles.copy(task, name, join(sources, "src"))
    yield* TaskFiles.copy(task, "workspace/include", join(sources, "include"))
    yield* copy(driver, join(sources, "driver.o"))
    const files = (yield* Storage.list(join(sources, "src"))).filter((file) => file.endsWith(".cpp"))
    // The library is one translation unit, like the core tests.
    const unit = [...files.flatMap((file) => ["-include", `src/${file}`]), "-xc++", "/dev/null"]
    const recipe = ["-O3", "-DNDEBUG", "driver.o", ...unit, "-o", "baseline"]

    const key = keyOf(yield* Tree.hash(sources), recipe, macros)
    const folder = yield* Cache.folder(`tensor/baselines/${key}`, (empty) =>
      Effect.gen(function* () {
        yield* Progress.step(say.compilingBaseline)
        yield* compilerIn(isolation, sources, say.baselineDoesNotCompile)(recipe)
        yield* copy(join(sources, "baseline"), join(empty, "baseline"))
      }),
    )
    return join(folder, "baseline")
  })

const ARCHIVE_MAGIC = "!<arch>\n"

export const prepare = (
  grading: Grading<Options>,
  library: Buffer,
): Effect.Effect<Programs, Broken | Failure, Scope.Scope> =>
  Effect.gen(function* () {
    // The linker would also take a script under this name, and through it any library of the system.
    if (library.toString("latin1", 0, ARCHIVE_MAGIC.length) !== ARCHIVE_MAGIC) {
      return yield* new Broken({ reason: say.notArchive })
    }
    yield* Progress.step(say.compilingTests)
    const { compiled, macros } = yield* compile(grading)
    const pathOf = (name: string): string => join(grading.scratch, name, name)

    const link = (name: string): Effect.Effect<ReadonlyArray<string>, Broken | Failure> =>
      Effect.gen(function* () {
        const folder = dirname(pathOf(name))
        yield* copy(join(compiled, `${name}.o`), join(folder, "tests.o"))
        yield* Storage.replace(join(folder, "libnn.a"), library)
        const lenient = ["-no-pie", "-Wl,--warn-unresolved-symbols"]
        const outcome = yield* gxx(grading.isolation, folder, [
          ...lenient,
          "tests.o",
          "libnn.a",
          "-ldl",
          "-o",
          name,
        ])
        if (outcome.code !== 0) {
          const reason = say.doesNotLink({ ending: Process.ending(outcome) })
          return yield* failedBuild(outcome, { reason, output: outcome.stderr.text.slice(-4000) })
        }
        return Array.from(
          outcome.stderr.text.matchAll(/undefined reference to [`']([^'\n]+)/g),
          ([, symbol = ""]) => quote(symbol),
        )
      })

    yield* copy(join(compiled, "oracle"), pathOf("oracle"))
    const { baseline } = grading.options
    const standard =
      baseline === undefined
        ? pathOf("oracle")
        : yield* compileBaseline(grading, baseline, { driver: join(compiled, "driver.o"), macros })
    yield* copy(standard, pathOf("baseline"))
    const missing = yield* Effect.forEach(["core", "driver"], link, { concurrency: 2 })
    return {
      oracle: pathOf("oracle"),
      driver: pathOf("driver"),
      baseline: pathOf("baseline"),
      core: pathOf("core"),
      undefinedSymbols: [...new Set(missing.flat())].toSorted(),
    }
  })
