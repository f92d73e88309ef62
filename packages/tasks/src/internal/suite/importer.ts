/** Makes a folder of tasks, in the cache, from a suite's file. */
import * as Cache from "@eval-guard/base/Cache"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as TomlFile from "@eval-guard/base/TomlFile"
import * as Tree from "@eval-guard/base/Tree"
import type { Sources } from "@eval-guard/core/Sources"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { createHash } from "node:crypto"
import { statSync } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, dirname, join } from "node:path"
import { isTaskFolder } from "../layers.ts"
import { say } from "../phrases.ts"
import { InvalidSuite, SuiteFile } from "./file.ts"
import { foreignTree } from "./foreignTree.ts"
import { inFolders, inRecords, type Item, MAX_TEXT_BYTES } from "./items.ts"
import { fill } from "./placeholders.ts"

/** A template's file with this ending has placeholders, and loses the ending. */
const TO_FILL = ".in"

export const readSuiteFile = (path: string) => TomlFile.read(path, SuiteFile, InvalidSuite)

const put = (path: string, write: () => Promise<void>) =>
  Effect.zipRight(Storage.makeFolder(dirname(path)), Storage.attempt("write", path, write))

const writeTask = (folder: string, { name, values, copies }: Item, templates: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const own = { ...values, fields: { ...values.fields, name, id: basename(folder) } }
    for (const { from, to } of copies) yield* put(join(folder, to), () => fs.copyFile(from, join(folder, to)))
    for (const template of templates) {
      yield* Tree.copy(template, folder, { skip: (path) => path.endsWith(TO_FILL) || Tree.isBytecode(path) })
      for (const { path } of (yield* Tree.scan(template)).filter((each) => each.path.endsWith(TO_FILL))) {
        const file = join(folder, path.slice(0, -TO_FILL.length))
        const text = yield* Storage.readText(join(template, path), { maxBytes: MAX_TEXT_BYTES })
        const filled = yield* fill(text, own)
        yield* put(file, () =>
          fs.writeFile(file, filled, { mode: statSync(join(template, path)).mode | 0o600 }),
        )
      }
    }
  })

export const importSuite = (path: string, sources: Sources) =>
  Effect.gen(function* () {
    const [suite, { file, locate, invalid }] = yield* readSuiteFile(path)
    const { repository, folders, records, prefix, skip } = suite
    if ((folders === undefined) === (records === undefined))
      return yield* invalid(["folders"], "give either [folders] or [records]")
    const templates = suite.templates.map(locate)
    const recipe = [
      { ...suite, repository: repository.commit },
      yield* Effect.forEach(templates, (each) => Tree.hash(each)),
    ]
    const key = createHash("sha256").update(JSON.stringify(recipe)).digest("hex").slice(0, 12)
    const name = basename(file).replace(/\.toml$/i, "")

    const folder = yield* Cache.folder(join("suites", `${name}-${key}`), (empty) =>
      Effect.gen(function* () {
        const tree = yield* foreignTree(file, repository, sources)
        yield* Progress.step(say.importing({ suite: name }))
        const items = [
          ...(folders ? yield* inFolders(tree, folders) : []),
          ...(records ? yield* inRecords(tree, records) : []),
        ]
        const idle = skip.find((skipped) => !items.some((item) => item.name === skipped))
        if (idle !== undefined) return yield* invalid(["skip"], `nothing is called ${idle}`)
        const ids = new Set<string>()
        for (const item of items.filter((each) => !skip.includes(each.name))) {
          const id = prefix + item.name
          if (!/^\w[\w.-]*$/.test(id) || ids.has(id))
            return yield* Effect.fail(`${JSON.stringify(id)} is no name for a task, or comes twice`)
          ids.add(id)
          yield* writeTask(join(empty, id), item, templates)
          if (!(yield* isTaskFolder(join(empty, id))))
            return yield* invalid(["templates"], "none has a task.toml")
        }
        if (ids.size === 0) return yield* Effect.fail("it makes no task")
      }).pipe(
        Effect.scoped,
        Effect.mapError((error) =>
          Predicate.isString(error) ? new InvalidSuite({ file, reason: error }) : error,
        ),
      ),
    )
    return { folder, prefix }
  })
