/** The tool that finds lines by their content. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isAbsolute } from "node:path"
import { EXAMPLES } from "./encoding.ts"
import { FORMAT, Matches, RECORD } from "./matches.ts"
import { withRipgrepIn } from "./ripgrep.ts"
import * as Search from "./search.ts"
import { Argument, described, Mistake, type Session, type Tool, tool } from "./tool.ts"
import { walk } from "./walk.ts"

/** More matches than this never fit into an answer. ripgrep holds a file's matches in memory until its end. */
const MAX_COUNT = 10_000

/** A command line has room for only so many globs. */
const MAX_SKIPPED_LINKS = 2000

const toggle = (description: string) => Schema.optional(described(Schema.Boolean, description))

const Input = Schema.Struct({
  pattern: described(Argument, "A Perl-style regular expression."),
  ...Search.place,
  include: Schema.optional(
    described(Argument, "Which files, such as *.py, *.{c,h}, src/**/*.ts or !*.min.js."),
  ),
  ignore_case: Schema.optional(Schema.Boolean),
  context: Schema.optional(
    described(Schema.Int.pipe(Schema.between(0, 100)), "How many lines to show before and after each match."),
  ),
  multiline: toggle("Lets a match span lines."),
  files_only: toggle("Lists only the files' names."),
  encoding: Schema.optional(described(Argument, `For files that are not UTF-8: ${EXAMPLES}.`)),
})
type Input = typeof Input.Type

/**
 * The project's own files come first, so that ignored ones cannot crowd them out of the answer. That run shows lines
 * despite a NUL. The second run covers everything, and needs little memory even for a huge binary file.
 */
const RUNS = [
  ["--text", "--max-filesize=16M", "--no-require-git", "--no-ignore-global", "--no-ignore-messages"],
  ["--binary", "--no-ignore"],
]

/** Turns `include` into a glob that matches at any depth, unless it is absolute. */
const includeGlob = (session: Session, include: string): string => {
  if (include.startsWith("!")) return `!${includeGlob(session, include.slice(1))}`
  const name = include.replace(/^\.\//, "").replace(/\/$/, "/**")
  return name.startsWith(`${session.workspace}/`)
    ? name.slice(session.workspace.length)
    : `**/${name.replace(/^\//, "")}`
}

/** Makes a glob for one path. ripgrep matches it from the workspace, or else against the whole absolute path. */
const skipping = (path: string): string => `--glob=!${isAbsolute(path) ? "**" : "/"}${Search.literally(path)}`

/** The flags that choose files. The last glob wins, so `include` cannot bring a skipped path back. */
const selection = (session: Session, { include }: Input, skipped: ReadonlyArray<string>) => [
  "--no-config",
  "--hidden",
  // With one thread ripgrep opens a folder before it asks whether to skip it.
  "--threads=4",
  ...(include ? [`--glob=${includeGlob(session, include)}`] : []),
  "--glob=!.git/",
  ...skipped.map(skipping),
]

/** Finds what a search of a folder leaves out. ripgrep would look where each link leads, and that would be on record. */
const survey = (session: Session, root: string) =>
  Effect.gen(function* () {
    const shownAs = Search.fromWorkspace(session, root)
    const { gaps, linksOutOfReach } = yield* walk(session, {
      root,
      shownAs,
      depth: Infinity,
      entersGit: false,
    })
    const forbidden = Search.forbiddenIn(session, root).map((path) => Search.fromWorkspace(session, path))
    const links = (yield* linksOutOfReach).slice(0, MAX_SKIPPED_LINKS).map(Search.fromRaw)
    return { skipped: [...forbidden, ...links], gaps: gaps("content") }
  })

const matching = ({ pattern, ignore_case, context = 0, multiline, files_only, encoding }: Input) => [
  "--engine=auto",
  // Decoding turns a stray byte into a character, which `.` can match. A byte order mark overrides the encoding.
  `--encoding=${encoding ?? "utf-8"}`,
  // `$` also matches before a CRLF, unless the pattern looks for the carriage return itself.
  ...(/\r|\\r|\\x0d/i.test(pattern) ? [] : ["--crlf"]),
  ...(ignore_case ? ["--ignore-case"] : []),
  ...(multiline ? ["--multiline"] : []),
  ...(files_only ? ["--max-count=1"] : [`--max-count=${MAX_COUNT}`, `--context=${context}`]),
  `--regexp=${pattern}`,
]

/** Says what a pattern could not have found. */
const blindSpots = ({ pattern, multiline, encoding }: Input): ReadonlyArray<string> => {
  const hasBreak = /\n|(?<!\\|\[\^[^\]]*)\\n/.test(pattern)
  return [
    ...(hasBreak && !multiline
      ? ["[Each line was searched alone. Give multiline to match a line break.]"]
      : []),
    ...(hasBreak && multiline ? ["[In a file with CRLF, only \\r\\n matches a line break.]"] : []),
    ...(encoding === undefined && /\P{ASCII}/u.test(pattern)
      ? ["[Files without a byte order mark were read as UTF-8. Give encoding for others.]"]
      : []),
  ]
}

export const grep = (session: Session): Tool => {
  const withRipgrep = withRipgrepIn(session)
  const ripgrep = (args: ReadonlyArray<string>, take: Matches["take"]) =>
    withRipgrep((program) => Search.scan(session, [program, ...args], RECORD, take))

  return tool(
    "grep",
    {
      description:
        "Finds the lines that match a pattern, in a file or beneath a folder. Dot files are searched, ignored files last, and .git not.",
      input: Input,
      isReadOnly: true,
    },
    (input) =>
      Effect.gen(function* () {
        const path = input.path || "."
        const { root, stats } = yield* Search.inspect(session, path)
        if (!stats.isFile() && !stats.isDirectory())
          return yield* new Mistake({ message: `${path} is neither a regular file nor a folder.` })
        const shownAs = Search.fromWorkspace(session, root)
        // The dot keeps a name from being read as an option, or `-` as the input.
        const target = isAbsolute(shownAs) ? shownAs : `./${shownAs}`

        const folder = stats.isDirectory() ? yield* survey(session, root) : undefined
        const files = [...selection(session, input, folder?.skipped ?? []), target]

        const matches = new Matches(input.files_only ?? false)
        const complaints: Array<string> = []
        for (const run of folder ? RUNS : RUNS.slice(0, 1)) {
          const args = [...run, ...FORMAT, ...matching(input), ...files]
          const { code, complaint } = yield* ripgrep(args, matches.take)
          matches.endRun()
          complaints.push(complaint)
          if (matches.isFull || code === null) break
        }

        const notes = [...Search.forbiddenNote(session, [root])]
        if (matches.isFull) notes.push("[More matches are left out. Narrow the pattern, path or include.]")
        if (matches.lines.length === 0 && complaints.join("") === "") {
          if (folder) notes.push(...(yield* folder.gaps))
          const listing = ripgrep(["--files", "--quiet", "--no-ignore", ...files], () => true)
          if (input.include && (yield* listing).code === 1)
            return [`[Nothing was searched: no file fits ${input.include}.]`, ...notes].join("\n")
          notes.push(...blindSpots(input))
        }
        return yield* Search.report(matches.lines, notes, complaints)
      }),
  )
}
