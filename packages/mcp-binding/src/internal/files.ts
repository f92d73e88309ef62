/** The tools that read, write and edit files. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { edited } from "./edit.ts"
import * as Encoding from "./encoding.ts"
import { read } from "./read.ts"
import { count, described, Mistake, type Session, type Tool, tool } from "./tool.ts"

// Such a path would make a folder named `~` or `$HOME` in the workspace.
const FOR_A_SHELL = /^(~|\$\{?(HOME|TMPDIR)\}?)\//

const file = {
  file_path: described(
    Schema.String.pipe(
      Schema.filter(
        (path) => !FOR_A_SHELL.test(path) || "expected the path itself, since no shell expands it",
        {
          jsonSchema: {},
        },
      ),
    ),
    "Absolute, or from the workspace.",
  ),
}

export const fileTools = (session: Session): ReadonlyArray<Tool> => {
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
          ...Encoding.argument,
        }),
        isReadOnly: true,
      },
      ({ file_path: path, offset = 1, limit = Infinity, encoding }) =>
        read(session, { path, offset, limit, encoding }),
    ),
    tool(
      "write",
      {
        description: "Creates or replaces a file, and creates missing folders.",
        input: Schema.Struct({ ...file, content: Schema.String, ...Encoding.argument }),
      },
      ({ file_path, content, encoding }) =>
        Encoding.encode(content, encoding).pipe(
          Effect.flatMap((bytes) => inTurn(session.writeFile(file_path, bytes))),
          Effect.as(`Wrote ${file_path}.`),
        ),
    ),
    tool(
      "edit",
      {
        description: "Replaces text in a file. Line ends and all other bytes stay as they are.",
        input: Schema.Struct({
          ...file,
          old_string: described(
            Schema.String.pipe(Schema.minLength(1)),
            "Exact, and unique unless replace_all.",
          ),
          new_string: Schema.String,
          replace_all: Schema.optional(Schema.Boolean),
          ...Encoding.argument,
        }),
      },
      ({ file_path, old_string: from, new_string: to, replace_all: everywhere = false, encoding }) =>
        Effect.gen(function* () {
          const before = yield* Effect.mapError(session.readFile(file_path), (error) =>
            error._tag === "FileFailed" && error.code === "EFBIG"
              ? new Mistake({ message: `${error.message} Use bash.` })
              : error,
          )
          const after = yield* edited(Buffer.from(before), { from, to, everywhere }, encoding)
          // Writing empties the file first, so one that fails, as on a full disk, must put the old bytes back.
          yield* session.writeFile(file_path, after).pipe(
            Effect.tapError(() => Effect.ignore(session.writeFile(file_path, before))),
            Effect.uninterruptible,
          )
          return `Edited ${file_path}.`
        }).pipe(inTurn),
    ),
  ]
}
