/** Turns a file's bytes into text and back. Nothing is guessed: the encoding is UTF-8 unless the model names one. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import iconv from "iconv-lite"
import { described, Mistake } from "./tool.ts"

export const EXAMPLES = "such as utf-16le, utf-16be, gbk, shift_jis or latin1"

export const argument = {
  encoding: Schema.optional(
    described(
      Schema.String.pipe(
        Schema.filter((name) => iconv.encodingExists(name) || `expected an encoding ${EXAMPLES}`, {
          jsonSchema: {},
        }),
      ),
      `For a file that is not UTF-8: ${EXAMPLES}.`,
    ),
  ),
}

/** Keeps a byte order mark as a character, so that encoding the text puts it back. */
export const decode = (bytes: Uint8Array, encoding = "utf-8"): string =>
  iconv.decode(bytes, encoding, { stripBOM: false })

/** Fails where the encoder would put a question mark in place of a character. */
export const encode = (text: string, encoding = "utf-8"): Effect.Effect<Buffer, Mistake> => {
  const bytes = iconv.encode(text, encoding, { addBOM: false })
  return decode(bytes, encoding) === text
    ? Effect.succeed(bytes)
    : new Mistake({
        message: `Some of the characters cannot be written in ${encoding}. Nothing was changed.`,
      })
}
