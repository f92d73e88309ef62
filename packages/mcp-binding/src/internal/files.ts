/** The tools that read, write, edit and search files. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isUtf8 } from "node:buffer"
import { render } from "./shell.ts"
import { described, MAX_OUTPUT_BYTES, Mistake, type Session, type Tool, tool } from "./tool.ts"

const MAX_LINE = 2000
const SEARCH_TIMEOUT = "50 seconds"

const file = { file_path: described(Schema.String, "Absolute, or from the workspace.") }
const place = {
  path: Schema.optional(described(Schema.String, "Where to search. By default the workspace.")),
}
const count = (description: string) =>
  Schema.optional(described(Schema.Number.pipe(Schema.int(), Schema.positive()), description))

const page = (lines: ReadonlyArray<string>, offset: number, limit: number): string => {
  const shown: Array<string> = []
  let room = MAX_OUTPUT_BYTES
  for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
    const cut = line.length > MAX_LINE ? `[${line.length - MAX_LINE} characters dropped]` : ""
    const numbered = `${offset + shown.length}\t${line.slice(0, MAX_LINE)}${cut}`
    if ((room -= Buffer.byteLength(numbered) + 1) < 0) break
    shown.push(numbered)
  }
  const next = offset + shown.length
  if (shown.length === 0) return `[The file has ${lines.length} lines.]`
  return [
    ...shown,
    ...(next > lines.length ? [] : [`[Lines ${next} to ${lines.length} are left out.]`]),
  ].join("\n")
}

const withCrlf = (text: string): string => text.replace(/\r?\n/g, "\r\n")

const replaced = (
  text: string,
  from: string,
  to: string,
  everywhere: boolean,
): Effect.Effect<string, Mistake> => {
  // `read` does not show carriage returns, so the model cannot be expected to type them.
  const spell = text.includes("\r\n") && text.includes(withCrlf(from)) ? withCrlf : String
  const parts = text.split(spell(from))
  if (parts.length === 1) return new Mistake({ message: "old_string is not in the file." })
  if (parts.length > 2 && !everywhere)
    return new Mistake({
      message: `old_string is in the file ${parts.length - 1} times. Give more of it, or replace_all.`,
    })
  return Effect.succeed(parts.join(spell(to)))
}

const GLOB = 'cd -- "$1" || exit 2; IFS=; for file in $2; do [ -e "$file" ] && echo "$file"; done; exit 0'

export const fileTools = (session: Session): ReadonlyArray<Tool> => {
  const readText = (path: string) =>
    Effect.flatMap(session.readFile(path), (bytes) =>
      isUtf8(bytes) && !bytes.includes(0)
        ? Effect.succeed(Buffer.from(bytes).toString())
        : new Mistake({ message: `${path} is not UTF-8 text. Use bash.` }),
    )

  // Searching is a command, so that the kernel confines it.
  const search = (argv: ReadonlyArray<string>) =>
    Effect.map(session.run(argv, { maxOutputBytes: MAX_OUTPUT_BYTES, timeout: SEARCH_TIMEOUT }), (outcome) =>
      outcome.stdout.text + outcome.stderr.text === "" && !outcome.timedOut ? "[No match.]" : render(outcome),
    )

  // Clients send calls side by side, and two edits of one file must not lose either.
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)

  return [
    tool(
      "read",
      {
        description: "Reads a text file, with line numbers.",
        input: Schema.Struct({
          ...file,
          offset: count("The first line, from 1."),
          limit: count("How many lines."),
        }),
        isReadOnly: true,
      },
      ({ file_path, offset = 1, limit = Infinity }) =>
        Effect.map(readText(file_path), (text) =>
          page(text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/), offset, limit),
        ),
    ),
    tool(
      "write",
      {
        description: "Creates or replaces a file, and creates missing folders.",
        input: Schema.Struct({ ...file, content: Schema.String }),
      },
      ({ file_path, content }) =>
        Effect.as(inTurn(session.writeFile(file_path, content)), `Wrote ${file_path}.`),
    ),
    tool(
      "edit",
      {
        description: "Replaces text in a file.",
        input: Schema.Struct({
          ...file,
          old_string: described(
            Schema.String.pipe(Schema.minLength(1)),
            "Exact, and unique unless replace_all.",
          ),
          new_string: Schema.String,
          replace_all: Schema.optional(Schema.Boolean),
        }),
      },
      ({ file_path, old_string, new_string, replace_all = false }) =>
        readText(file_path).pipe(
          Effect.flatMap((text) => replaced(text, old_string, new_string, replace_all)),
          Effect.flatMap((text) => session.writeFile(file_path, text)),
          Effect.as(`Edited ${file_path}.`),
          inTurn,
        ),
    ),
    tool(
      "grep",
      {
        description: "Finds the lines that match a pattern, in a file or beneath a folder.",
        input: Schema.Struct({
          pattern: described(Schema.String, "A Perl-style regular expression."),
          ...place,
          include: Schema.optional(described(Schema.String, "Names of files, such as *.py.")),
          ignore_case: Schema.optional(Schema.Boolean),
        }),
        isReadOnly: true,
      },
      ({ pattern, path = ".", include = "*", ignore_case = false }) =>
        search([
          "grep",
          `-rnIHP${ignore_case ? "i" : ""}`,
          `--include=${include}`,
          "--exclude-dir=.git",
          "--",
          pattern,
          path,
        ]),
    ),
    tool(
      "glob",
      {
        description: "Lists the paths that match a pattern.",
        input: Schema.Struct({ pattern: described(Schema.String, "Such as src/**/*.cpp."), ...place }),
        isReadOnly: true,
      },
      ({ pattern, path = "." }) => search(["bash", "-O", "globstar", "-c", GLOB, "glob", path, pattern]),
    ),
  ]
}
