import * as Schema from "effect/Schema"

/** The gateway cannot be opened as it was asked for. The message says what to change. */
export class GatewayError extends Schema.TaggedError<GatewayError>()("GatewayError", {
  message: Schema.String,
}) {}
