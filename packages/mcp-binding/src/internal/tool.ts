/** How a tool is declared. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import * as Schema from "effect/Schema"
import * as Decoding from "eval-guard/Decoding"
import type { TimedSession } from "eval-guard/TimedSession"

export type Session = Omit<TimedSession, "evidence">

/** The most that one call returns from a stream or a file. Clients cut or refuse much more. */
export const MAX_OUTPUT_BYTES = 30_000

/** The model has asked for something that cannot be done. */
export class Mistake extends Data.TaggedError("Mistake")<{ readonly message: string }> {}

export type Answer = Effect.Effect<string, { readonly message: string }>

export interface Tool {
  readonly name: string
  readonly description: string
  readonly inputSchema: object
  readonly isReadOnly: boolean
  readonly call: (args: unknown) => Answer
}

export const described = <S extends Schema.Annotable.All>(
  schema: S,
  description: string,
): Schema.Annotable.Self<S> => Schema.annotations(schema, { description })

/** Text that becomes a program's argument, which a NUL would cut short. */
export const Argument = Schema.String.pipe(
  Schema.filter((text) => !text.includes("\0") || "expected no NUL character. Write it as an escape", {
    jsonSchema: {},
  }),
)

export const count = (description: string) =>
  Schema.optional(described(Schema.Number.pipe(Schema.int(), Schema.positive()), description))

export const tool = <Input, Encoded>(
  name: string,
  about: {
    readonly description: string
    readonly input: Schema.Schema<Input, Encoded>
    readonly isReadOnly?: boolean
  },
  call: (input: Input) => Answer,
): Tool => ({
  name,
  description: about.description,
  inputSchema: JSONSchema.fromAST(about.input.ast, { definitions: {}, topLevelReferenceStrategy: "skip" }),
  isReadOnly: about.isReadOnly ?? false,
  call: (args) =>
    Effect.flatMap(
      Effect.mapError(
        Decoding.decode(about.input, args),
        (problem) => new Mistake({ message: `Wrong arguments: ${problem}.` }),
      ),
      call,
    ),
})
