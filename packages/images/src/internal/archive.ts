/** Loads an archive in OCI's layout or from `docker save`. Its members are stored by number, never by their names. */
import * as Paths from "@eval-guard/base/Paths"
import * as Progress from "@eval-guard/base/Progress"
import * as Scratch from "@eval-guard/base/Scratch"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { appendFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { list, type ReadEntry } from "tar"
import { ImageError } from "../Image.ts"
import * as Manifest from "./manifest.ts"
import { parseReference } from "./reference.ts"
import * as Store from "./store.ts"

const MAX_MEMBERS = 10_000

const Saved = Schema.Array(
  Schema.Struct({
    Config: Schema.String,
    RepoTags: Schema.optionalWith(Schema.Array(Schema.String), { nullable: true }),
    Layers: Schema.Array(Schema.String),
  }),
)

/** Gives the file of each member by its name. */
const unpack = (archive: string, folder: string, maxBytes: number) =>
  Storage.attempt("read", archive, async () => {
    const [files, links] = [new Map<string, string>(), new Map<string, string>()]
    let [bytes, members] = [0, 0]
    const onReadEntry = (entry: ReadEntry): void => {
      if ((bytes += entry.size) > maxBytes || ++members > MAX_MEMBERS)
        throw new Error(`it has more than ${maxBytes} bytes or ${MAX_MEMBERS} members`)
      const [name, file] = [join("/", entry.path), join(folder, `${members}`)]
      if (entry.type === "SymbolicLink") links.set(name, join(dirname(name), entry.linkpath ?? ""))
      if (entry.type !== "File") return
      files.set(name, file)
      writeFileSync(file, "")
      entry.on("data", (chunk) => appendFileSync(file, chunk))
    }
    list({ file: archive, sync: true, strict: true, onReadEntry })
    return (name: string): string | undefined => files.get(links.get(join("/", name)) ?? join("/", name))
  })

export const load = (path: string, givenName: string | undefined) =>
  Effect.gen(function* () {
    const [archive, folder] = [Paths.absolute(path), yield* Scratch.folder]
    yield* Progress.step(`Loading ${archive}`)
    const locate = yield* unpack(archive, folder, yield* Store.roomIn(folder))
    const fileOf = (member: string): Effect.Effect<string, ImageError> =>
      Effect.mapError(Effect.fromNullable(locate(member)), () =>
        Manifest.invalid(archive, `it lacks ${member}`),
      )
    const read = (member: string) =>
      Effect.flatMap(fileOf(member), (file) =>
        Storage.readBytes(file, { maxBytes: Manifest.MAX_DOCUMENT_BYTES }),
      )
    const blobOf = (digest: string): string => join("blobs", ...digest.split(":"))
    const sourceWith = (memberOf: (digest: string) => string): Manifest.Source => ({
      document: (_, digest) => read(blobOf(digest)),
      layer: ({ digest }) =>
        Effect.flatMap(fileOf(memberOf(digest)), (file) =>
          Effect.map(Tree.hashFile(file), (hex) => ({ file, digest: `sha256:${hex}` })),
        ),
    })
    const nameOr = (own: string | undefined) => {
      const name = givenName ?? own
      return name === undefined
        ? new ImageError({ message: `An image in ${archive} has no name. Give it one.` })
        : Effect.map(parseReference(name), (parsed) => parsed.name)
    }

    if (locate("index.json") !== undefined) {
      const { manifests } = yield* Manifest.decode(archive, Manifest.Index, yield* read("index.json"))
      return yield* Effect.forEach(manifests, ({ digest, annotations = {} }) =>
        Effect.gen(function* () {
          // The second often holds only a tag.
          const own =
            annotations["io.containerd.image.name"] ??
            /.*[:/].*/.exec(annotations["org.opencontainers.image.ref.name"] ?? "")?.[0]
          const [name, top] = [yield* nameOr(own), yield* read(blobOf(digest))]
          yield* Manifest.checkDigest(name, digest, Manifest.digestOf(top))
          return yield* Manifest.resolve(sourceWith(blobOf), name, top)
        }),
      )
    }
    return yield* Effect.forEach(
      yield* Manifest.decode(archive, Saved, yield* read("manifest.json")),
      ({ Config, RepoTags, Layers }) =>
        Effect.gen(function* () {
          const [name, config] = [yield* nameOr(RepoTags?.[0]), yield* read(Config)]
          const settings = yield* Manifest.decode(name, Manifest.Settings, config)
          const digests = settings.rootfs?.diff_ids ?? []
          const source = sourceWith((digest) => Layers[digests.indexOf(digest)] ?? digest)
          return yield* Manifest.assemble(
            source,
            { name, digest: Manifest.digestOf(config) },
            settings,
            digests.map((digest) => ({ digest, size: 0 })),
          )
        }),
    )
  })
