/**
 * Moves files between tar archives and layers. A program of ours does that as the image's root, locked into the one
 * folder, so that no link or name in an archive or a layer leads anywhere else.
 */
import { runOnHost } from "@eval-guard/base/HostCommand"
import { ownPackage } from "@eval-guard/base/Locations"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import { imagesOf, Sandbox, type SandboxUnavailable, type Stack } from "@eval-guard/core/Sandbox"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { chmodSync, existsSync } from "node:fs"
import { rm } from "node:fs/promises"
import { join } from "node:path"
import { ImageError } from "./Image.ts"
import { Answer, type Done, type Order } from "./internal/layers/protocol.ts"

export type { Done, Order }

/** An archive or a layer is too large, or is no proper one. The machine is not at fault. */
export class BadLayer extends Schema.TaggedError<BadLayer>()("BadLayer", { message: Schema.String }) {}

export type Failure = BadLayer | ImageError | SandboxUnavailable | Storage.StorageError

/** The folder in which a layer's files lie, within the folder that took the changes. */
export const filesOf = (changes: string): string => join(changes, "upper")

const decodeAnswer = Schema.decodeUnknownOption(Schema.parseJson(Answer))

/** Carries out an order in a plain folder, or in the root that a stack makes. */
export const perform = (place: string | Stack, order: Order): Effect.Effect<Done, Failure, Sandbox> =>
  Effect.gen(function* () {
    const { asRoot, root, explain } = yield* imagesOf(yield* Sandbox)
    const [folder, stack] = typeof place === "string" ? [place, undefined] : [root, place]
    yield* Effect.forEach([stack?.changes ?? []].flat(), Storage.makeFolder)
    const program = [
      process.execPath,
      join(ownPackage.root, "dist", "layers.js"),
      folder,
      JSON.stringify(order),
    ]
    const { lines } = yield* runOnHost({ argv: asRoot(program, stack), env: {}, quiet: true })
    if (lines.at(-1)?.startsWith("eval-guard: ")) return yield* explain(lines.join("\n"))
    const answer = Option.getOrUndefined(decodeAnswer(lines.at(-1)))
    if (answer === undefined || ("problem" in answer && !answer.isOwn))
      return yield* new ImageError({
        message: `A layer could not be handled: ${answer?.problem ?? lines.at(-1) ?? "its program was killed"}.`,
      })
    return "problem" in answer ? yield* new BadLayer({ message: answer.problem }) : answer
  })

/** Gives a folder for a container's changes, which goes with the scope, whoever then owns its files. */
export const temporary: Effect.Effect<
  string,
  SandboxUnavailable | Storage.StorageError,
  Sandbox | Scope.Scope
> = Effect.gen(function* () {
  const [{ asRoot }, changes] = [yield* imagesOf(yield* Sandbox), join(yield* Scratch.folder, "changes")]
  yield* Storage.makeFolder(changes)
  const asOwner = Effect.tryPromise(async () => {
    // Overlayfs gives this folder no rights at all.
    if (existsSync(join(changes, "work", "work"))) chmodSync(join(changes, "work", "work"), 0o700)
    await rm(changes, { recursive: true })
  })
  yield* Effect.addFinalizer(() =>
    Effect.orElse(asOwner, () =>
      runOnHost({ argv: asRoot(["rm", "-rf", "--", changes]), env: process.env, quiet: true }),
    ),
  )
  return changes
})
