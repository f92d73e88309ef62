/** A kit as its repository has it, in the cache. */
import * as Cache from "@eval-guard/base/Cache"
import { redact } from "@eval-guard/base/Passwords"
import type { Phrase } from "@eval-guard/base/Phrase"
import * as Progress from "@eval-guard/base/Progress"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { SourceError } from "../../SourceError.ts"
import * as Git from "../git.ts"
import type { Kit } from "../manifest.ts"
import { say } from "../phrases.ts"

export const MAX_FILE_BYTES = 64 * 1024 * 1024

export interface Files {
  /** The commit's full id. */
  readonly commit: string
  /** The repository's root, with the licence, the kit and its hidden folders. */
  readonly root: string
  readonly folder: string
  /** Files beneath `root` that the agent must not have. */
  readonly secrets: ReadonlyArray<string>
}

const sha256 = (text: string, encoding: BufferEncoding = "utf8"): string =>
  createHash("sha256").update(text, encoding).digest("hex")

/** Hashes are published from Windows as well, so either line ending matches. */
const hashesOf = (content: Buffer): ReadonlyArray<string> => {
  const text = content.toString("latin1")
  return [text, text.replace(/\r?\n/g, "\n"), text.replace(/\r?\n/g, "\r\n")].map((form) =>
    sha256(form, "latin1"),
  )
}

/** A few digits of a commit are a weak pin, so nothing enters the cache unless the known hashes match too. */
const verify = (
  kit: Kit,
  root: string,
  origin: { readonly commit: string; readonly url: string },
): Effect.Effect<void, SourceError | Storage.StorageError> =>
  Effect.gen(function* () {
    const mismatch = (fault: Phrase): SourceError =>
      SourceError.of(say.otherKit({ ...origin, fault }), say.checkKit)
    const { sha256: expected = {}, hidden = [] } = kit
    const inKit = [...kit.files, ...(kit.baseline ?? []), ...Object.keys(expected)]
    const absent = [...inKit.map((name) => join(kit.folder, name)), ...hidden].find(
      (path) => !existsSync(join(root, path)),
    )
    if (absent !== undefined) return yield* mismatch(say.lacksFile({ name: absent }))

    const link = (yield* Tree.scan(root)).find(({ type }) => type === "link")
    if (link !== undefined) return yield* mismatch(say.isLink({ path: link.path }))

    for (const [name, hash] of Object.entries(expected)) {
      const found = hashesOf(
        yield* Storage.readBytes(join(root, kit.folder, name), { maxBytes: MAX_FILE_BYTES }),
      )
      if (!found.includes(hash)) return yield* mismatch(say.otherHash({ name, found: found[0] ?? "", hash }))
    }
  })

const listSecrets = ({ folder, baseline, hidden = [] }: Kit, root: string) =>
  Effect.map(
    Effect.forEach(hidden, (path) =>
      Effect.map(Storage.list(join(root, path)), (names) => names.map((name) => join(path, name))),
    ),
    // Only the first source is the baseline's secret. Every bot shares the others, such as a main loop.
    (files) => [...files.flat(), ...(baseline ? [join(folder, baseline[0])] : [])],
  )

export const obtain = (
  kit: Kit,
  road: Git.Road,
): Effect.Effect<Files, SourceError | Storage.StorageError, Scope.Scope> =>
  Effect.gen(function* () {
    const { commit: pin, folder, files, baseline, hidden = [] } = kit
    const key = sha256(JSON.stringify([folder, files, baseline, hidden, kit.sha256])).slice(0, 16)
    const cached = yield* Cache.folder(join("kits", `${pin}-${key}`), (draft) =>
      Effect.gen(function* () {
        const root = join(draft, "tree")
        yield* Storage.makeFolder(root)
        const patterns = ["/LICEN[CS]E*", ...[folder, ...hidden].map((path) => `/${path}/`)]
        const commit = yield* Git.fetchPart(pin, patterns, root, road)
        yield* verify(kit, root, { commit, url: redact(road.url) })
        yield* Progress.log(`${pin} is ${commit}`)
        yield* Storage.replace(join(draft, "commit"), commit)
      }),
    )
    const root = join(cached, "tree")
    return {
      commit: yield* Storage.readText(join(cached, "commit"), { maxBytes: 100 }),
      root,
      folder: join(root, folder),
      secrets: yield* listSecrets(kit, root),
    }
  })
