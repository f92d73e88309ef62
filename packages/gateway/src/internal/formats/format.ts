/** What the record needs of a request and of a reply, whatever their API. */
import * as Predicate from "effect/Predicate"
import { pick, pickList, pickText } from "../json.ts"

/** Something that the model was told. A tool's result names its call by id, or else by the tool's name. */
export interface Told {
  readonly role: "system" | "user" | "tool"
  readonly text: string
  readonly callId?: string
  readonly tool?: string
}

/** `input` includes what was read from the cache and written to it, and `output` includes reasoning. */
export interface Tokens {
  readonly input: number
  readonly output: number
  readonly cacheRead: number
  readonly cacheWrite: number
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  readonly cacheWriteHour?: number
}

const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }

export interface ToolCall {
  id: string
  name: string
  arguments: string
}

/** A reply as far as it has come. */
export interface Reply {
  text: string
  reasoning: string
  /** The keys are those by which a stream continues each call. */
  readonly toolCalls: Map<unknown, ToolCall>
  tokens: Tokens
}

export const emptyReply = (): Reply => ({ text: "", reasoning: "", toolCalls: new Map(), tokens: NO_TOKENS })

export interface Format {
  /** Lists all that a request tells the model, without the model's own earlier words. */
  readonly told: (request: unknown) => ReadonlyArray<Told>
  /** Adds one event of a stream, or a whole body, to a reply. */
  readonly absorb: (reply: Reply, frame: unknown) => void
}

/** Gives the text of a string or of a list of parts. A part with no text, such as an image, is only named. */
export const textOf = (content: unknown): string =>
  Predicate.isString(content)
    ? content
    : pickList(content)
        .map((part) =>
          pick(part, "text") === undefined ? `[${pickText(part, "type") || "file"}]` : pickText(part, "text"),
        )
        .join("\n")

export const roleOf = (message: unknown): "system" | "user" =>
  ["system", "developer"].includes(pickText(message, "role")) ? "system" : "user"
