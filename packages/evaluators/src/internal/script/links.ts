/** The verifier can read `tests/`, so a link into it would pass the expected output off as the submission's. */
import * as Paths from "@eval-guard/base/Paths"
import * as Storage from "@eval-guard/base/Storage"
import * as Tree from "@eval-guard/base/Tree"
import * as Effect from "effect/Effect"
import { dirname, isAbsolute, join } from "node:path"

/** Removes the links that leave the submission, except links to programs, which a virtualenv has. */
export const removeOutwardLinks = (
  submission: string,
  scratch: string,
): Effect.Effect<void, Storage.StorageError> =>
  Effect.gen(function* () {
    const isHarmless = (link: string, target: string): boolean => {
      // This avoids `path.join`, which would fold `link/..` without looking at the link.
      const end = Paths.real(isAbsolute(target) ? target : `${dirname(link)}/${target}`)
      return Paths.isWithin(end, submission) || (Paths.isExecutable(end) && !Paths.isWithin(end, scratch))
    }
    const outward = (yield* Tree.scan(submission)).filter(
      (entry) => entry.type === "link" && !isHarmless(join(submission, entry.path), entry.target),
    )
    yield* Effect.forEach(outward, ({ path }) => Storage.remove(join(submission, path)), { discard: true })
  })
