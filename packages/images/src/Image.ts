/** A root file system and its settings, ready to start. */
import * as Schema from "effect/Schema"

export const Config = Schema.Struct({
  env: Schema.Record({ key: Schema.String, value: Schema.String }),
  workdir: Schema.String,
  /** As `NAME[:GROUP]` or by number. It is empty for root. */
  user: Schema.String,
  entrypoint: Schema.Array(Schema.String),
  /** What runs a Dockerfile's commands. */
  shell: Schema.Array(Schema.String),
})
export type Config = typeof Config.Type

export const EMPTY: Config = {
  env: { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" },
  workdir: "/",
  user: "",
  entrypoint: [],
  shell: ["/bin/sh", "-c"],
}

export const Image = Schema.Struct({
  name: Schema.String,
  /** Of a pulled image, its manifest's. Of a built one, the hash of its bases, its instructions and its files. */
  digest: Schema.String,
  /** Folders in the cache, the lowest first. They are safe from pruning while the scope that gave them is open. */
  layers: Schema.Array(Schema.String),
  config: Config,
  /** The digests of the images from which this one was built. */
  bases: Schema.optional(Schema.Array(Schema.String)),
})
export type Image = typeof Image.Type

export class ImageError extends Schema.TaggedError<ImageError>()("ImageError", { message: Schema.String }) {}
