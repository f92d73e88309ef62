import * as Data from "effect/Data"
import type { ServerResponse } from "node:http"

/** The gateway's own answer to a request that it does not pass on. */
export class Rejection extends Data.TaggedClass("Rejection")<{
  readonly status: number
  readonly message: string
  /** What the agent tried to reach, if that belongs in the audit. */
  readonly attempt?: string
}> {}

/** The SDKs of all three APIs find the message in this form. */
export const answer = (outgoing: ServerResponse, { status, message }: Rejection): void => {
  const error = { type: "gateway_error", code: status, message: `eval-guard: ${message}` }
  outgoing
    .writeHead(status, { "content-type": "application/json" })
    .end(JSON.stringify({ type: "error", error }))
}

/** The response of a pipelined request has no socket until its turn, so the request's is asked. */
export const hasHungUp = ({ req }: ServerResponse): boolean => req.socket.destroyed
