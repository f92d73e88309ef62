// A kind: it feeds each input of the task to the submission's program, and compares what that prints.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Kind from "eval-guard/Kind"

const cases = Kind.make({
  name: "cases",
  // This is the table [cases] of task.toml, which the agent never sees.
  Options: Schema.Struct({
    command: Schema.NonEmptyArray(Schema.String),
    expect: Schema.NonEmptyArray(Schema.Struct({ input: Schema.String, output: Schema.String })),
  }),
  Score: Schema.Struct({ right: Schema.Int, total: Schema.Int }),

  // Only the input enters the sandbox. The expected output and the verdict stay out here.
  grade: ({ options: { command, expect }, submission, isolation }) =>
    Effect.filter(expect, ({ input, output }) =>
      isolation
        .run({ argv: command, cwd: submission, readOnly: [submission] }, { stdin: input })
        .pipe(Effect.map(({ code, stdout }) => code === 0 && stdout.text === output)),
    ).pipe(Effect.map((right) => ({ right: right.length, total: expect.length }))),

  passes: ({ right, total }) => right === total,
  metrics: ({ right, total }) => [Kind.percentage("right", (100 * right) / total)],
})

/** @type {import("eval-guard/Plugins").Plugin} */
export default { kinds: [cases] }
