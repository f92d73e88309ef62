/** One thing that the page can ask of the host. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Decoding from "eval-guard/Decoding"
import type { Text } from "eval-guard/Phrase"
import { say } from "./phrases.ts"

/** A request was invalid. The page shows `phrase` beside the field, so only `message` names the key. */
export class BadRequest extends Data.TaggedError("BadRequest")<{
  readonly message: string
  readonly phrase: Text
}> {}

export interface Failure {
  readonly _tag: string
  readonly message: string
}

export interface Endpoint<Input, Output, Needs = never> {
  readonly input?: Input
  readonly answer: (body: unknown) => Effect.Effect<Output, Failure, Needs>
}

export const endpoint = <A, Input, Output, Needs>(
  schema: Schema.Schema<A, Input>,
  answer: (input: A) => Effect.Effect<Output, Failure, Needs>,
): Endpoint<Input, Output, Needs> => ({
  answer: (body) =>
    Decoding.locate(schema, body).pipe(
      Effect.mapError(({ text, complaint }) => new BadRequest({ message: `${text}.`, phrase: complaint })),
      Effect.flatMap(answer),
    ),
})

export const Nothing = Schema.Struct({})

// A relative path would start wherever DSH happens to have been started.
export const Folder = Decoding.expecting(say.folder, Schema.Trim.pipe(Schema.pattern(/^~?\//)))
