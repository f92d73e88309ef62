// A backend: bubblewrap, with at most 512 processes in a session.
import * as Effect from "effect/Effect"
import * as Bubblewrap from "eval-guard/Bubblewrap"

const MAX_PROCESSES = 512

/** @type {Effect.Effect<import("eval-guard/Sandbox").Backend>} */
export const frugal = Effect.map(Bubblewrap.make(), (inner) => ({
  ...inner,
  name: "frugal",
  session: ({ limits, ...paths }, recorder) => {
    const processes = Math.min(limits.processes ?? MAX_PROCESSES, MAX_PROCESSES)
    return inner.session({ ...paths, limits: { ...limits, processes } }, recorder)
  },
}))

/** @type {import("eval-guard/Plugins").Plugin} */
export default { backends: { frugal } }
