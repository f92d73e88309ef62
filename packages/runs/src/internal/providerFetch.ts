/** A `fetch` that changes nothing, and tells a watch how each call to the model went. */
import * as Verdicts from "@eval-guard/gateway/Verdicts"
import type { ModelCall, ProviderWatch } from "./providerWatch.ts"

/** A reply or a line that is longer than this is taken to be an answer. */
const MAX_TEXT = 4 * 1024 * 1024

/** Follows the text of a reply. The first verdict stands, unless a fault follows it. */
const readerFor = (call: ModelCall) => {
  let [unread, isStream] = ["", false]
  let verdict: Verdicts.Verdict | undefined
  const conclude = (found: Verdicts.Verdict | undefined): void => {
    if (found === undefined || (verdict !== undefined && found.fault === undefined)) return
    verdict = found
    call.ended(found.fault)
  }
  const hearLine = (line: string): void => {
    const data = /^data:(.*)/s.exec(line)?.[1]?.trim()
    if (data === undefined || Verdicts.isKeepAlive(data)) return
    const found = Verdicts.ofEvent(data)
    if (found === undefined) call.heard()
    conclude(found)
  }
  return {
    add: (text: string): void => {
      if (unread.length > MAX_TEXT) return conclude({})
      unread += text
      isStream ||= /^\s*(data|event|id|retry|):/.test(unread)
      if (!isStream || !text.includes("\n")) return
      const lines = unread.split("\n")
      unread = lines.pop() ?? ""
      lines.forEach(hearLine)
    },
    /** `problem` is why the connection broke, if it did. */
    end: (problem?: string): void => {
      if (isStream) hearLine(unread)
      if (verdict !== undefined) return
      const fault = `the reply of the model's provider was cut off${problem === undefined ? "" : ` (${problem})`}.`
      conclude(isStream || problem !== undefined ? { fault } : Verdicts.ofBody(unread))
    },
  }
}

/** Only requests with the method POST count as calls to the model. */
export const watchedFetch =
  (watch: ProviderWatch, send: typeof fetch = globalThis.fetch): typeof fetch =>
  async (input, init) => {
    const { method, signal } = {
      ...(input instanceof Request && { method: input.method, signal: input.signal }),
      ...init,
    }
    if (method?.toUpperCase() !== "POST") return send(input, init)
    const call = watch.begin()
    const response = await send(input, init).catch((error: unknown) => {
      if (signal?.aborted) call.dropped()
      else call.ended(`the model's provider cannot be reached (${Verdicts.explain(error)}).`)
      throw error
    })
    if (!response.ok || response.body === null) {
      const body = await response.clone().text().catch(Verdicts.explain)
      call.ended(Verdicts.ofRefusal(response.status, body).fault)
      return response
    }

    const [source, reader, decoder] = [response.body.getReader(), readerFor(call), new TextDecoder()]
    let isCancelled = false
    const body = new ReadableStream<Uint8Array>({
      pull: async (controller) => {
        const { done, value } = await source.read().catch((error: unknown) => {
          if (signal?.aborted) call.dropped()
          else reader.end(Verdicts.explain(error))
          throw error
        })
        if (isCancelled) return
        if (done) {
          reader.end()
          return controller.close()
        }
        reader.add(decoder.decode(value, { stream: true }))
        controller.enqueue(value)
      },
      cancel: (reason) => {
        isCancelled = true
        call.dropped()
        return source.cancel(reason)
      },
    })
    return new Response(body, response)
  }
