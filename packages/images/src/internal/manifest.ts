/** Reads OCI's and Docker's documents, and stores the image that they describe. Every blob is held to its digest. */
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { createHash } from "node:crypto"
import { join } from "node:path"
import { type Config, EMPTY, type Image, ImageError } from "../Image.ts"
import * as Layers from "../Layers.ts"
import { DIGEST } from "./reference.ts"
import * as Store from "./store.ts"

export const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch

export const MAX_DOCUMENT_BYTES = 8 * 1024 * 1024
const MAX_LAYERS = 128
const MAX_INDEXES = 3
const LAYERS_AT_ONCE = 3

const { Array: List, String: Text, Struct, optional } = Schema
const nullable = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })

export const Digest = Text.pipe(Schema.pattern(DIGEST))
const Platform = Struct({ architecture: optional(Text), os: optional(Text) })
const Descriptor = Struct({
  digest: Digest,
  size: Schema.NonNegativeInt,
  platform: optional(Platform),
  annotations: optional(Schema.Record({ key: Text, value: Text })),
})
export type Descriptor = typeof Descriptor.Type

export const Index = Struct({ manifests: List(Descriptor) })
const Manifest = Struct({ config: Descriptor, layers: List(Descriptor) })

export const Settings = Struct({
  ...Platform.fields,
  rootfs: optional(Struct({ diff_ids: nullable(List(Digest)) })),
  config: nullable(
    Struct({
      Env: nullable(List(Text)),
      WorkingDir: nullable(Text),
      User: nullable(Text),
      Entrypoint: nullable(List(Text)),
      Shell: nullable(List(Text)),
    }),
  ),
})

/** A registry or an archive. Neither is trusted to give what it is asked for. */
export interface Source {
  readonly document: (
    kind: "manifests" | "blobs",
    digest: string,
  ) => Effect.Effect<Buffer, ImageError | Storage.StorageError>
  /** Gives a file with a layer, which may be `spare`, and the digest of that file. */
  readonly layer: (
    layer: Descriptor,
    spare: string,
  ) => Effect.Effect<{ readonly file: string; readonly digest: string }, ImageError | Storage.StorageError>
}

export const digestOf = (bytes: Uint8Array): string =>
  `sha256:${createHash("sha256").update(bytes).digest("hex")}`

export const invalid = (name: string, problem: string): ImageError =>
  new ImageError({ message: `The image ${name} cannot be used: ${problem}.` })

export const decode = <A, I>(
  name: string,
  schema: Schema.Schema<A, I>,
  bytes: Buffer,
): Effect.Effect<A, ImageError> =>
  Effect.mapError(Schema.decode(Schema.parseJson(schema))(bytes.toString()), () =>
    invalid(name, "one of its documents is neither OCI's nor Docker's"),
  )

export const checkDigest = (name: string, wanted: string, found: string): Effect.Effect<void, ImageError> =>
  wanted === found ? Effect.void : invalid(name, `what came as ${wanted} has the digest ${found}`)

const fits = ({ os = "linux", architecture = ARCHITECTURE }: typeof Platform.Type = {}): boolean =>
  os === "linux" && architecture === ARCHITECTURE

const unfit = (name: string, platforms: ReadonlyArray<typeof Platform.Type | undefined>): ImageError =>
  invalid(
    name,
    `it is for ${platforms.map((each) => `${each?.os}/${each?.architecture}`).join(", ") || "no platform"}, and this machine is linux/${ARCHITECTURE}`,
  )

const configOf = ({ config }: typeof Settings.Type): Config => ({
  env: {
    ...EMPTY.env,
    ...Object.fromEntries(
      (config?.Env ?? []).map((pair) => [pair.split("=")[0] ?? "", pair.slice(pair.indexOf("=") + 1)]),
    ),
  },
  workdir: config?.WorkingDir || EMPTY.workdir,
  user: config?.User ?? "",
  entrypoint: config?.Entrypoint ?? [],
  shell: config?.Shell ?? EMPTY.shell,
})

export const assemble = (
  source: Source,
  { name, digest }: Pick<Image, "name" | "digest">,
  settings: typeof Settings.Type,
  descriptors: ReadonlyArray<Descriptor>,
) =>
  Effect.gen(function* () {
    if (!fits(settings)) return yield* unfit(name, [settings])
    if (descriptors.length > MAX_LAYERS) return yield* invalid(name, `it has more than ${MAX_LAYERS} layers`)
    const unpack = (layer: Descriptor, changes: string) =>
      Effect.gen(function* () {
        const [spare, maxBytes] = [join(changes, "blob"), yield* Store.roomIn(changes)]
        if (layer.size > maxBytes)
          return yield* invalid(name, `a layer has ${layer.size} bytes, and there is room for ${maxBytes}`)
        const { file, digest: found } = yield* source.layer(layer, spare)
        yield* checkDigest(name, layer.digest, found)
        yield* Layers.perform(Layers.filesOf(changes), { action: "restore", archive: file, maxBytes })
        yield* Storage.remove(spare)
      }).pipe(
        Effect.catchTag("BadLayer", ({ message }) =>
          invalid(name, `its layer ${layer.digest} is refused, since ${message}`),
        ),
      )
    const layers = yield* Effect.forEach(
      descriptors,
      (layer) => Store.layer(layer.digest, (changes) => unpack(layer, changes)),
      { concurrency: LAYERS_AT_ONCE },
    )
    // A stack cannot hold one folder twice, and the upper of the two hides the lower.
    const distinct = layers.filter((files, index) => layers.lastIndexOf(files) === index)
    return yield* Store.remember(name, { name, digest, layers: distinct, config: configOf(settings) })
  })

/** `top` is a manifest, or an index of those for several platforms. */
export const resolve = (source: Source, name: string, top: Buffer) =>
  Effect.gen(function* () {
    const fetch = (kind: "manifests" | "blobs", { digest }: Descriptor) =>
      Effect.tap(source.document(kind, digest), (bytes) => checkDigest(name, digest, digestOf(bytes)))
    const Either = Schema.Union(Manifest, Index)
    let document = yield* decode(name, Either, top)
    for (let depth = 0; "manifests" in document; depth++) {
      const own: Descriptor | undefined = document.manifests.find(({ platform }) => fits(platform))
      if (own === undefined || depth === MAX_INDEXES)
        return yield* unfit(
          name,
          document.manifests.map(({ platform }) => platform),
        )
      document = yield* decode(name, Either, yield* fetch("manifests", own))
    }
    const settings = yield* decode(name, Settings, yield* fetch("blobs", document.config))
    return yield* assemble(source, { name, digest: digestOf(top) }, settings, document.layers)
  })
