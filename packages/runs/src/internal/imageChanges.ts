/** Computes the diff of an attempt at a Harbor task, from its last layer. */
import { giveWay } from "@eval-guard/base/Pacing"
import { isWithin } from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import { LAYER } from "@eval-guard/evaluators/HarborAttempt"
import { type Change as Found, changesIn } from "@eval-guard/images/Contents"
import type { HarborTask } from "@eval-guard/tasks/Task"
import * as TaskImages from "@eval-guard/tasks/TaskImages"
import * as Effect from "effect/Effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Change, Changes } from "../Run.ts"
import { asText, MAX_FILE_BYTES, MAX_FILES, MAX_PATCH_CHARACTERS, patchOf } from "./changes.ts"

const originalOf = ({ original }: Found): Effect.Effect<string | undefined> =>
  original === undefined
    ? Effect.succeed("")
    : Effect.orElseSucceed(
        Effect.map(Storage.readBytes(original, { maxBytes: MAX_FILE_BYTES, followLink: false }), asText),
        () => undefined,
      )

/** The workdir comes first, then modified files, then those near the top, so that packages cannot crowd out the work. */
export const changesInImage = ({ environment, steps }: HarborTask, submission: string) =>
  Effect.gen(function* () {
    const { layers, config } = yield* TaskImages.ofEnvironment(environment)
    const layer = steps
      .map(({ folder }) => join(submission, folder, LAYER))
      .findLast((path) => existsSync(path))
    if (layer === undefined) return null
    const rank = ({ path, change }: Found): number =>
      (isWithin(path, config.workdir) ? 0 : 1000) + (change === "modified" ? 0 : path.split("/").length)
    const all = (yield* changesIn(layer, layers)).toSorted((a, b) => rank(a) - rank(b))

    let room = MAX_PATCH_CHARACTERS
    const listed = all.slice(0, MAX_FILES)
    const shown = new Set(
      listed.filter(({ size }) => size <= MAX_FILE_BYTES && (room -= size) >= 0).map(({ path }) => path),
    )
    const contents = new Map(
      (yield* changesIn(layer, layers, ({ path }) => shown.has(path))).map(({ path, content }) => [
        path,
        content,
      ]),
    )
    const describe = (found: Found) =>
      Effect.gen(function* () {
        const { path, change, linkTarget, size } = found
        const [from, to] = [yield* originalOf(found), change === "removed" ? "" : asText(contents.get(path))]
        yield* Effect.promise(giveWay)
        if (linkTarget !== undefined) return { path, change, patch: "", remark: `a link to ${linkTarget}` }
        if (from === undefined || to === undefined)
          return { path, change, patch: "", remark: `not shown, ${size} bytes` }
        return { path, change, patch: patchOf(from, to), remark: null } satisfies Change
      })
    return {
      files: yield* Effect.forEach(listed, describe),
      unlisted: all.length - listed.length,
    } satisfies Changes
  })
