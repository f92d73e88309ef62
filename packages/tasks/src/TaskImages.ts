/** The images that tasks name, pulled or built once. */
import type { StorageError } from "@eval-guard/base/Storage"
import type { ImageGrant } from "@eval-guard/core/Policy"
import type { Sandbox, SandboxUnavailable } from "@eval-guard/core/Sandbox"
import { Settings } from "@eval-guard/core/Settings"
import { grantOf } from "@eval-guard/images/Container"
import type { Image } from "@eval-guard/images/Image"
import * as Images from "@eval-guard/images/Images"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Environment } from "./internal/harbor.ts"
import { say } from "./internal/phrases.ts"
import { SourceError } from "./SourceError.ts"
import type { Task } from "./Task.ts"
import * as TaskFiles from "./TaskFiles.ts"

export type Failure = SandboxUnavailable | SourceError | StorageError

type Obtaining<A> = Effect.Effect<A, Failure, Sandbox | Settings | Scope.Scope>

const BUILD_SECONDS = 3600

const asSource = <A>(obtaining: Images.Obtaining<A>): Obtaining<A> =>
  Effect.catchTag(obtaining, "ImageError", ({ message }) => SourceError.saying(message))

export const ofEnvironment = ({
  context,
  image,
  copiesContext,
  workdir,
  buildSeconds: timeoutSeconds,
}: Environment): Obtaining<Image> =>
  Effect.gen(function* () {
    const more = workdir && `WORKDIR "${workdir.replace(/["$\\]/g, "\\$&")}"`
    if (image === undefined) return yield* Images.build({ context, more, timeoutSeconds })
    const pulled = yield* Images.pull(image)
    if (!copiesContext && !more) return pulled
    const text = [`# ${pulled.digest}`, `FROM ${image}`, more, copiesContext && "COPY . ."]
      .filter(Boolean)
      .join("\n")
    return yield* Images.build({ context: copiesContext ? context : undefined, text, timeoutSeconds })
  }).pipe(asSource)

/** Gives the image of a task in our own form, if it names one. Its programs run as root, who owns the workspace. */
export const own = (task: Task): Obtaining<(Image & { readonly grant: ImageGrant }) | undefined> => {
  const { image } = task
  if (image === undefined) return Effect.succeed(undefined)
  const obtaining = image.startsWith("./")
    ? Images.build({ context: TaskFiles.locate(task, image), timeoutSeconds: BUILD_SECONDS })
    : Images.pull(image)
  return Effect.map(asSource(obtaining), (found) => ({
    ...found,
    grant: grantOf({ ...found, config: { ...found.config, user: "" } }),
  }))
}

/** Fills in each value that is `${NAME}` or `${NAME:-default}`. A task is someone else's, so it reads only what is allowed. */
export const withHostVariables = (
  env: Readonly<Record<string, string>>,
): Effect.Effect<Readonly<Record<string, string>>, SourceError, Settings> =>
  Effect.gen(function* () {
    const { allowedVariables } = yield* (yield* Settings).current
    const filled: Record<string, string> = {}
    for (const [key, text] of Object.entries(env)) {
      const [, name, fallback] = /^\$\{(\w+)(?::-(.*))?\}$/s.exec(text) ?? []
      const value =
        name === undefined ? text : (allowedVariables.includes(name) && process.env[name]) || fallback
      if (value === undefined)
        return yield* SourceError.of(
          say.needsVariable({ name: name ?? "" }),
          say.allowVariable({ name: name ?? "" }),
        )
      filled[key] = value
    }
    return filled
  })
