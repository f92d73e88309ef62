import * as Progress from "@eval-guard/base/Progress"
import { Settings } from "@eval-guard/core/Settings"
import * as Effect from "effect/Effect"
import { ImageError } from "../Image.ts"
import { checkDigest, digestOf, resolve } from "./manifest.ts"
import { DIGEST, parseReference, type Reference } from "./reference.ts"
import * as Store from "./store.ts"

/** An entry is a URL for every registry, or `REGISTRY=URL` for one. */
const mirrorsOf = ({ registry }: Reference, entries: ReadonlyArray<string>): ReadonlyArray<string> =>
  entries.flatMap((entry) =>
    /^https?:/.test(entry) ? entry : entry.startsWith(`${registry}=`) ? entry.slice(registry.length + 1) : [],
  )

export const pull = (text: string, refresh: boolean) =>
  Effect.gen(function* () {
    const reference = yield* parseReference(text)
    const { name, version } = reference
    const stored = refresh ? undefined : yield* Store.find(name)
    if (stored !== undefined) return stored

    yield* Progress.step(`Pulling ${name}`)
    const { imageMirrors, stallSeconds } = yield* (yield* Settings).current
    const Registry = yield* Effect.promise(() => import("./registry.ts"))
    const from = (address: string) =>
      Effect.gen(function* () {
        const source = yield* Registry.connect(address, reference, stallSeconds)
        const top = yield* source.document("manifests", version)
        if (DIGEST.test(version)) yield* checkDigest(name, version, digestOf(top))
        return yield* resolve(source, name, top)
      })
    const mirrors = mirrorsOf(reference, imageMirrors)
    const problems: Array<string> = []
    for (const address of mirrors.length > 0 ? mirrors : [Registry.addressOf(reference)]) {
      const image = yield* Effect.catchTag(from(address), "ImageError", ({ message }) =>
        Effect.sync(() => void problems.push(message)),
      )
      if (image !== undefined) return image
    }
    const cure = problems.some((problem) => problem.includes("be pulled"))
      ? " The setting imageMirrors names a mirror, and `eval-guard images load` takes an archive."
      : ""
    return yield* new ImageError({ message: problems.join(" ") + cure })
  })
