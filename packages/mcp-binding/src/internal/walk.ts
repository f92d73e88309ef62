/** Lists what lies beneath a folder. ripgrep does not serve here, since it lists neither folders nor links. */
import * as Effect from "effect/Effect"
import * as Paths from "eval-guard/Paths"
import type { Location } from "eval-guard/Sandbox"
import { join, relative } from "node:path"
import { forbiddenIn, fromRaw, literally, naming, type Raw, scan, toRaw } from "./search.ts"
import type { Session } from "./tool.ts"

export interface Walk {
  /** The folder's path in the sandbox. */
  readonly root: string
  /** The folder as the model is shown it. */
  readonly shownAs: string
  readonly depth: number
  readonly entersGit: boolean
  /** Without this, the walk only finds what a search would not enter. */
  readonly visit?: (path: Raw, isFolder: boolean) => void
}

const ENTRY = { record: /(.)([^\0]*)\0/gy, terminator: "\0" }

/** Visits each entry by its path from the root. Links are visited and not followed, so a walk cannot loop or leave. */
export const walk = (session: Session, { root, shownAs, depth, entersGit, visit }: Walk) =>
  Effect.gen(function* () {
    const forbidden = forbiddenIn(session, root).flatMap((path) => ["-path", literally(path), "-prune", "-o"])
    const argv = [
      ["find", "-H", root, "-mindepth", "1", ...(depth < Infinity ? ["-maxdepth", `${depth}`] : [])],
      forbidden,
      entersGit ? [] : ["-name", ".git", "-type", "d", "-prune", "-printf", "G%P\\0", "-o"],
      [...(visit ? [] : ["-type", "l"]), "-printf", "%y%P\\0"],
    ].flat()

    const [links, gits, folders] = [new Set<Raw>(), new Set<Raw>(), new Set<Raw>([""])]
    const groups = new Map([
      ["l", links],
      ["G", gits],
      ["d", folders],
    ])
    const { complaint } = yield* scan(session, argv, ENTRY, ([, type = "", path = ""]) => {
      if (path.split("/").length < depth) groups.get(type)?.add(path)
      visit?.(path, type === "d" || type === "G")
      return true
    })

    const shown = (paths: Iterable<Raw>): ReadonlyArray<Raw> =>
      [...paths].map((path) => join(toRaw(shownAs), path))
    const linksWhere = (test: (leadsTo: Location) => boolean) =>
      Effect.filter(links, (link) =>
        Effect.match(session.locate(join(root, fromRaw(link))), { onSuccess: test, onFailure: () => true }),
      ).pipe(Effect.map(shown))

    /** Names what was not entered. A link that stays beneath the root hides no content, but may hide names. */
    const gaps = (about: "content" | "names"): Effect.Effect<ReadonlyArray<string>> =>
      Effect.map(
        linksWhere(
          ({ target }) =>
            !Paths.isWithin(target, root) ||
            (about === "names" && folders.has(toRaw(relative(root, target)))),
        ),
        (unseen) => [
          ...naming("Links that were not followed", unseen),
          ...naming("Not searched unless given as path", shown(gits)),
        ],
      )
    return { complaint, gaps, linksOutOfReach: linksWhere(({ isRefused }) => isRefused) }
  })
