/** The instructions that make a layer. Each is stored by all that it depends on, and so is done once. */
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Process from "@eval-guard/core/Process"
import { Sandbox, type Stack } from "@eval-guard/core/Sandbox"
import * as Downloads from "@eval-guard/gateway/Downloads"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { grantOf, shown } from "../Container.ts"
import { type Image, ImageError } from "../Image.ts"
import * as Layers from "../Layers.ts"
import * as Store from "./store.ts"

const OUTPUT_LINES = 8
const MAX_PROCESSES = 4096

export type Stage = Omit<Image, "name">

/** Gives the stage with other settings, or with one more layer. Its digest covers all that led to it. */
export const derive = (stage: Stage, what: unknown, changes: Partial<Stage>): Stage => ({
  ...stage,
  digest: `sha256:${Store.hashOf(stage.digest, what)}`,
  ...changes,
})

const withLayer = <E, R>(
  stage: Stage,
  what: unknown,
  fill: (changes: string) => Effect.Effect<unknown, E, R>,
) =>
  Effect.map(
    Store.layer(derive(stage, what, {}).digest, (changes) => Effect.asVoid(fill(changes))),
    (files) => derive(stage, what, { layers: [...stage.layers, files] }),
  )

/** The command reaches public hosts, through a proxy of ours. */
export const run = (stage: Stage, argv: ReadonlyArray<string>, args: Readonly<Record<string, string>>) =>
  withLayer(stage, ["run", argv, args], (changes) =>
    Effect.gen(function* () {
      const command = Effect.gen(function* () {
        const downloads = yield* Downloads.openPassing
        const { env, ...image } = grantOf(stage, {
          changes,
          mounts: [shown(Downloads.FOLDER, downloads.folder)],
        })
        const limits = { processes: MAX_PROCESSES, fileBytes: yield* Store.roomIn(changes) }
        const session = yield* (yield* Sandbox).session({
          image,
          env: { ...args, ...env },
          limits,
          readOnly: [],
          writable: [],
          hidden: [],
        })
        const started = yield* session.spawn({
          argv,
          cwd: stage.config.workdir,
          env: yield* downloads.serve(session),
        })
        return yield* Effect.raceFirst(
          Process.collect(started, { maxOutputBytes: 64 * 1024 }),
          Effect.flatMap(
            Store.diskNearlyFull(changes),
            () => new ImageError({ message: "it nearly filled the disk" }),
          ),
        )
      })
      const outcome = yield* Effect.scoped(command)
      if (outcome.code !== 0) {
        const last = [outcome.stdout, outcome.stderr]
          .flatMap(({ text }) => text.trimEnd().split("\n").slice(-OUTPUT_LINES))
          .filter(Boolean)
        return yield* new ImageError({
          message: `it ${Process.describe(outcome)}:\n${last.map((line) => `  | ${line}`).join("\n")}`,
        })
      }
      yield* Progress.log(outcome.stdout.text.trimEnd().split("\n").at(-1) ?? "")
      yield* Layers.perform(Layers.filesOf(changes), { action: "disarm" })
    }),
  )

type Adding = Omit<Extract<Layers.Order, { action: "add" }>, "action" | "maxBytes">

const add = (stage: Stage, content: string | undefined, { archive, ...order }: Adding) =>
  withLayer(stage, ["add", content, order], (changes) =>
    Effect.flatMap(Store.roomIn(changes), (maxBytes) =>
      Layers.perform(
        { layers: stage.layers, changes },
        { action: "add", maxBytes, ...order, ...(archive && { archive }) },
      ),
    ),
  )

export const makeFolder = (stage: Stage, into: string) =>
  add(stage, undefined, { into, owner: stage.config.user || undefined })

export const addArchive = (stage: Stage, archive: string, into: string) =>
  Effect.flatMap(Tree.hashFile(archive), (hash) => add(stage, hash, { archive, into }))

export interface Copy extends Pick<Adding, "into" | "owner" | "mode"> {
  readonly patterns: ReadonlyArray<string>
  readonly ignore: string
  /** The destination was written with a slash at its end. */
  readonly isFolder: boolean
}

export const copy = (stage: Stage, from: string | Stack, { patterns, ignore, isFolder, ...adding }: Copy) =>
  Effect.gen(function* () {
    const archive = join(yield* Scratch.folder, "selected.tar")
    const { hash, isOneFile = false } = yield* Layers.perform(from, {
      action: "select",
      archive,
      patterns,
      ignore,
    })
    const copied = yield* add(stage, hash, { ...adding, archive, asFile: isOneFile && !isFolder })
    return yield* Effect.as(Storage.remove(archive), copied)
  })
