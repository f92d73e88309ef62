import type { Phrase } from "@eval-guard/base/Phrase"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { say } from "./phrases.ts"

export const Rewards = Schema.Record({ key: Schema.String, value: Schema.Finite })
export type Rewards = typeof Rewards.Type

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i
const decodeMap = Schema.decodeUnknownOption(Schema.parseJson(Rewards))

/** Parses one number or a JSON map of numbers, or says what is wrong with the text. */
export const parseReward = (content: string): Either.Either<Rewards, Phrase> => {
  const text = content.trim()
  if (text === "") return Either.left(say.emptyReward)
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return Either.right({ reward: Number(text) })
  return decodeMap(text).pipe(
    Option.filter((rewards) => text.startsWith("{") && Object.keys(rewards).length > 0),
    Either.fromOption(() => say.invalidReward({ text: JSON.stringify(text.slice(0, 80)) })),
  )
}
