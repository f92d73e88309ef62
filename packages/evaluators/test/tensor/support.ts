/** Candidates made by patching the reference, and a small copy of the task to grade them by. */
import { inEnglish } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { execFile, execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { repository, SHARED } from "../../../../test/support/files.ts"
import { type Everything, everything } from "../../../../test/support/layers.ts"
import { sharedFolder } from "../../../../test/support/shared.ts"
import { scaled } from "../../../../test/support/stress.ts"
import * as Evaluator from "../../src/Evaluator.ts"
import { Score } from "../../src/internal/tensor/score.ts"
import { summarize } from "../../src/internal/tensor/summary.ts"

const NEURAL_CPP = join(repository, "packages/tasks/catalog/neural-cpp")
const FAULTS = fileURLToPath(new URL("faults", import.meta.url))

const root = fs.mkdtempSync(join(SHARED, "tensor-"))

export const newFolder = (): string => fs.mkdtempSync(join(root, "folder-"))

export const locations = { state: join(root, "state"), cache: join(SHARED, "cache") }

/** Not `layer` of @effect/vitest, which replaces `it.effect` for all the later files of its worker. */
export const testGrading = (
  name: string,
  body: () => Effect.fn.Return<void, unknown, Everything | Scope.Scope>,
) =>
  test(name, () =>
    Effect.gen(body).pipe(Effect.scoped, Effect.provide(everything(locations)), Effect.runPromise),
  )

/** The same for every test, since each choice of topics has its programs compiled anew. */
const isKept = (path: string): boolean =>
  !path.endsWith(".test.cpp") || /\/(matmul|mxfp4)\.test\.cpp$/.test(path)

/** The task with small unequal extents, few samples, and only the core tests of two topics. */
export const smallTask = (settings: Readonly<Record<string, number>> = {}): string => {
  const folder = newFolder()
  fs.cpSync(NEURAL_CPP, folder, { recursive: true, filter: isKept })
  // A control would otherwise compile the whole reference.
  fs.renameSync(candidate(), join(folder, "solution/quick"))
  fs.writeFileSync(
    join(folder, "solution/solve.sh"),
    'cp -R --no-preserve=mode "$EVAL_SOLUTION_DIR"/quick/. .',
  )

  const changes = {
    size: "[32, 64, 96]",
    stochastic_inputs: 1,
    stochastic_samples: 128,
    timed_rounds: scaled(1, 3),
    round_ms: 5,
    ...settings,
  }
  const manifest = Object.entries(changes).reduce(
    (text, [key, value]) => text.replace(new RegExp(`^${key} = .*`, "m"), `${key} = ${value}`),
    fs.readFileSync(join(folder, "task.toml"), "utf8"),
  )
  fs.writeFileSync(join(folder, "task.toml"), manifest)
  return folder
}

export const untouched = (folder = newFolder()): string => {
  fs.cpSync(join(NEURAL_CPP, "workspace"), folder, { recursive: true })
  return folder
}

export const reference = (folder = newFolder()): string => {
  fs.cpSync(join(NEURAL_CPP, "solution/src"), join(untouched(folder), "src"), { recursive: true })
  return folder
}

const SOURCES = fs.readdirSync(join(NEURAL_CPP, "solution/src")).filter((name) => name.endsWith(".cpp"))

/** A candidate is compiled from one of these files, which its faults change. All the rest is compiled only once. */
const PATCHED = ["matmul.cpp", "mxfp4.cpp"]

const objects = await sharedFolder("tensor-objects", async (folder) => {
  const compile = (name: string, sources: ReadonlyArray<string>) =>
    promisify(execFile)(
      "g++",
      ["-std=c++17", "-march=native", "-pthread", `-I${NEURAL_CPP}/workspace/include`, "-c", "-o"].concat(
        join(folder, `${name}.o`),
        sources.flatMap((source) => ["-include", source]),
        ["-xc++", "/dev/null"],
      ),
      { cwd: join(NEURAL_CPP, "solution/src") },
    )
  for (const name of PATCHED) await compile(name, [name])
  await compile(
    "rest",
    SOURCES.filter((name) => !PATCHED.includes(name)),
  )
})

/** The reference with the named patches of `faults/`. */
export const candidate = (...faults: ReadonlyArray<string>): string => {
  const folder = reference()
  const patches = ["quick-build", ...faults].map((fault) => join(FAULTS, `${fault}.patch`))
  for (const patch of patches) {
    execFileSync("git", ["apply", patch], {
      cwd: folder,
      env: { ...process.env, GIT_CEILING_DIRECTORIES: root },
    })
  }
  const changes = patches.map((patch) => fs.readFileSync(patch, "utf8")).join()
  const [compiled = "mxfp4.cpp", ...others] = SOURCES.filter((name) => changes.includes(`+++ b/src/${name}`))
  expect([compiled, ...others], "the faults must all be in one of PATCHED").toEqual([
    expect.toBeOneOf(PATCHED),
  ])
  for (const name of SOURCES) if (name !== compiled) fs.rmSync(join(folder, "src", name))
  fs.cpSync(objects, join(folder, "objects"), { recursive: true })
  fs.rmSync(join(folder, "objects", `${compiled}.o`))
  return folder
}

export const evaluate = (request: Evaluator.Request) =>
  Effect.flatMap(Evaluator.Evaluator, (evaluator) => evaluator.evaluate(request))

export const errorsOf = (score: Score): ReadonlyArray<string | null> =>
  score.metrics.map(({ error }) => error)

export const notesOf = (score: Score): ReadonlyArray<string> => summarize(score).notes.map(inEnglish)

export const grade = (request: Evaluator.Request) =>
  Effect.flatMap(evaluate(request), ({ status, result }) => {
    expect(status, JSON.stringify(result)).toBe("graded")
    return Schema.decodeUnknown(Score)(result)
  })
