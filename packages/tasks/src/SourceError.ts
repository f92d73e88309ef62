import * as Phrase from "@eval-guard/base/Phrase"
import * as Schema from "effect/Schema"
import { say } from "./internal/phrases.ts"

/** Third-party code, or its interpreter, could not be obtained. The error never holds a password. */
export class SourceError extends Schema.TaggedError<SourceError>()("SourceError", {
  ...Phrase.Reason,
  cure: Schema.String,
  /** `cure` in translatable form, if there is one. */
  remedy: Schema.optional(Phrase.Text),
}) {
  static of(reason: Phrase.Text, remedy: Phrase.Text): SourceError {
    return new SourceError({ ...Phrase.because(reason), cure: Phrase.inEnglish(remedy), remedy })
  }
  /** For a reason that is a whole sentence, and names its own cure. */
  static saying(sentence: Phrase.Text): SourceError {
    return new SourceError({ ...Phrase.because(sentence), cure: "" })
  }
  get phrase(): Phrase.Phrase {
    if (this.cure === "") return say.asItIs({ sentence: this.because ?? this.reason })
    return say.sourceFailed({ reason: this.because ?? this.reason, cure: this.remedy ?? this.cure })
  }
  override get message(): string {
    return this.phrase.text
  }
}
