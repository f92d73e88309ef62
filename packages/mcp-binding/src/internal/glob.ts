/** The tool that finds paths by their names. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { braceExpand, Minimatch, unescape } from "minimatch"
import { isAbsolute, join } from "node:path"
import * as Search from "./search.ts"
import { described, MAX_OUTPUT_BYTES, Mistake, type Session, type Tool, tool } from "./tool.ts"
import { walk } from "./walk.ts"

const MAX_ALTERNATIVES = 256
const OPTIONS = { dot: true, nonegate: true, nocomment: true, nobrace: true, normalize: true }

/** Splits each alternative of a pattern into the folder that it starts with and the rest, and groups them by folder. */
const byFolder = (
  alternatives: ReadonlyArray<string>,
  path: string,
): ReadonlyMap<string, ReadonlySet<string>> => {
  // Brackets also match themselves, as in the folder `app/[id]`.
  const readings = alternatives.flatMap((one) => [one, one.replace(/(?<!\\)[[\]]/g, "\\$&")])
  const groups = new Map<string, Set<string>>()
  for (const parts of readings.map((reading) => reading.split("/"))) {
    const lastName = parts.findLastIndex((part) => part !== "")
    const split = parts.findIndex(
      (part, index) => index >= lastName || new Minimatch(part, OPTIONS).hasMagic(),
    )
    const start = parts
      .slice(0, split)
      .map((part) => `${unescape(part)}/`)
      .join("")
    const folder = isAbsolute(start) ? start : `${path}/${start}`
    groups.set(folder, (groups.get(folder) ?? new Set<string>()).add(parts.slice(split).join("/")))
  }
  return groups
}

const depthOf = (path: string): number => path.replace(/\/$/, "").split("/").length

/** Searches one folder, or gives undefined if there is no such folder. */
const searchIn = (session: Session, folder: string, patterns: ReadonlyArray<string>, entersGit: boolean) =>
  Effect.gen(function* () {
    const { target, isRefused } = yield* session.locate(folder)
    // Outside the workspace the sandbox decides: it shows the system's folders, and records other attempts.
    const isThere =
      isRefused ||
      (yield* Search.inspect(session, folder).pipe(
        Effect.map(({ stats }) => stats.isDirectory()),
        Effect.catchIf(
          (error) => error._tag === "FileFailed" && ["ENOENT", "ENOTDIR"].includes(error.code),
          () => Effect.succeed(false),
        ),
      ))
    if (!isThere) return undefined

    const spelled = isAbsolute(folder) ? folder : `${session.workspace}/${folder}`
    const root = isRefused ? spelled : target
    const shownAs = Search.fromWorkspace(
      session,
      folder.split("/").includes("..") && !isRefused ? target : join(spelled),
    )
    const matchers = patterns.map((pattern) => new Minimatch(pattern, OPTIONS))
    const found = new Set<Search.Raw>()
    const walked = yield* walk(session, {
      root,
      shownAs,
      entersGit,
      depth: Math.max(...patterns.map((pattern) => (pattern.includes("**") ? Infinity : depthOf(pattern)))),
      visit: (path, isFolder) => {
        const name = Search.fromRaw(path)
        const fits = (matcher: Minimatch): boolean =>
          matcher.match(isFolder && matcher.pattern.endsWith("/") ? `${name}/` : name)
        if (matchers.some(fits)) found.add(join(Search.toRaw(shownAs), path, isFolder ? "/" : ""))
      },
    })
    return { ...walked, root, found }
  })

/** If not all paths fit, the shallowest stay, since dependencies and build output lie deep. */
const fitting = (paths: ReadonlyArray<Search.Raw>): ReadonlyArray<string> => {
  const ranked = paths
    .toSorted()
    .map((path) => ({ path, depth: depthOf(path) }))
    .toSorted((a, b) => a.depth - b.depth)
  let room = MAX_OUTPUT_BYTES
  const kept = ranked.filter(
    ({ path }) => room >= 0 && (room -= Buffer.byteLength(Search.showName(path)) + 1) >= 0,
  )
  const left = paths.length - kept.length
  return [
    ...kept
      .map(({ path }) => path)
      .toSorted()
      .map(Search.showName),
    ...(left > 0 ? [`[${left} more paths are left out. Narrow the pattern.]`] : []),
  ]
}

export const glob = (session: Session): Tool =>
  tool(
    "glob",
    {
      description: "Lists the files and folders that match a pattern, dot files and ignored files included.",
      input: Schema.Struct({
        pattern: described(
          Schema.String.pipe(Schema.minLength(1), Schema.maxLength(4096)),
          "Such as src/**/*.{cpp,hpp}. Only ** crosses folders.",
        ),
        ...Search.place,
      }),
      isReadOnly: true,
    },
    ({ pattern, path }) =>
      Effect.gen(function* () {
        const top = path || "."
        if (!(yield* Search.inspect(session, top)).stats.isDirectory())
          return yield* new Mistake({ message: `${top} is not a folder.` })
        const alternatives = braceExpand(pattern, { braceExpandMax: MAX_ALTERNATIVES + 1 })
        if (alternatives.length > MAX_ALTERNATIVES)
          return yield* new Mistake({
            message: `The braces give more than ${MAX_ALTERNATIVES} patterns. Use a *.`,
          })

        const groups = [...byFolder(alternatives, top)]
        const entersGit = /\.git(?![\w-])/.test(pattern)
        const results = yield* Effect.forEach(groups, ([folder, rest]) =>
          searchIn(session, folder, [...rest], entersGit),
        )
        const searches = results.filter((result) => result !== undefined)
        const found = new Set(searches.flatMap((search) => [...search.found]))
        const absent = searches.length > 0 ? [] : groups.map(([folder]) => Search.toRaw(join(folder)))
        const gaps = found.size > 0 ? [] : yield* Effect.forEach(searches, (search) => search.gaps("names"))
        return yield* Search.report(
          fitting([...found]),
          [
            ...Search.naming("There is no such folder", absent),
            ...gaps.flat(),
            ...Search.forbiddenNote(
              session,
              searches.map(({ root }) => root),
            ),
          ],
          searches.map(({ complaint }) => complaint),
        )
      }),
  )
