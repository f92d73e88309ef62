/** The tree that the tests run in: upstream's, with nothing of the agent's but the graded folder. */
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { lstatSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import { Broken } from "../../Kind.ts"
import type { Options } from "./options.ts"
import { say } from "./phrases.ts"

/** pytest would run a conftest.py of the graded folder, if the tests lay beneath it. */
export const isLeftOut = (path: string): boolean => Tree.isBytecode(path) || basename(path) === "conftest.py"

const checkGradedFolder = (
  submission: string,
  name: string,
): Effect.Effect<void, Broken | Storage.StorageError> =>
  Effect.gen(function* () {
    const folder = join(submission, name)
    if (Paths.real(folder) !== folder || !lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      return yield* new Broken({ reason: say.noGradedFolder({ name }) })
    }
    for (const entry of yield* Tree.scan(folder)) {
      if (entry.type !== "link") continue
      const link = join(folder, entry.path)
      // The target is checked as spelt, for a dangling link, and as resolved, for a chain of links.
      if (
        [resolve(dirname(link), entry.target), Paths.real(link)].every((end) => Paths.isWithin(end, folder))
      )
        continue
      return yield* new Broken({ reason: say.outwardLink({ link: join(name, entry.path), name }) })
    }
  })

export const assemble = (
  tree: string,
  from: { readonly submission: string; readonly start: string; readonly reference: string },
  { graded_folder, hidden_files }: Options,
): Effect.Effect<void, Broken | Storage.StorageError> =>
  Effect.gen(function* () {
    yield* checkGradedFolder(from.submission, graded_folder)
    yield* Tree.copy(from.start, tree, { skip: (path) => path === graded_folder })
    yield* Tree.copy(join(from.submission, graded_folder), join(tree, graded_folder), { skip: isLeftOut })
    for (const name of hidden_files) {
      const [source, destination] = [join(from.reference, name), join(tree, name)]
      yield* Storage.makeFolder(dirname(destination))
      yield* Storage.remove(destination)
      yield* Storage.attempt("copy", source, () => fs.copyFile(source, destination))
    }
  })
