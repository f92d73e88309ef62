/** Pulls, loads and builds images, into a store that all processes share. Its parts load only when they are used. */
import type { StorageError } from "@eval-guard/base/Storage"
import type { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import type { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Image, ImageError } from "./Image.ts"
import type { Recipe } from "./internal/build.ts"

export { list, type Listed, remove } from "./internal/store.ts"
export type { Recipe }

export type Failure = ImageError | SandboxUnavailable | StorageError

/** An image is safe from pruning while the scope is open. */
export type Needs = Sandbox | Settings | Scope.Scope

export type Obtaining<A> = Effect.Effect<A, Failure, Needs>

/** A tag is looked up once, and then means the same image until it is pulled with `refresh`. */
export const pull = (reference: string, options: { readonly refresh?: boolean } = {}): Obtaining<Image> =>
  Effect.flatMap(
    Effect.promise(() => import("./internal/pull.ts")),
    (module) => module.pull(reference, options.refresh ?? false),
  )

/** Stores the images of an OCI or `docker save` archive, under their own names or else under `name`. */
export const load = (archive: string, name?: string): Obtaining<ReadonlyArray<Image>> =>
  Effect.flatMap(
    Effect.promise(() => import("./internal/archive.ts")),
    (module) => module.load(archive, name),
  )

/** Builds an image, or gives the one that the same files made before. */
export const build = (recipe: Recipe): Obtaining<Image> =>
  Effect.flatMap(
    Effect.promise(() => import("./internal/build.ts")),
    (module) => module.build(recipe),
  )
