import * as Either from "effect/Either"
import { ImageError } from "../Image.ts"

export interface Reference {
  /** The one spelling under which the image is stored. */
  readonly name: string
  readonly registry: string
  readonly repository: string
  /** A digest, or else a tag. */
  readonly version: string
}

export const DIGEST = /^sha256:[0-9a-f]{64}$/

const FORM =
  /^(?:(?<registry>localhost|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+)\/)?(?<path>[a-z\d][a-z\d_.-]*(?:\/[a-z\d][a-z\d_.-]*)*)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha256:[0-9a-f]{64}))?$/

export const parseReference = (text: string): Either.Either<Reference, ImageError> => {
  const {
    path,
    tag = "latest",
    digest,
    ...rest
  } = (text.length < 512 ? FORM.exec(text)?.groups : undefined) ?? {}
  if (path === undefined)
    return Either.left(
      new ImageError({
        message: `"${text}" is no image's name, such as debian:13 or ghcr.io/owner/name@sha256:….`,
      }),
    )
  const registry = (rest["registry"] ?? "docker.io").toLowerCase().replace(/^index\.docker\.io$/, "docker.io")
  const repository = registry === "docker.io" && !path.includes("/") ? `library/${path}` : path
  const name = `${registry}/${repository}${digest === undefined ? `:${tag}` : `@${digest}`}`
  return Either.right({ name, registry, repository, version: digest ?? tag })
}
