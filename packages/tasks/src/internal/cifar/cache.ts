/** The folder `cifar10/` of the cache. */
import * as Cache from "@eval-guard/base/Cache"
import { Locations } from "@eval-guard/base/Locations"
import { redact } from "@eval-guard/base/Passwords"
import * as Paths from "@eval-guard/base/Paths"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { SourceError } from "../../SourceError.ts"
import { discard, download, type Road } from "../download.ts"
import type { Dataset } from "../manifest.ts"
import { say } from "../phrases.ts"
import * as Proxy from "../proxy.ts"
import { sizes, unpack } from "./archive.ts"
import { hold } from "./lock.ts"

export interface Data {
  /** The folder holds the test labels, so no sandbox gets it. */
  readonly folder: string
  /** Whether the archive had the task's checksum. Null where another program filled the cache. */
  readonly official: boolean | null
}

const SOURCE_FILE = "source.json"
const source = Storage.document(Schema.Struct({ sha256: Schema.String }))

const isUrl = (address: string): boolean => /^https?:\/\//i.test(address) && URL.canParse(address)

const chooseMirror = ({ mirrors }: Dataset, choice: string) => {
  const known = Object.entries(mirrors).find(([name]) => choice === "" || name === choice.toLowerCase())
  const address = known?.[1] ?? choice
  if (isUrl(address) || existsSync(Paths.absolute(address)))
    return Effect.succeed({ address, isCustom: known === undefined })
  return SourceError.of(
    say.unknownMirror({ choice: redact(address) }),
    say.knownOnes({ names: Object.keys(mirrors) }),
  )
}

const fill = (folder: string, dataset: Dataset, choice: string, road: Road) =>
  Effect.gen(function* () {
    const { address, isCustom } = yield* chooseMirror(dataset, choice)
    const through = road.proxy === "" ? say.mayNeedCifarProxy : say.proxyWas({ proxy: redact(road.proxy) })
    const fault = (what: Phrase): SourceError =>
      SourceError.of(
        say.mirrorFailed({ address: redact(address), what }),
        say.tryAnotherMirror({ names: Object.keys(dataset.mirrors), road: through }),
      )

    const partial = join(folder, "archive.part")
    if (isUrl(address)) {
      yield* Progress.step(say.downloadingCifar({ address: redact(address) }))
      yield* Effect.catchTag(download(address, road, partial), "DownloadFailed", ({ what }) =>
        Proxy.blame(fault(what), road.proxy, say.checkCifarProxy),
      )
    }
    const archive = Paths.real(isUrl(address) ? partial : Paths.absolute(address))

    yield* Progress.step(say.unpackingCifar)
    const sha256 = yield* Tree.hashFile(archive)
    const files = yield* unpack(archive, dataset.batch_images).pipe(
      Effect.mapError((problem) => fault(say.notCifar({ problem }))),
      Effect.filterOrFail(
        () => isCustom || sha256 === dataset.sha256,
        () => fault(say.unofficialCifar({ sha256 })),
      ),
      Effect.tapError(() => discard(partial)),
    )

    // In this order, a crash never leaves a complete cache that mixes two archives or names the wrong one.
    yield* Effect.forEach(files.keys(), (name) => Storage.remove(join(folder, name)))
    yield* source.write(join(folder, SOURCE_FILE), { sha256 })
    yield* Effect.forEach(files, ([name, content]) => Storage.replace(join(folder, name), content))
    yield* discard(partial)
  })

/** `choice` is a mirror's name, a URL, a path, or empty for the first mirror. A complete cache needs none. */
export const obtain = (
  dataset: Dataset,
  choice: string,
  road: Road,
): Effect.Effect<Data, SourceError | Storage.StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const folder = join(Paths.real((yield* Locations).cache), "cifar10")
    const lock = join(folder, ".download.lock")
    const isComplete = (): boolean =>
      sizes(dataset.batch_images).every(
        ([name, size]) => statSync(join(folder, name), { throwIfNoEntry: false })?.size === size,
      )

    yield* Storage.makeFolder(folder)
    yield* Cache.use(folder)
    if (existsSync(lock) || !isComplete()) {
      const fillOnce = Effect.when(fill(folder, dataset, choice, road), () => !isComplete())
      yield* Effect.scoped(Effect.all([Storage.makeFolder(folder), hold(lock), fillOnce]))
    }
    const known = yield* source.read(join(folder, SOURCE_FILE))
    return {
      folder,
      official: Option.getOrNull(Option.map(known, ({ sha256 }) => sha256 === dataset.sha256)),
    }
  })
