/** Serves one guarded session's tools over the Model Context Protocol. */
import * as Effect from "effect/Effect"
import type { Policy } from "eval-guard/Policy"
import type { Session } from "./internal/tool.ts"

/** Serves on stdin and stdout until the client goes. A cancelled call kills its command. */
export const serve = (session: Session): Effect.Effect<void, never, Policy> =>
  Effect.flatMap(
    // The SDK takes a while to load, so only those who serve pay for it.
    Effect.promise(() => import("./internal/server.ts")),
    (server) => server.serve(session),
  )
