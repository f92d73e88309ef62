/** Which paths belong to the tests, and so stay the task's even inside the graded folder. */
import { isWithin } from "@eval-guard/base/Paths"
import * as Effect from "effect/Effect"
import { basename, dirname } from "node:path"
import type { Options } from "./options.ts"

const CONFIGURATION = /^(\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$/
const TEST_FILE = /^(test_.*|.*_test|tests|conftest)\.py$/
const TEST_FOLDER = /^_*([a-z]+_tests|(unit_?)?tests?|test_?suite)_*$/i
const TEST_DATA = /^_*(test[_-]?data|snapshots__)$/
const TEST_HELPER = /^_?(test(ing)?_?(utils?|helpers?|support|base|common))(\.py)?$/

/** Lists a path and the folders above it, innermost first. */
export const lineage = (path: string): ReadonlyArray<string> =>
  path === "." ? [] : [path, ...lineage(dirname(path))]

const quotedWords = (source: string): ReadonlyArray<string> =>
  (source.match(/"[^"\n]*"|'[^'\n]*'/g) ?? []).flatMap((text) => text.split(/[^\w.-]+/))

export interface Reserved {
  /** Whether this very path is reserved, with all that is beneath it. */
  readonly has: (path: string) => boolean
  /** Whether pytest would take options or plugins from this path. */
  readonly steers: (path: string) => boolean
}

export interface Given<E> {
  /** Every file that the task gives. */
  readonly files: ReadonlyArray<string>
  /** The files that hold the listed tests. */
  readonly listed: ReadonlyArray<string>
  readonly read: (path: string) => Effect.Effect<string, E>
}

/** Finds the data of tests that lie beside the code: what they name, and the code does not. */
const dataBeside = <E>(tests: ReadonlyArray<string>, gradedFolder: string, { files, read }: Given<E>) =>
  Effect.gen(function* () {
    if (tests.length === 0) return []
    const wordsIn = (paths: ReadonlyArray<string>) =>
      Effect.map(Effect.forEach(paths, read), (sources) => new Set(sources.flatMap(quotedWords)))
    const graded = files.filter((path) => isWithin(path, gradedFolder))
    const sources = graded.filter((path) => path.endsWith(".py"))
    const isTest = (path: string): boolean => tests.includes(path) || TEST_FILE.test(basename(path))
    const [ofTests, ofCode] = [
      yield* wordsIn(sources.filter(isTest)),
      yield* wordsIn(sources.filter((path) => !isTest(path))),
    ]
    const codeFolders = new Set(sources.flatMap((path) => lineage(dirname(path))))
    return graded.filter((path) => {
      const names = lineage(path).flatMap((part) => (codeFolders.has(part) ? [] : [basename(part)]))
      const isNamedBy = (words: ReadonlySet<string>): boolean => names.some((name) => words.has(name))
      return !path.endsWith(".py") && isNamedBy(ofTests) && !isNamedBy(ofCode)
    })
  })

export const reserve = <E>(given: Given<E>, options: Options): Effect.Effect<Reserved, E> =>
  Effect.gen(function* () {
    const { graded_folder, hidden_files, support_files } = options
    const { files, listed } = given
    const named = (pattern: RegExp, paths: ReadonlyArray<string>): ReadonlyArray<string> =>
      paths.filter((path) => pattern.test(basename(path)) && !isWithin(graded_folder, path))
    const above = new Set(listed.flatMap((path) => [...lineage(dirname(path)), "."]))
    // A folder named `test` is often the product's, so it takes a listed test to reserve one.
    const folders = [
      ...named(TEST_FOLDER, [...above]),
      ...named(/^tests$/, named(TEST_FILE, files).flatMap(lineage)),
      ...named(TEST_DATA, [...new Set(files.flatMap(lineage))]),
    ]
    const loose = listed.filter((path) => !folders.some((folder) => isWithin(path, folder)))
    const looseFolders = new Set(loose.map((path) => dirname(path)))
    const beside = files.filter((path) => looseFolders.has(dirname(path)))
    const amongCode = loose.filter((path) => isWithin(path, graded_folder))
    const support = support_files ?? [
      ...named(TEST_FILE, beside),
      ...named(TEST_HELPER, beside),
      ...(yield* dataBeside(amongCode, graded_folder, given)),
    ]
    const outside = beside.filter((path) => !isWithin(path, graded_folder))
    const paths = new Set([...listed, ...hidden_files, ...folders, ...support, ...outside])

    const steers = (path: string): boolean =>
      basename(path) === "conftest.py" ||
      /\.(dist|egg)-info$/i.test(path) ||
      (CONFIGURATION.test(basename(path)) && above.has(dirname(path)))
    // Python prefers a package or an extension to a source file of the same name.
    const hidesModule = (path: string): boolean => paths.has(`${path.replace(/(\.[\w-]+)?\.so$/, "")}.py`)
    return { steers, has: (path) => paths.has(path) || steers(path) || hidesModule(path) }
  })
