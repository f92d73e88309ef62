/** Passes a provider's reply on to the agent, and reads it on the way. */
import { createParser, type EventSourceMessage } from "eventsource-parser"
import * as Option from "effect/Option"
import type { ServerResponse } from "node:http"
import type { Readable } from "node:stream"
import * as Verdicts from "../Verdicts.ts"
import { parse } from "./json.ts"

/** Only the agent can ask for a reply this long, so reaching the limit is no fault of the provider's. */
const MAX_REPLY_BYTES = 64 * 1024 * 1024

export class TooLong extends Error {}

export interface Reader {
  readonly conceal: (text: string) => string
  /** Takes each event or body, and says whether the agent gets it. */
  readonly frame: (frame: unknown) => boolean
  /** Takes the verdict as soon as it is known. A fault may follow a verdict without one. */
  readonly verdict: (verdict: Verdicts.Verdict) => void
}

/** Reads as fast as the provider sends. An agent that read slowly could otherwise make the provider cut the stream. */
const forEachText = async (body: Readable, use: (text: string) => void): Promise<void> => {
  const decoder = new TextDecoder()
  let bytes = 0
  for await (const chunk of body) {
    if (!(chunk instanceof Uint8Array)) continue
    if ((bytes += chunk.length) > MAX_REPLY_BYTES) throw new TooLong()
    use(decoder.decode(chunk, { stream: true }))
  }
}

export const readAll = async (body: Readable): Promise<string> => {
  let whole = ""
  await forEachText(body, (text) => (whole += text))
  return whole
}

const spell = ({ event, data }: EventSourceMessage): string =>
  `${event === undefined ? "" : `event: ${event}\n`}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`

/** Events are passed on whole, so that the key cannot slip through in two halves. */
export const passEvents = async (body: Readable, outgoing: ServerResponse, reader: Reader): Promise<void> => {
  const parser = createParser({
    onComment: () => outgoing.write(":\n\n"),
    onEvent: ({ event, ...message }) => {
      const data = reader.conceal(message.data)
      const frame = Option.getOrUndefined(parse(data))
      if (Verdicts.isKeepAlive(data) || reader.frame(frame))
        outgoing.write(spell({ event: event && reader.conceal(event), data }))
      const verdict = frame === undefined ? Verdicts.ofEvent(data) : Verdicts.ofFrame(frame)
      if (verdict !== undefined) reader.verdict(verdict)
    },
  })
  await forEachText(body, parser.feed)
  // Some servers leave out the blank line after their last event.
  parser.feed("\n\n")
}

/** Gives the body for the agent, or nothing if it is no JSON. */
export const readBody = async (body: Readable, reader: Reader): Promise<string | undefined> => {
  const text = reader.conceal(await readAll(body))
  const whole = parse(text)
  if (Option.isNone(whole)) return undefined
  // Without `alt=sse`, Gemini streams one list.
  const frames: ReadonlyArray<unknown> = Array.isArray(whole.value) ? whole.value : [whole.value]
  frames.forEach(reader.frame)
  reader.verdict(Verdicts.ofFrame(frames.at(-1)) ?? {})
  return text
}
