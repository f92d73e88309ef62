/** Where long work says what it is doing. Silent unless a host provides a reporter. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Phrase, Text } from "./Phrase.ts"

export type Event =
  /** Starts a step, which ends the one before. */
  | { readonly type: "step"; readonly text: string; readonly phrase?: Phrase }
  /** How far the current step has come, from 0 to 100. */
  | { readonly type: "percent"; readonly percent: number }
  /** A line that a tool printed. */
  | { readonly type: "log"; readonly text: string }

export type Reporter = (event: Event) => Effect.Effect<void>

export class Progress extends Context.Reference<Progress>()("eval-guard/Progress", {
  defaultValue: (): Reporter => () => Effect.void,
}) {}

const report = (event: Event): Effect.Effect<void> => Effect.flatMap(Progress, (reporter) => reporter(event))

export const step = (words: Text): Effect.Effect<void> =>
  report(
    typeof words === "string"
      ? { type: "step", text: words }
      : { type: "step", text: words.text, phrase: words },
  )

export const advance = (percent: number): Effect.Effect<void> => report({ type: "percent", percent })

export const log = (text: string): Effect.Effect<void> => report({ type: "log", text })

/** Makes a reporter for one of many parallel jobs, whose steps become log lines that start with `name`. */
export const asStatus = (name: string): Effect.Effect<Reporter> =>
  Effect.map(
    Progress,
    (outer): Reporter =>
      (event) =>
        event.type === "step" ? outer({ type: "log", text: `${name}: ${event.text}` }) : Effect.void,
  )
